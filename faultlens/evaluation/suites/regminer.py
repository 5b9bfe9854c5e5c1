"""RegMiner4APR: real regressions of Java projects, each with the commit that brought it."""

import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from faultlens.core.errors import InputError
from faultlens.core.git.repository import Repository
from faultlens.evaluation.bugs import Bug, BugListing, NotSetUpError
from faultlens.evaluation.mirrors import Mirrors, commit_in, tests_and_fix

# With what a cell must look like. The commits are the bug-inducing and the bug-fixing one.
_COLUMNS = {
    "Bug ID": r"\w[\w.-]*",
    "Repository": r"[\w.-]+/[\w.-]+",
    "BIC": r"[0-9a-f]{7,64}",
    "BFC": r"[0-9a-f]{7,64}",
    "Test Case": r".+",
}


class _Row(NamedTuple):
    id: str
    repository: str
    culprit: str
    fix: str
    # Such as `shop.CartTest#total;shop.CartTest#empty`.
    tests: str


class RegMiner:
    name = "regminer"
    searches = False

    def __init__(self, dataset: Path, mirrors: Mirrors) -> None:
        self._file = dataset / "README.md" if dataset.is_dir() else dataset
        self._mirrors = mirrors

    def listings(self) -> Iterator[BugListing]:
        rows = self._rows.values()
        return (BugListing(row.id, row.repository.partition("/")[2]) for row in rows)

    def bug(self, listing: BugListing) -> Bug:
        """The fix's parent with the fix's tests. The culprit's parent is the good commit."""
        row = self._rows[listing.id]
        repository = self._mirrors.of(row.repository.replace("/", "__"), listing.project)
        culprit, fixed = (commit_in(repository, commit) for commit in (row.culprit, row.fix))
        good, buggy = (_parent(repository, commit) for commit in (culprit, fixed))
        if not repository.is_ancestor(culprit, buggy):
            raise NotSetUpError(f"its culprit, {culprit[:12]}, does not come before its fix")
        changes, fix = tests_and_fix(repository, buggy, fixed)
        tests = [test.strip().replace("#", "::") for test in row.tests.split(";") if test.strip()]
        return Bug(
            repository.root,
            buggy,
            changes,
            fix,
            tests=list(dict.fromkeys(test.partition("::")[0] for test in tests)),
            command="mvn test -Dtest={tests,}",
            good=good,
            culprit=culprit,
            regressed=tests,
        )

    @cached_property
    def _rows(self) -> dict[str, _Row]:
        try:
            text = self._file.read_text(encoding="utf-8-sig", errors="replace")
        except OSError as error:
            raise InputError(self._file, error.strerror or "cannot be read") from None
        header: list[str] = []
        rows: dict[str, _Row] = {}
        for number, line in enumerate(text.splitlines(), 1):
            cells = [cell.strip() for cell in line.strip().strip("|").split("|")]
            if _COLUMNS.keys() <= set(cells):
                header = cells
            elif "|" not in line:
                header = []
            elif header and line.strip(" \t|:-"):
                row = self._row(dict(zip(header, cells, strict=False)), number)
                if rows.setdefault(row.id, row) is not row:
                    raise InputError(self._file, f"line {number} lists {row.id} again")
        if not rows:
            cause = f"not RegMiner4APR's README: it has no table of {', '.join(_COLUMNS)}"
            raise InputError(self._file, cause)
        return rows

    def _row(self, cells: dict[str, str], number: int) -> _Row:
        for column, form in _COLUMNS.items():
            if not re.fullmatch(form, cells.get(column, "")):
                raise InputError(self._file, f"line {number} has no valid {column}")
        return _Row(*(cells[column] for column in _COLUMNS))


def _parent(repository: Repository, commit: str) -> str:
    if parents := repository.parents(commit):
        return parents[0]
    raise NotSetUpError(f"the mirror of {repository.name} has no parent of {commit[:12]}")
