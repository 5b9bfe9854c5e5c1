"""Signals from running the tests: spectra, execution traces and trial edits."""

import polars as pl

from faultlens.core.settings import Formula
from faultlens.localize.ranking.inputs import RankingInputs
from faultlens.localize.ranking.signals.base import with_reason
from faultlens.localize.ranking.spectra import LINE

# A constant is one step further from the failure than the line that reads it.
_INDIRECT = 0.9
# By the best that any edit of the line achieved. An edit that only hides a symptom breaks others.
_TRIAL_VALUES = (
    (
        "survived",
        1.0,
        "an edit here makes the failing tests pass, and was not seen to break another",
    ),
    ("mended_all", 0.5, "an edit here makes the failing tests pass"),
    ("mended_some", 0.2, "an edit here makes some of the failing tests pass"),
)


def formula(
    name: Formula, failed: pl.Expr, passed: pl.Expr, failing: float, passing: int
) -> pl.Expr:
    """The suspiciousness of a line run by `failed` of `failing` and `passed` of `passing` tests."""
    match name:
        case "ochiai":
            return failed / (failing * (failed + passed)).sqrt()
        case "tarantula":
            return failed / failing / (failed / failing + passed / max(passing, 1))
        case "dstar":
            # A half in place of a zero keeps the order, and the score finite.
            return failed**2 / (passed + failing - failed).clip(lower_bound=0.5)


def spectrum(inputs: RankingInputs, lines: pl.DataFrame) -> pl.DataFrame | None:
    """Spectrum-based fault localization (SBFL): lines that failing tests run, and few others."""
    if not lines["failed"].sum():
        return None
    failing, passing = len(inputs.trust), inputs.spectrum.passing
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


def origin(inputs: RankingInputs, lines: pl.DataFrame) -> pl.DataFrame | None:
    """Lines that made the value which the failing statement found wrong."""
    reason = "run by the very statement of the test that failed"
    return _mean_over_traces(inputs, lines, pl.col("bearing"), reason)


def set_up(inputs: RankingInputs, lines: pl.DataFrame) -> pl.DataFrame | None:
    """Lines that ran only as the test's file was imported, which no test's coverage shows."""
    reason = "run by the top-level statements of the failing test's file"
    return _mean_over_traces(inputs, lines, pl.col("last_step") == 0, reason)


def raised(inputs: RankingInputs, lines: pl.DataFrame) -> pl.DataFrame | None:
    """Lines that an exception passed through, even a caught one, which is on no stack."""
    return _mean_over_traces(inputs, lines, pl.col("raised"), "an exception passed through it")


def _mean_over_traces(
    inputs: RankingInputs, lines: pl.DataFrame, value: pl.Expr, reason: str
) -> pl.DataFrame | None:
    """The lines with the mean of `value` over the failing tests' execution traces."""
    found = [
        trace.lines.select(*LINE, value=value.cast(pl.Float64)) for trace in inputs.execution_traces
    ]
    if not found:
        return None
    mean = pl.concat(found).group_by(*LINE).agg(pl.sum("value") / len(found))
    return with_reason(lines.join(mean, on=list(LINE), how="left"), reason)


def trials(inputs: RankingInputs, lines: pl.DataFrame) -> pl.DataFrame | None:
    """Lines at which the patch search found that a small edit helps."""
    search = inputs.case.repair.search if inputs.case.repair else None
    rows = [
        (tried.path, tried.line, *achieved[0])
        for tried in (search.lines if search else ())
        if (achieved := [worth for count, *worth in _TRIAL_VALUES if getattr(tried, count)])
    ]
    if not rows:
        return None
    found = pl.DataFrame(rows, LINE | {"value": pl.Float64, "reason": pl.String}, orient="row")
    return lines.join(found, on=list(LINE), how="left")
