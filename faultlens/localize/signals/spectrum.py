"""Lines that failing tests run and passing tests do not."""

import polars as pl

from faultlens.localize.scene import Scene
from faultlens.settings import Formula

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


def measure(scene: Scene, lines: pl.DataFrame) -> pl.DataFrame | None:
    if not lines["failed"].sum():
        return None
    failing, passing = len(scene.trust), scene.spectra.passing
    total = sum(scene.trust.values())
    raw = formula(
        scene.settings.ranking.formula, pl.col("weight"), pl.col("passed"), total, passing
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
