"""The ground truth: where a bug is, as its fix shows."""

from collections.abc import Iterator
from dataclasses import dataclass

from faultlens.cases.base import FrozenModel
from faultlens.core.git.diffs import Hunk, diff
from faultlens.core.git.repository import Repository
from faultlens.core.source.changed_symbols import changed_symbols
from faultlens.core.source.roles import is_test_path
from faultlens.core.source.statements import statements
from faultlens.core.source.symbols import Symbol, is_source, outline


class Truth(FrozenModel):
    """The faulty files, functions and lines of the buggy version, and the culprit if known."""

    files: list[str]
    # Path, symbol and first line.
    functions: list[tuple[str, str, int]]
    lines: list[tuple[str, int]]
    culprit: str | None = None


def truth_of(repository: Repository, buggy: str, fixed: str, culprit: str | None) -> Truth:
    """The places that a fix changes, but for comments, docstrings, imports and new functions."""
    before, after = repository.tree(buggy), repository.tree(fixed)
    files, functions, lines = set(), set(), set()
    for change in diff(repository.git, buggy, fixed):
        path = change.old_path or change.path
        if path not in before or not is_source(path) or is_test_path(path):
            continue
        old, new = (
            _SourceFile(path, before.read(path)),
            _SourceFile(change.path, after.read(change.path)),
        )
        for hunk in change.hunks:
            if old.code(hunk.old_start, hunk.old_count) or new.code(hunk.new_start, hunk.new_count):
                files.add(path)
            for line in _faulty_lines(hunk, old, new):
                # Coverage tools may know a statement by its first line only.
                lines |= {(path, line), (path, old.start_of(line))}
                if symbol := old.symbol(line):
                    functions.add((path, symbol.name, symbol.first_line))
    return Truth(
        files=sorted(files), functions=sorted(functions), lines=sorted(lines), culprit=culprit
    )


def changed_functions(repository: Repository, commit: str) -> set[tuple[str, str]]:
    """The path and symbol of each function that a commit changed, added or removed."""
    return {
        (path, symbol.name)
        for parent in repository.parents(commit)[:1]
        for path, symbol in changed_symbols(repository.git, *map(repository.tree, (parent, commit)))
        if symbol
    }


@dataclass(frozen=True)
class _SourceFile:
    path: str
    content: bytes | None

    def code(self, start: int, count: int) -> list[int]:
        known = statements(self.path, self.content)
        return [line for line in range(start, start + count) if line in known]

    def start_of(self, line: int) -> int:
        return statements(self.path, self.content)[line].first_line

    def kind_of(self, line: int) -> str:
        return statements(self.path, self.content)[line].kind

    def symbol(self, line: int) -> Symbol | None:
        return outline(self.path, self.content).at(line)


def _faulty_lines(hunk: Hunk, old: _SourceFile, new: _SourceFile) -> Iterator[int]:
    if removed := old.code(hunk.old_start, hunk.old_count):
        # An import changes because of the fix, and is not what was wrong.
        yield from (line for line in removed if "import" not in old.kind_of(line))
        return
    # Where code was missing, the lines on either side stand for it, if they are of its function.
    grown = {
        symbol.name
        for line in new.code(hunk.new_start, hunk.new_count)
        if (symbol := new.symbol(line)) and (symbol.is_function or symbol.is_binding)
    }
    code = statements(old.path, old.content)
    above = max((line for line in code if line <= hunk.old_start), default=0)
    below = min((line for line in code if line > hunk.old_start), default=0)
    for line in (above, below):
        if (symbol := old.symbol(line)) and symbol.name in grown:
            yield line
