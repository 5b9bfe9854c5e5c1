"""Whether a change may be what made a secret's real value matter.

A commit that passes with a stand-in shows that the stand-in will do for that commit. It will do for
the next one too, unless the change between them is near the code that uses the secret.
"""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from unidiff.patch import PatchedFile

from faultlens.core.git.patches import path_of
from faultlens.core.git.repository import Tree
from faultlens.core.source.symbols import outline

_ASSIGNED = re.compile(r"""([A-Za-z_]\w*)["'\]]*\s*(?::[\w\s\[\]|.<>]*)?(?<![=!<>])=(?![=>])""")
_CALLED = re.compile(r"(\w+)\s*\(")
# How many assignments a value is followed through. With more, every name would hold it.
_ASSIGNMENTS = 2


@dataclass(frozen=True)
class _Function:
    name: str
    text: str


class SecretUse:
    def __init__(self, tree: Tree, loaded: Collection[str], change: list[PatchedFile]) -> None:
        """`tree` is that of the breaking commit, and `loaded` the files that the tests load."""
        self._tree, self._change = tree, change
        paths = [path for path in loaded if path in tree]
        tree.prefetch(paths)
        self._lines = [line for path in paths for line in tree.lines(path)]
        self._functions = [function for path in paths for function in self._functions_in(path)]

    def is_near_the_change(self, keys: Collection[str]) -> bool:
        """`keys` are the names that code reads the secret by."""
        # Libraries for settings drop a prefix, and change the case.
        holders = {*keys, *(key.partition("_")[2] for key in keys if key.count("_") > 1)}
        for _ in range(_ASSIGNMENTS):
            assignments = filter(None, map(_ASSIGNED.search, self._naming(holders)))
            holders |= {found[1] for found in assignments}
        called = {name for line in self._naming(holders) for name in _CALLED.findall(line)}
        users = [f for f in self._functions if _any_of(holders).search(f.text) or f.name in called]
        near = _any_of({*holders, *(function.name for function in users)})
        if any(map(near.search, self._changed_code())):
            return True
        # A flag that the change sets may turn that code on.
        flags = set(self._changed_settings())
        code = [*self._naming(holders), *(function.text for function in users)]
        return bool(flags) and any(map(_any_of(flags).search, code))

    def _naming(self, names: Collection[str]) -> list[str]:
        return list(filter(_any_of(names).search, self._lines))

    def _functions_in(self, path: str) -> Iterator[_Function]:
        lines = self._tree.lines(path)
        for symbol in outline(path, self._tree.read(path)).symbols:
            if symbol.is_function:
                text = "\n".join(lines[symbol.first_line - 1 : symbol.last_line])
                yield _Function(symbol.name.rpartition(".")[2], text)

    def _changed_code(self) -> Iterator[str]:
        """The changed lines, and all of the functions that they stand in."""
        for file in self._change:
            path = path_of(file)
            symbols = outline(path, self._tree.read(path))
            for hunk in file:
                yield from (line.value for line in hunk)
                numbers = range(hunk.target_start, hunk.target_start + max(hunk.target_length, 1))
                for symbol in filter(None, set(map(symbols.at, numbers))):
                    yield from self._tree.lines(path)[symbol.first_line - 1 : symbol.last_line]

    def _changed_settings(self) -> Iterator[str]:
        """The names that the change gives a value to, outside of any function."""
        for file in self._change:
            symbols = outline(path_of(file), self._tree.read(path_of(file)))
            for line in (line for hunk in file for line in hunk if line.is_added):
                symbol = symbols.at(line.target_line_no or 0)
                name = re.match(
                    r"""\W*(?:(?:export|const|let|var) )*(\w+)["']?\s*[:=]""", line.value
                )
                if name and not (symbol and symbol.is_function):
                    yield name[1]


def _any_of(names: Collection[str]) -> re.Pattern[str]:
    return re.compile(rf"(?<!\w)({'|'.join(map(re.escape, names))})(?!\w)", re.IGNORECASE)
