"""Signals from the names and tokens in the code, mostly by their overlap with the failure's."""

import math
import re
from collections import Counter
from pathlib import PurePosixPath

import polars as pl

from faultlens.cases.models import Failure
from faultlens.localize.ranking.inputs import RankingInputs
from faultlens.localize.ranking.signals.base import by_line, by_symbol, with_reason
from faultlens.localize.ranking.words import called_as, identifiers, words

_NAMED_AFTER = 0.5
_NAMESAKE_TESTS = 20
# Words that are each on one line in a hundred: so many make the most that a line can have.
_MAX_RARITY = 3 * math.log(100)
_OPERATION = re.compile(r"\b(?:if|elif|while|and|or|not|in|is)\b|[<>=!]=|&&|\|\||[-+*/%<>(\[?|]")
_MANY_OPERATIONS = 8


def affinity(inputs: RankingInputs, lines: pl.DataFrame) -> pl.DataFrame | None:
    """Code that the failing tests are named after."""
    tests = []
    for failure in inputs.case.failures:
        if failure.test:
            # `tests/test_cart.py::TestCart::test_total` and `tests.test_cart.TestCart::test_total`.
            container, _, name = failure.test.partition("[")[0].replace("::", ".").rpartition(".")
            last = container.replace(".py", "").replace("/", ".").split(".")[-2:]
            tests.append((words(f"{last[-1]} {name}"), words(" ".join([*last, name]))))
    tests = list(dict.fromkeys(tests))
    if not tests:
        return None

    rows, named = [], "the route is named" if inputs.case.replay else "the failing test is named"
    for path, symbol in lines.select("path", "symbol").unique().iter_rows():
        function, file = words(symbol.rpartition(".")[2]), words(PurePosixPath(path).stem)
        by_name = sum(_share(function, test) for test, _ in tests) / len(tests)
        by_file = sum(_share(file, test) for _, test in tests) / len(tests)
        what = "it" if by_name > _NAMED_AFTER else "its file" if by_file > _NAMED_AFTER else None
        rows.append(
            (
                path,
                symbol,
                (by_name + by_file) / 2,
                what and f"{named} after {what}",
            )
        )
    schema = {"path": pl.String, "symbol": pl.String, "value": pl.Float64, "reason": pl.String}
    return lines.join(pl.DataFrame(rows, schema=schema, orient="row"), on=["path", "symbol"])


def _share(part: frozenset[str], whole: frozenset[str]) -> float:
    return len(part & whole) / len(part) if part else 0


def namesake(inputs: RankingInputs, lines: pl.DataFrame) -> pl.DataFrame | None:
    """The file or class that the failing test's own file or class is named after."""
    tests = [_container_words(failure) for failure in inputs.case.failures if failure.test][
        :_NAMESAKE_TESTS
    ]
    if not tests:
        return None

    def value(path: str, symbol: str) -> float:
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
            for test_file, container in tests
        ) / len(tests)

    return with_reason(by_symbol(lines, value), "its file or class is the namesake of the test's")


def _container_words(failure: Failure) -> tuple[frozenset[str], frozenset[str]]:
    """The words of the test's file, and of the class or else the module that holds it."""
    test = (failure.test or "").partition("[")[0].replace(".py", "")
    file = failure.path or test.partition("::")[0].replace(".", "/")
    *holders, _ = test.replace("::", ".").replace("/", ".").split(".")
    return words(PurePosixPath(file).stem), words("".join(holders[-1:]))


def _jaccard(one: frozenset[str], other: frozenset[str]) -> float:
    return len(one & other) / len(one | other) if one else 0


def mentions(inputs: RankingInputs, lines: pl.DataFrame) -> pl.DataFrame | None:
    """Code that the error names. A call with the wrong arguments runs none of its lines."""
    names: set[str] = set()
    for failure in inputs.case.failures:
        names |= identifiers(f"{failure.headline} {failure.signature.statement or ''}")
    named = pl.col("symbol").str.split(".").list.last().is_in(sorted(names))
    if lines.filter(named).is_empty():
        return None
    return lines.with_columns(
        value=named.cast(pl.Float64),
        reason=pl.when(named).then(pl.lit("named in the error or the failing statement")),
    )


def called(inputs: RankingInputs, lines: pl.DataFrame) -> pl.DataFrame | None:
    """Functions that the failing statement names, or a statement that gave it its values."""
    bearings: list[dict[str, float]] = []
    for test in filter(None, inputs.sources.values()):
        steps = sorted(test.steps, key=lambda step: step.bearing)
        bearings.append({name: step.bearing for step in steps for name in identifiers(step.text)})
    if not bearings:
        return None

    def value(_: str, symbol: str) -> float:
        return sum(names.get(called_as(symbol), 0) for names in bearings) / len(bearings)

    return with_reason(by_symbol(lines, value), "named in the statement of the test that failed")


def echo(inputs: RankingInputs, lines: pl.DataFrame) -> pl.DataFrame | None:
    """Lines that have words of the error or of the failing statement, the rarer the better."""
    asked: set[str] = set()
    for test, failure in inputs.failures.items():
        source = inputs.sources.get(test)
        failed = [step.text for step in source.steps if step.bearing == 1] if source else []
        name = (failure.test or "").rpartition("::")[2]
        asked |= words(" ".join([failure.headline, name, *failed]))
    lines_with = Counter(word for text in inputs.texts(lines) for word in words(text) & asked)
    if not lines_with:
        return None

    def value(text: str) -> float:
        rarity = sum(math.log(max(lines.height, 30) / lines_with[w]) for w in words(text) & asked)
        return min(rarity / _MAX_RARITY, 1)

    return with_reason(by_line(inputs, lines, value), "has words of the failure", 0.6)


def intricacy(inputs: RankingInputs, lines: pl.DataFrame) -> pl.DataFrame | None:
    """Lines with many conditions and operators. It breaks SBFL's ties within a block."""

    def value(text: str) -> float:
        return math.sqrt(min(len(_OPERATION.findall(text)), _MANY_OPERATIONS) / _MANY_OPERATIONS)

    return by_line(inputs, lines, value).with_columns(reason=pl.lit(None, pl.String))
