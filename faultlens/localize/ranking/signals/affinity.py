"""Code that the failing tests are named after."""

from pathlib import PurePosixPath

import polars as pl

from faultlens.localize.ranking.inputs import RankingInputs
from faultlens.localize.ranking.words import words

_WORTH_SAYING = 0.5


def measure(inputs: RankingInputs, lines: pl.DataFrame) -> pl.DataFrame | None:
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

    rows = []
    for path, symbol in lines.select("path", "symbol").unique().iter_rows():
        function, file = words(symbol.rpartition(".")[2]), words(PurePosixPath(path).stem)
        by_name = sum(_share(function, test) for test, _ in tests) / len(tests)
        by_file = sum(_share(file, test) for _, test in tests) / len(tests)
        what = "it" if by_name > _WORTH_SAYING else "its file" if by_file > _WORTH_SAYING else None
        rows.append(
            (
                path,
                symbol,
                (by_name + by_file) / 2,
                what and f"the failing test is named after {what}",
            )
        )
    schema = {"path": pl.String, "symbol": pl.String, "value": pl.Float64, "reason": pl.String}
    return lines.join(pl.DataFrame(rows, schema=schema, orient="row"), on=["path", "symbol"])


def _share(part: frozenset[str], whole: frozenset[str]) -> float:
    return len(part & whole) / len(part) if part else 0
