"""The source files that a patch moves, and what tests must change in order to follow them."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass

from faultlens.core.decoding import decode
from faultlens.core.source.roles import is_test_path
from faultlens.core.source.symbols import is_source
from faultlens.repair.verify.changes import ChangedFile

_LEAST_ALIKE = 0.5
# An import, a package clause, a mock by name, or a line of Go's import list.
_REFERS = re.compile(
    r"""\b(import|from|require|package|mock|patch|setattr)\b|^\s*(\w+\s+)?"[^"]+"\s*$"""
)
_KEYWORDS = {"from", "import", "as"}
_JAVA_IMPORT = re.compile(r"\s*import\s+([\w.]+)\s*;\s*")


@dataclass(frozen=True)
class _Move:
    old: str
    new: str

    def explains(self, old_line: str, new_line: str) -> bool:
        """Whether two lines differ only in naming the old place and the new."""
        old, new = _tokens(old_line), _tokens(new_line)
        there, here = set(_tokens(self.old)), set(_tokens(self.new))
        if not _REFERS.search(old_line):
            return False
        is_package = old[:1] == ["package"]
        if not is_package and not (_name(self.old) <= set(old) and _name(self.new) <= set(new)):
            return False
        # `import rates as win` and Go's `win "shop/rates"` keep the name that the tests use.
        free = there | here | _KEYWORDS
        rest = ([word for word in line if word not in free] for line in (old, new))
        return next(rest) == next(rest) and set(new) - set(old) <= here | _KEYWORDS


class Moves:
    def __init__(self, changes: list[ChangedFile]) -> None:
        gone = [c for c in changes if c.new is None and is_source(c.path)]
        fresh = [c for c in changes if c.old is None and is_source(c.path)]
        pairs = [(_likeness(old, new), old.path, new.path) for old in gone for new in fresh]
        # The new path of each file that is moved.
        self.files: dict[str, str] = {}
        for likeness, old, new in sorted(pairs, reverse=True):
            if (
                likeness >= _LEAST_ALIKE
                and old not in self.files
                and new not in self.files.values()
            ):
                self.files[old] = new
        self._modules = [_Move(a, b) for a, b in self.files.items() if not is_test_path(a)]
        if not self._modules:
            # A test may only move along with its module: alone, it may be leaving the suite.
            self.files = {}

    def followed(self, path: str, old: bytes, new: bytes) -> bytes:
        """The old file, with those of the new one's changes that only follow a moved module."""
        if not self._modules:
            return old
        change = ChangedFile(path, old, new)
        lines = decode(old).split("\n")
        added = dict(change.added)
        for number, line in change.removed.items():
            if at := next((n for n, new in added.items() if self._explains(line, new)), None):
                lines[number - 1] = added.pop(at)
        for number, line in change.removed.items():
            if lines[number - 1] == line:
                renamed = (name for name in self._renamed(path, line) if name in added.values())
                lines[number - 1] = next(renamed, line)
        old_number = {b: a for a, b in change.kept.items()}
        for number, line in added.items():
            # In Java, a class that leaves the test's package has to be imported.
            if (name := _JAVA_IMPORT.fullmatch(line)) and self._is_moved_class(name[1]):
                above = max((old_number[n] for n in old_number if n < number), default=1)
                lines[above - 1] += f"\n{line}"
        followed = "\n".join(lines)
        return old if followed == decode(old) else followed.encode()

    def _explains(self, old_line: str, new_line: str) -> bool:
        return any(move.explains(old_line, new_line) for move in self._modules)

    def _renamed(self, path: str, line: str) -> Iterator[str]:
        """The line with `win.rate()` as `rates.rate()`, for each move in turn."""
        use = r"(?![\w\"'])" if path.endswith(".java") else r"(?=\.\w)"
        for move in self._modules:
            for old, new in zip(_spellings(move.old), _spellings(move.new), strict=True):
                yield re.sub(rf"(?<![\w.\"']){re.escape(old)}{use}", new, line)

    def _is_moved_class(self, name: str) -> bool:
        return any(f"/{m.new}".endswith(f"/{name.replace('.', '/')}.java") for m in self._modules)


def _spellings(path: str) -> tuple[str, str]:
    """What code calls the module: its last name, and its dotted path."""
    stem = posixpath.splitext(path)[0]
    if path.endswith(".go") or posixpath.basename(stem) in ("__init__", "index"):
        stem = posixpath.dirname(stem)
    return posixpath.basename(stem), stem.removeprefix("src/").replace("/", ".")


def _name(path: str) -> set[str]:
    return set(_tokens(_spellings(path)[0]))


def _tokens(text: str) -> list[str]:
    """Less the dots and slashes that join the parts of a module's name."""
    return re.findall(r"\w+|[^\w\s./-]", text)


def _likeness(old: ChangedFile, new: ChangedFile) -> float:
    kinds = [(posixpath.splitext(c.path)[1], is_test_path(c.path)) for c in (old, new)]
    had, has = (set(re.findall(rb"\w+", content or b"")) for content in (old.old, new.new))
    if kinds[0] != kinds[1]:
        return 0
    same_name = posixpath.basename(old.path) == posixpath.basename(new.path)
    return (len(had & has) / len(had | has) if had | has else 0.5) + 0.2 * same_name
