"""Signals from the names and tokens in the code, mostly by their overlap with the failure's."""

import math
from collections import Counter
from pathlib import PurePosixPath

import polars as pl

from faultlens.cases.models import Failure
from faultlens.localize.ranking.failing_tests import TestSource
from faultlens.localize.ranking.inputs import RankingInputs
from faultlens.localize.ranking.signals.base import Cases, by_line, by_symbol, of_cases, with_reason
from faultlens.localize.ranking.words import called_as, identifiers, words

_NAMED_AFTER = 0.5
_NAMESAKE_TESTS = 20
# Words that are each on one line in a hundred: so many make the most that a line can have.
_MAX_RARITY = 3 * math.log(100)
_OPERATION = r"\b(?:if|elif|while|and|or|not|in|is)\b|[<>=!]=|&&|\|\||[-+*/%<>(\[?|]"
_MANY_OPERATIONS = 8


def affinity(cases: Cases, lines: pl.DataFrame) -> pl.DataFrame | None:
    """Code that the failing tests are named after."""
    named = [{_name_words(f.test) for f in it.case.failures if f.test} for it in cases]
    lines, rows = of_cases(lines, named), []
    for case, path, symbol in lines.select("case", "path", "symbol").unique().iter_rows():
        function, file = words(symbol.rpartition(".")[2]), words(PurePosixPath(path).stem)
        by_name = math.fsum(_share(function, test) for test, _ in named[case]) / len(named[case])
        by_file = math.fsum(_share(file, test) for _, test in named[case]) / len(named[case])
        what = "it" if by_name > _NAMED_AFTER else "its file" if by_file > _NAMED_AFTER else None
        who = "the route" if cases[case].case.replay else "the failing test"
        reason = what and f"{who} is named after {what}"
        rows.append((case, path, symbol, (by_name + by_file) / 2, reason))
    on = {"case": pl.Int64, "path": pl.String, "symbol": pl.String}
    found = pl.DataFrame(rows, on | {"value": pl.Float64, "reason": pl.String}, orient="row")
    return lines.join(found, on=list(on))


def _name_words(test: str) -> tuple[frozenset[str], frozenset[str]]:
    """The words of the test's name with those of what holds it, and with one level more."""
    # `tests/test_cart.py::TestCart::test_total` and `tests.test_cart.TestCart::test_total`.
    container, _, name = test.partition("[")[0].replace("::", ".").rpartition(".")
    last = container.replace(".py", "").replace("/", ".").split(".")[-2:]
    return words(f"{last[-1]} {name}"), words(" ".join([*last, name]))


def _share(part: frozenset[str], whole: frozenset[str]) -> float:
    return len(part & whole) / len(part) if part else 0


def namesake(cases: Cases, lines: pl.DataFrame) -> pl.DataFrame | None:
    """The file or class that the failing test's own file or class is named after."""
    named = [
        [_container_words(f) for f in it.case.failures if f.test][:_NAMESAKE_TESTS] for it in cases
    ]

    def value(case: int, path: str, symbol: str) -> float:
        file = PurePosixPath(path)
        folder = words(file.parent.name)
        stem = folder if file.stem in ("__init__", "index") else words(file.stem)
        owner = words(symbol.partition(".")[0] if "." in symbol else "")
        return sum(
            max(
                _jaccard(stem, test_file),
                _jaccard(stem | folder, test_file),
                _jaccard(stem, container),
                _jaccard(owner, container),
            )
            for test_file, container in named[case]
        ) / len(named[case])

    measured = by_symbol(of_cases(lines, named), value)
    return with_reason(measured, "its file or class is the namesake of the test's")


def _container_words(failure: Failure) -> tuple[frozenset[str], frozenset[str]]:
    """The words of the test's file, and of the class or else the module that holds it."""
    test = (failure.test or "").partition("[")[0].replace(".py", "")
    file = failure.path or test.partition("::")[0].replace(".", "/")
    *holders, _ = test.replace("::", ".").replace("/", ".").split(".")
    return words(PurePosixPath(file).stem), words("".join(holders[-1:]))


def _jaccard(one: frozenset[str], other: frozenset[str]) -> float:
    return len(one & other) / len(one | other) if one else 0


def mentions(cases: Cases, lines: pl.DataFrame) -> pl.DataFrame | None:
    """Code that the error names. A call with the wrong arguments runs none of its lines."""
    said = (
        " ".join(f"{f.headline} {f.signature.statement or ''}" for f in it.case.failures)
        for it in cases
    )
    names, named = list(map(identifiers, said)), pl.col("value") > 0
    return (
        by_symbol(lines, lambda case, _, symbol: symbol.rpartition(".")[2] in names[case])
        .filter(named.any().over("case"))
        .with_columns(
            reason=pl.when(named).then(pl.lit("named in the error or the failing statement"))
        )
    )


def called(cases: Cases, lines: pl.DataFrame) -> pl.DataFrame | None:
    """Functions that the failing statement names, or a statement that gave it its values."""
    bearings = [[_bearings(test) for test in it.sources.values() if test] for it in cases]

    def value(case: int, _: str, symbol: str) -> float:
        own = bearings[case]
        return sum(names.get(called_as(symbol), 0) for names in own) / len(own)

    measured = by_symbol(of_cases(lines, bearings), value)
    return with_reason(measured, "named in the statement of the test that failed")


def _bearings(test: TestSource) -> dict[str, float]:
    steps = sorted(test.steps, key=lambda step: step.bearing)
    return {name: step.bearing for step in steps for name in identifiers(step.text)}


def echo(cases: Cases, lines: pl.DataFrame) -> pl.DataFrame | None:
    """Lines that have words of the error or of the failing statement, the rarer the better."""
    asked, heights = list(map(_failure_words, cases)), Counter(lines["case"])
    lines_with = [Counter[str]() for _ in cases]
    for case, text in lines.select("case", "text").iter_rows():
        lines_with[case].update(words(text) & asked[case])

    def value(case: int, text: str) -> float:
        shares = (max(heights[case], 30) / lines_with[case][w] for w in words(text) & asked[case])
        return min(sum(map(math.log, shares)) / _MAX_RARITY, 1)

    return with_reason(by_line(of_cases(lines, lines_with), value), "has words of the failure", 0.6)


def _failure_words(inputs: RankingInputs) -> set[str]:
    asked: set[str] = set()
    for test, failure in inputs.failures.items():
        source = inputs.sources.get(test)
        failed = [step.text for step in source.steps if step.bearing == 1] if source else []
        name = (failure.test or "").rpartition("::")[2]
        asked |= words(" ".join([failure.headline, name, *failed]))
    return asked


def intricacy(cases: Cases, lines: pl.DataFrame) -> pl.DataFrame | None:
    """Lines with many conditions and operators. It breaks SBFL's ties within a block."""
    operations = pl.col("text").str.count_matches(_OPERATION).clip(upper_bound=_MANY_OPERATIONS)
    return lines.with_columns(
        value=(operations / _MANY_OPERATIONS).sqrt(), reason=pl.lit(None, pl.String)
    )
