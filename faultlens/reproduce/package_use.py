"""Whether the failing tests use a package, or only load it.

An application imports most of its packages at start, and one test needs few of them. The version of
the others cannot matter. Use is followed by names, which errs toward use.
"""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from faultlens.core.git.repository import Tree
from faultlens.core.source.symbols import has_outline, outline
from faultlens.execution.packages.installed import Package
from faultlens.reproduce.imports import imported_names, without_imports

_WORD = re.compile(r"[A-Za-z_$][\w$]*")
_PROSE = re.compile(r'(?m)^[ \t]*"""(?s:.*?)"""|(^|\s)(#|//) .*')
_BINDS = re.compile(r"(?:(?:export|const|let|var|class)\s+)*([\w$.]+)\s*(?::[^=]*)?=(?!=)")
_CLASS = re.compile(r"\bclass\s+(\w+)")
_ONLY_AS_A_SCRIPT = re.compile(r"if\b.*(__main__|require\.main|TYPE_CHECKING)")
_OPENS_A_BLOCK = re.compile(r"(if|elif|while|for|except)\b")


@dataclass(frozen=True)
class _Statement:
    """One that runs as its file is loaded."""

    words: frozenset[str]
    # Empty for one that is there for its effect.
    binds: frozenset[str]


class PackageUse:
    def __init__(
        self, tree: Tree, loaded: Collection[str], ran: Mapping[str, Collection[int]]
    ) -> None:
        """`loaded` are the files of the project that the tests load, and `ran` their lines."""
        paths = [path for path in {*loaded, *ran} if path in tree and has_outline(path)]
        tree.prefetch(paths)
        self._texts: list[str] = []
        self._ran: set[str] = set()
        self._at_load: list[_Statement] = []
        self._functions: list[tuple[str, frozenset[str]]] = []
        for path in paths:
            self._read(tree, path, ran.get(path, ()))

    def may_matter(self, package: Package, packages: Sequence[Package]) -> bool:
        """`packages` are all that the tests load, some of which may need this one."""
        users = {package}
        while more := {p for p in packages if p.needs & {u.name for u in users}} - users:
            users |= more
        for user in users:
            names = {name for text in self._texts for name in imported_names(text, user.modules)}
            is_needed = any(user.name in other.needs for other in users)
            # A plugin or a compiler is loaded by something other than the project's code.
            if self._is_used({*names, *user.modules}) if names else not is_needed:
                return True
        return False

    def _is_used(self, names: set[str]) -> bool:
        # Functions that use it count only where code that runs at load calls them.
        callers: set[str] = set()
        while "*" not in names and names.isdisjoint(self._ran):
            known = names | callers
            statements = [s for s in self._at_load if not known.isdisjoint(s.words)]
            if any(not statement.binds for statement in statements):
                return True
            names = names.union(*(statement.binds for statement in statements))
            callers |= {name for name, words in self._functions if not known.isdisjoint(words)}
            if names | callers == known and names.isdisjoint(self._ran):
                return False
        return True

    def _read(self, tree: Tree, path: str, ran: Collection[int]) -> None:
        code = _PROSE.sub(lambda found: "\n" * found[0].count("\n"), tree.text(path))
        lines = without_imports(code).split("\n")
        self._texts.append(code)
        # An import that runs within the test is a use.
        whole = code.split("\n")
        self._ran.update(word for number in ran for word in _statement_at(whole, number))
        inside: set[int] = set()
        for symbol in outline(path, tree.read(path)).symbols:
            extent = range(symbol.first_line, symbol.last_line + 1)
            text, name = "\n".join(lines[extent.start - 1 : extent.stop - 1]), symbol.name
            if symbol.is_function:
                name = name.rpartition(".")[2]
                self._functions.append((name, frozenset(_WORD.findall(text))))
                # Its decorators and defaults are there on each call.
                header = frozenset(_WORD.findall(re.split(r"[:{]\s*(?:#.*)?\n", text)[0])) - {name}
                self._at_load.append(_Statement(header, frozenset([name])))
                self._ran |= header if any(number in ran for number in extent) else set()
            if symbol.is_function or _ONLY_AS_A_SCRIPT.match(text):
                inside.update(extent)
        self._at_load += _statements([*filter(None, _outside(lines, inside))])


def _outside(lines: list[str], inside: set[int]) -> Iterator[str]:
    """The statements that stand in no function."""
    statement = ""
    for number, line in enumerate(lines, 1):
        if number not in inside and not line.lstrip().startswith(("#", "//", "*", "/*")):
            statement += f" {line}"
            if not _is_open(statement):
                yield statement.strip()
                statement = ""
    yield statement.strip()


def _statements(texts: list[str]) -> Iterator[_Statement]:
    for text, following in zip(texts, [*texts[1:], ""], strict=False):
        # What a condition reads decides what its block binds.
        bound = _BINDS.match(following if _OPENS_A_BLOCK.match(text) else text)
        named = _CLASS.search(text) or bound
        binds = frozenset(_WORD.findall(named[1]) if named else ())
        yield _Statement(frozenset(_WORD.findall(text)) - binds, binds)


def _statement_at(lines: list[str], number: int) -> list[str]:
    """The words of a line, and of those that continue it."""
    text = ""
    for line in lines[number - 1 :]:
        if not _is_open(text := f"{text} {line}", "(["):
            break
    return _WORD.findall(text)


def _is_open(text: str, brackets: str = "([{") -> bool:
    closing = {"(": ")", "[": "]", "{": "}"}
    return any(text.count(bracket) > text.count(closing[bracket]) for bracket in brackets)
