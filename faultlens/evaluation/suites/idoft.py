"""IDoFT: real flaky tests of Python projects, each with the commit at which it was seen."""

import csv
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from faultlens.core.decoding import decode
from faultlens.core.errors import InputError
from faultlens.evaluation.bugs import BugListing

_FILE = "py-data.csv"
# How each column's name begins, and what its cells look like.
_COLUMNS = {
    "project url": r"https?://[^/\s]+/(?P<owner>[\w.-]+)/(?P<project>\w[\w.-]*?)(?:\.git)?(?:/\S*)?",
    "sha detected": r"[0-9a-f]{7,64}",
    "pytest test name": r"(?s:.+)",
    "category": r"[\w;, -]*",
}


@dataclass(frozen=True)
class ListedTest:
    listing: BugListing
    owner: str
    commit: str
    test: str
    # Such as OD-Vic, OD-Brit, NIO and NOD. The dataset has a row for each.
    kinds: list[str]


def listed_tests(dataset: Path) -> list[ListedTest]:
    """A test's id is its project and its number there, in the order of the file."""
    file = dataset / _FILE if dataset.is_dir() else dataset
    tests: dict[tuple[str, ...], ListedTest] = {}
    numbers: Counter[str] = Counter()
    for url, commit, test, kinds in _rows(file):
        owner, project = url["owner"], url["project"]
        if (key := (owner, project, commit[0], test[0])) not in tests:
            numbers[project] += 1
            listing = BugListing(f"{project}-{numbers[project]}", project)
            tests[key] = ListedTest(listing, owner, commit[0], test[0], [])
        tests[key].kinds.extend(re.findall(r"[\w-]+", kinds[0]))
    return list(tests.values())


def _rows(file: Path) -> list[list[re.Match[str]]]:
    try:
        lines = decode(file.read_bytes()).splitlines(keepends=True)
        # A spreadsheet may have saved it with another.
        delimiter = max(",;\t", key="".join(lines[:1]).count)
        reader = csv.reader(lines, delimiter=delimiter, strict=True)
        header = [name.strip().lower() for name in next(filter(any, reader), [])]
        places = [[at for at, n in enumerate(header) if n.startswith(c)] for c in _COLUMNS]
        if any(len(found) != 1 for found in places):
            cause = f"not IDoFT's {_FILE}: it needs the columns {', '.join(_COLUMNS)}, once each"
            raise InputError(file, cause)
        rows: list[list[re.Match[str]]] = []
        for cells in (cells for cells in reader if any(map(str.strip, cells))):
            if len(cells) < len(header):
                raise InputError(file, f"line {reader.line_num} is cut short")
            rows.append([])
            for (column, form), [at] in zip(_COLUMNS.items(), places, strict=True):
                if not (cell := re.fullmatch(form, cells[at].strip())):
                    raise InputError(file, f"line {reader.line_num} has no valid {column}")
                rows[-1].append(cell)
        return rows
    except (OSError, csv.Error) as error:
        raise InputError(file, getattr(error, "strerror", None) or str(error)) from None
