"""Lines that failing tests run and passing tests do not."""

import polars as pl

from faultlens.core.settings import Formula
from faultlens.localize.ranking.inputs import RankingInputs

# A constant is one step further from the failure than the line that reads it.
_INDIRECT = 0.9


def formula(
    name: Formula, failed: pl.Expr, passed: pl.Expr, failing: float, passing: int
) -> pl.Expr:
    """`failed` of the `failing` tests ran the line, and `passed` of the `passing` ones."""
    match name:
        case "ochiai":
            return failed / (failing * (failed + passed)).sqrt()
        case "tarantula":
            return failed / failing / (failed / failing + passed / max(passing, 1))
        case "dstar":
            # A half in place of a zero keeps the order, and the score finite.
            return failed**2 / (passed + failing - failed).clip(lower_bound=0.5)


def measure(inputs: RankingInputs, lines: pl.DataFrame) -> pl.DataFrame | None:
    if not lines["failed"].sum():
        return None
    failing, passing = len(inputs.trust), inputs.spectra.passing
    total = sum(inputs.trust.values())
    raw = formula(
        inputs.settings.ranking.formula, pl.col("weight"), pl.col("passed"), total, passing
    )
    raw = raw.fill_nan(0) * pl.when(pl.col("used_at").is_null()).then(1).otherwise(_INDIRECT)
    tests = "test" if failing == 1 else "tests"
    counts = pl.format(
        f"run by {{}} of {failing} failing {tests} and {{}} of {passing} passing",
        "failed",
        "passed",
    )
    reason = pl.coalesce(pl.format("read at {}, which is {}", "used_at", counts), counts)
    return lines.with_columns(
        value=raw / raw.max() * (total / failing),
        reason=pl.when(pl.col("failed") > 0).then(reason),
    )
