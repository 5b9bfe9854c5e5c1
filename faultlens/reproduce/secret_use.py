"""Whether a change may come out otherwise with a secret's real value than with its stand-in.

A commit that passes with a stand-in shows that the stand-in will do for that commit. It will do for
the next one too, unless the change begins to use the secret, or lies on a path that the secret's
value chooses. Both are judged by names, which errs toward doubt.
"""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from unidiff.patch import PatchedFile

from faultlens.cases.withheld import Lack
from faultlens.core.git.patches import path_of
from faultlens.core.git.repository import Tree
from faultlens.core.source.symbols import outline

_ASSIGNED = re.compile(r"""([A-Za-z_]\w*)["'\]]*\s*(?::[\w\s\[\]|.<>]*)?(?<![=!<>])=(?![=>])""")
_SETTING = re.compile(r"""\W*(?:(?:export|const|let|var) )*(\w+)["']?\s*[:=]""")
_CALLED = re.compile(r"(\w+)\s*\(")
# Looks at a value, beyond its presence and length, which a stand-in shares.
_INSPECTS = re.compile(
    r"[=!]=+(?!=|\s*(nil|null|undefined|None|\d|\"\"|''))|\bin\b(?! os\.environ)|\b(switch|case)\b"
    r"|(?i:starts_?with|ends_?with|prefix|includes|contains|match|equal|compare|verif|valid|decode)"
    r"|\bif\b.*\b(?!len\b|[gG]et|if\b)\w+\(\w"
)
_BRANCHES = re.compile(r"\b(if|elif|while|switch|match)\b|\?")
# A failed assertion ends the test, and so chooses no path.
_ASSERTS = re.compile(r"\s*(assert|expect)\b")
# How many assignments a value is followed through. With more, every name would hold it.
_ASSIGNMENTS = 2


@dataclass(frozen=True)
class _Code:
    """A function, or a statement outside of any."""

    name: str
    text: str
    is_function: bool


class SecretUse:
    def __init__(self, tree: Tree, loaded: Collection[str], change: list[PatchedFile]) -> None:
        """`tree` is that of the breaking commit, and `loaded` the files that the tests load."""
        self._tree, self._change = tree, change
        paths = [path for path in loaded if path in tree]
        tree.prefetch(paths)
        self._lines = [line for path in paths for line in tree.lines(path)]
        self._code = [code for path in paths for code in self._code_in(path)]

    def is_near_the_change(self, secret: Lack) -> bool:
        if secret.kind == "secret_file" and len(secret.keys) == 1:
            # Its stand-in is an empty file, with which code may take any path.
            return bool(self._naming([secret.keys[0].lstrip(".")]))
        holders = self._holders(secret.keys)
        lines = self._naming(holders)
        called = {name for line in lines for name in _CALLED.findall(line)}
        is_held = _any_of(holders).search
        users = [c for c in self._code if c.is_function and (is_held(c.text) or c.name in called)]
        changed = list(self._changed())
        near = _any_of({*holders, *(user.name for user in users)})
        if any(near.search(code.text) for code in changed):
            return True
        # A flag that the change sets may turn that code on.
        flags = {code.name for code in changed if code.name and not code.is_function}
        if flags and any(map(_any_of(flags).search, [*lines, *(user.text for user in users)])):
            return True
        return not self._chosen_by(holders).isdisjoint(code.name for code in changed)

    def is_inspected(self, secret: Lack) -> bool:
        """Whether the code looks at its value, or asserts something of it."""
        return any(map(_INSPECTS.search, self._naming(self._holders(secret.keys))))

    def _holders(self, keys: Collection[str]) -> set[str]:
        """The names under which code has the value."""
        # Libraries for settings drop a prefix, and change the case.
        holders = {*keys, *(key.partition("_")[2] for key in keys if key.count("_") > 1)}
        for _ in range(_ASSIGNMENTS):
            holders |= _assigned_in(self._naming(holders))
        return holders

    def _chosen_by(self, holders: Collection[str]) -> set[str]:
        """The names of all that code which inspects the value can go on to."""
        lines = [line for line in self._naming(holders) if _INSPECTS.search(line)]
        lines = [line for line in lines if not _ASSERTS.match(line)]
        if not lines:
            return set()
        # Its finding is passed on in a variable, or as a function's result.
        findings = _assigned_in(lines) | {c.name for c in self._having(lines) if c.is_function}
        lines += filter(_BRANCHES.search, self._naming(findings) if findings else ())
        reached: set[str] = set()
        latest = self._having(lines)
        while new := {w for code in latest for w in re.findall(r"\w+", code.text)} - reached:
            reached |= new
            latest = [code for code in self._code if code.name in new]
        return reached

    def _naming(self, names: Collection[str]) -> list[str]:
        return list(filter(_any_of(names).search, self._lines))

    def _having(self, lines: Collection[str]) -> list[_Code]:
        return [code for code in self._code if not set(code.text.split("\n")).isdisjoint(lines)]

    def _code_in(self, path: str, around: range | None = None) -> Iterator[_Code]:
        lines, symbols = self._tree.lines(path), outline(path, self._tree.read(path))
        for symbol in symbols.symbols if around is None else set(map(symbols.at, around)):
            if symbol:
                text = "\n".join(lines[symbol.first_line - 1 : symbol.last_line])
                yield _Code(symbol.name.rpartition(".")[2], text, symbol.is_function)

    def _changed(self) -> Iterator[_Code]:
        """The changed lines, and all of the functions and statements that they stand in."""
        for file in self._change:
            path = path_of(file)
            for hunk in file:
                numbers = range(hunk.target_start, hunk.target_start + max(hunk.target_length, 1))
                around = list(self._code_in(path, numbers)) if path in self._tree else []
                yield from around
                is_setting = not any(code.is_function for code in around)
                for line in hunk:
                    name = _SETTING.match(line.value) if is_setting else None
                    yield _Code(name[1] if name else "", line.value, is_function=False)


def _assigned_in(lines: Collection[str]) -> set[str]:
    return {found[1] for found in map(_ASSIGNED.search, lines) if found}


def _any_of(names: Collection[str]) -> re.Pattern[str]:
    return re.compile(rf"(?<!\w)({'|'.join(map(re.escape, names))})(?!\w)", re.IGNORECASE)
