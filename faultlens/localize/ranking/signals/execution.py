"""Signals from running the tests: spectra, execution traces and trial edits."""

import polars as pl

from faultlens.core.settings import Formula
from faultlens.localize.ranking.signals.base import Cases, joined, table, with_reason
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
    name: Formula,
    failed: pl.Expr,
    passed: pl.Expr,
    failing: pl.Expr | float,
    passing: pl.Expr | int,
) -> pl.Expr:
    """The suspiciousness of a line run by `failed` of `failing` and `passed` of `passing` tests."""
    match name:
        case "ochiai":
            return failed / (failing * (failed + passed)).sqrt()
        case "tarantula":
            return failed / failing / (failed / failing + passed / pl.max_horizontal(passing, 1))
        case "dstar":
            # A half in place of a zero keeps the order, and the score finite.
            return failed**2 / (passed + failing - failed).clip(lower_bound=0.5)


def spectrum(cases: Cases, lines: pl.DataFrame) -> pl.DataFrame | None:
    """Spectrum-based fault localization (SBFL): lines that failing tests run, and few others."""
    totals = table(
        ([(len(it.trust), sum(it.trust.values()), it.spectrum.passing)] for it in cases),
        {"failing": pl.Int64, "total": pl.Float64, "passing": pl.Int64},
    )
    failing, total, passing = map(pl.col, ("failing", "total", "passing"))
    raw = formula(
        cases[0].settings.ranking.formula, pl.col("weight"), pl.col("passed"), total, passing
    )
    raw = raw.fill_nan(0) * pl.when(pl.col("used_at").is_null()).then(1).otherwise(_INDIRECT)
    tests = pl.when(failing == 1).then(pl.lit("test")).otherwise(pl.lit("tests"))
    counts = pl.format(
        "run by {} of {} failing {} and {} of {} passing",
        "failed",
        failing,
        tests,
        "passed",
        passing,
    )
    reason = pl.coalesce(pl.format("read at {}, which is {}", "used_at", counts), counts)
    return (
        lines.filter(pl.col("failed").sum().over("case") > 0)
        .join(totals, on="case")
        .with_columns(
            value=raw / raw.max().over("case") * (total / failing),
            reason=pl.when(pl.col("failed") > 0).then(reason),
        )
    )


def origin(cases: Cases, lines: pl.DataFrame) -> pl.DataFrame | None:
    """Lines that made the value which the failing statement found wrong."""
    reason = "run by the very statement of the test that failed"
    return _mean_over_traces(cases, lines, pl.col("bearing"), reason)


def set_up(cases: Cases, lines: pl.DataFrame) -> pl.DataFrame | None:
    """Lines that ran only as the test's file was imported, which no test's coverage shows."""
    reason = "run by the top-level statements of the failing test's file"
    return _mean_over_traces(cases, lines, pl.col("last_step") == 0, reason)


def raised(cases: Cases, lines: pl.DataFrame) -> pl.DataFrame | None:
    """Lines that an exception passed through, even a caught one, which is on no stack."""
    return _mean_over_traces(cases, lines, pl.col("raised"), "an exception passed through it")


def _mean_over_traces(
    cases: Cases, lines: pl.DataFrame, value: pl.Expr, reason: str
) -> pl.DataFrame | None:
    """The lines with the mean of `value` over the failing tests' execution traces."""
    found = [
        trace.lines.select(
            *LINE,
            case=pl.lit(case, pl.Int64),
            value=value.cast(pl.Float64),
            traces=len(inputs.execution_traces),
        )
        for case, inputs in enumerate(cases)
        for trace in inputs.execution_traces
    ]
    if not found:
        return None
    mean = pl.concat(found).group_by("case", *LINE).agg(pl.sum("value") / pl.first("traces"))
    return with_reason(joined(lines, mean, *LINE), reason)


def trials(cases: Cases, lines: pl.DataFrame) -> pl.DataFrame | None:
    """Lines at which the patch search found that a small edit helps."""
    searches = (it.case.repair.search if it.case.repair else None for it in cases)
    rows = (
        [
            (tried.path, tried.line, *achieved[0])
            for tried in (search.lines if search else ())
            if (achieved := [worth for count, *worth in _TRIAL_VALUES if getattr(tried, count)])
        ]
        for search in searches
    )
    return joined(lines, table(rows, LINE | {"value": pl.Float64, "reason": pl.String}), *LINE)
