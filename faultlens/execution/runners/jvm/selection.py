"""From the names that reports give tests to the classes and methods that a build can select."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from faultlens.core.git.repository import Tree
from faultlens.core.source.paths import PathMatcher

# More might not fit into one argument of a command.
_MOST_PICKS = 400
_SOURCES = (".java", ".kt", ".groovy", ".scala")
_CLASS = re.compile(r"[\w$]+(\.[\w$]+)*")
# After the name may come the types of its parameters, and which invocation it is.
_METHOD = re.compile(r"([^\W\d][\w$]*)([(\[{].*)?", re.DOTALL)


class Pick(NamedTuple):
    owner: str
    # Empty for the whole class.
    method: str = ""


NOTHING = Pick("faultlens.NoSuchTest")


class Selector:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._matcher = PathMatcher(tree.entries)
        self._seen: defaultdict[str, set[Pick]] = defaultdict(set)
        self.by_class = False

    def learn(self, test: str, owner: str, method: str | None) -> None:
        """A display name does not tell its method, but a run does."""
        self._seen[test].add(Pick(owner, _method(method or "")))

    def picks(self, tests: Iterable[str]) -> set[Pick] | None:
        """Enough to run these tests, and as little else as is known. None is the whole suite."""
        picks: set[Pick] = set()
        for test in tests:
            if not (found := self._seen.get(test) or self._from_name(test)):
                return None
            picks |= found
        if self.by_class or len(picks) > _MOST_PICKS:
            picks = {Pick(pick.owner) for pick in picks}
        return picks if len(picks) <= _MOST_PICKS else None

    def _from_name(self, test: str) -> set[Pick]:
        owner, _, name = test.partition("::")
        if not _CLASS.fullmatch(owner):
            return set()
        stem = owner.partition("$")[0].replace(".", "/")
        files = [file for suffix in _SOURCES for file in self._matcher.candidates(stem + suffix)]
        if not files and "." not in owner:
            return set()
        # A name that the class does not declare is inherited, or is a display name.
        method = _method(name)
        declaration = re.compile(rf"\b{re.escape(method)}\s*\(".encode())
        is_declared = any(declaration.search(self._tree.read(file) or b"") for file in files)
        return {Pick(owner, method if is_declared else "")}


def _method(name: str) -> str:
    return found[1] if (found := _METHOD.fullmatch(name)) else ""
