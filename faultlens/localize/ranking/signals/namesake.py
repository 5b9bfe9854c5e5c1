"""The file or class that the failing test's own file or class is named after."""

from pathlib import PurePosixPath

import polars as pl

from faultlens.cases.models import Failure
from faultlens.localize.ranking.inputs import RankingInputs
from faultlens.localize.ranking.signals.base import by_symbol, with_reason
from faultlens.localize.ranking.words import words

_TESTS = 20


def measure(inputs: RankingInputs, lines: pl.DataFrame) -> pl.DataFrame | None:
    tests = [_homes(failure) for failure in inputs.case.failures if failure.test][:_TESTS]
    if not tests:
        return None

    def value(path: str, symbol: str) -> float:
        file = PurePosixPath(path)
        folder = words(file.parent.name)
        stem = folder if file.stem in ("__init__", "index") else words(file.stem)
        owner = words(symbol.partition(".")[0] if "." in symbol else "")
        return sum(
            max(
                _likeness(stem, test_file),
                _likeness(stem | folder, test_file),
                _likeness(stem, container),
                _likeness(owner, container),
            )
            for test_file, container in tests
        ) / len(tests)

    return with_reason(by_symbol(lines, value), "its file or class is the namesake of the test's")


def _homes(failure: Failure) -> tuple[frozenset[str], frozenset[str]]:
    """The words of the test's file, and of the class or else the module that holds it."""
    test = (failure.test or "").partition("[")[0].replace(".py", "")
    file = failure.path or test.partition("::")[0].replace(".", "/")
    *holders, _ = test.replace("::", ".").replace("/", ".").split(".")
    return words(PurePosixPath(file).stem), words("".join(holders[-1:]))


def _likeness(one: frozenset[str], other: frozenset[str]) -> float:
    return len(one & other) / len(one | other) if one else 0
