"""Whether code may depend on a header, a cookie or a session, which telemetry does not record."""

import re
from collections.abc import Iterator

from faultlens.core.git.repository import Repository
from faultlens.core.source.roles import is_test_path
from faultlens.core.source.symbols import is_source, outline

_READ = re.compile(
    r"(?i)\bcookies?\b|\bsession\b[\[.](?!query|execute|add|commit)"
    r"|\b(?:request|req|r|c|ctx)\.(?:headers?|META|GetHeader)\b|\breq\.get\(|\bHeader\("
)
# Every match of `_READ` has one of these.
_HINTS = {"cookie", "session", "header", ".META", "req.get("}
# How middleware hands a value on: `g.budget = `, `state["budget"] = `, `c.Set("budget", `.
_STORED = re.compile(r"""(?:\.(\w+)|\[["'](\w+)["']\])\s*=(?!=)|\.[sS]et\(["'](\w+)""")
_WORD = re.compile(r"\w+")
_MOST_FILES = 200


def may_read_unrecorded(code: str, repository: Repository, commit: str) -> bool:
    """By itself, or through any chain of the repository's functions, followed by name.

    A name that is only shared counts too, and so does a chain that is too wide to follow: the
    answer withholds a claim.
    """
    tree, words = repository.tree(commit), set(_WORD.findall(code))
    carriers: set[str] = set()
    sought = _HINTS
    while sought and not _READ.search(code) and carriers.isdisjoint(words):
        patterns = (part for text in sought for part in ("-e", text))
        how = "-Fw" if carriers else "-Fi"
        found = repository.git.files_matching(commit, how, *patterns)
        paths = [it for it in found if it in tree and is_source(it) and not is_test_path(it)]
        if len(paths) > _MOST_FILES:
            return True
        names = {name for it in paths for name in _carriers(it, repository, commit, carriers)}
        sought, carriers = names - carriers, carriers | names
    return bool(sought)


def _carriers(path: str, repository: Repository, commit: str, known: set[str]) -> Iterator[str]:
    """The file's definitions that read such input or use one that does, and what they store."""
    tree = repository.tree(commit)
    lines = tree.lines(path)
    for symbol in outline(path, tree.read(path)).symbols:
        text = "\n".join(lines[symbol.first_line - 1 : symbol.last_line])
        is_a_definition = symbol.is_function or symbol.is_binding
        if is_a_definition and (_READ.search(text) or not known.isdisjoint(_WORD.findall(text))):
            scope, _, name = symbol.name.rpartition(".")
            # A constructor is called by the name of its class.
            called = scope.rpartition(".")[2] if name in ("__init__", "constructor") else name
            yield from filter(_WORD.fullmatch, [called, *map("".join, _STORED.findall(text))])
