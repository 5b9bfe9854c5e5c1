"""Whether code may depend on a part of a request that is neither recorded nor guessed."""

import re
from collections.abc import Iterator

from faultlens.core.git.repository import Repository
from faultlens.core.source.roles import is_test_path
from faultlens.core.source.symbols import is_source, outline

# Of a request, only these parts are recorded or guessed.
_KNOWN = (
    "args|GET|query|query_params|params|path_params|view_args|path|url|URL|originalUrl|method|Method"
    "|body|Body|data|get_data|json|get_json|form|POST|values|FormValue|PathValue|app|log"
)
_READ = re.compile(
    rf"\b(?:request|req)\.(?!(?:{_KNOWN})\b)\w"
    r"|(?i:\bcookies?\b|\bsession\b[\[.](?!query|execute|add|commit)|\bHeader\(|\bHTTP_(?!\d)\w"
    r"|\b(?:r|c|ctx)\.(?:headers?|GetHeader|Request|UserAgent|Referer|BasicAuth|ClientIP)\b)"
)
# Every match of `_READ` has one of these.
_HINTS = {
    "req",
    "cookie",
    "session",
    "header",
    "HTTP_",
    "UserAgent",
    "Referer",
    "BasicAuth",
    "ClientIP",
}
# How middleware hands a value on: `g.budget = `, `state["budget"] = `, `c.Set("budget", `.
_STORED = re.compile(
    r"""(?:\.(\w+)|\[["'](\w+)["']\])\s*=(?!=)|(?:\.[sS]et\(|setattr\(\w+, )["'](\w+)"""
)
# Or in a variable that outlives it: `BUDGET.set(`, `budgets[user] = `, `global budget`.
_KEPT = re.compile(
    r"(\w+)\.(?:[sS]et|setdefault|append|update|push|put|run|enterWith|Store)\("
    r"|(\w+)\[[^]\n]*\]\s*=(?!=)|\bglobal (\w+)|WithValue\([^,]*, *(?:\w+\.)?(\w+)"
)
_ASSIGNED = re.compile(r"(?m)^\s*(\w+)\s*=(?!=)")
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
    symbols = outline(path, tree.read(path)).symbols
    of_the_module = {symbol.name for symbol in symbols if symbol.is_binding}
    for symbol in symbols:
        text = "\n".join(lines[symbol.first_line - 1 : symbol.last_line])
        is_a_definition = symbol.is_function or symbol.is_binding
        if is_a_definition and (_READ.search(text) or not known.isdisjoint(_WORD.findall(text))):
            scope, _, name = symbol.name.rpartition(".")
            # A constructor is called by the name of its class.
            called = scope.rpartition(".")[2] if name in ("__init__", "constructor") else name
            stored = map("".join, [*_STORED.findall(text), *_KEPT.findall(text)])
            yield from filter(_WORD.fullmatch, [called, *stored])
            yield from of_the_module.intersection(_ASSIGNED.findall(text))
