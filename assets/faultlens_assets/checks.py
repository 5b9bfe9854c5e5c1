"""Asset checks: signs that a result is weaker than it looks."""

from collections.abc import Iterator

import dagster as dg

from faultlens_assets.cases import case_of, report, suspects
from faultlens_assets.evidence import debug_facts
from faultlens_assets.resources import ContextParam

_WARN = dg.AssetCheckSeverity.WARN
_ENOUGH = 0.8


@dg.multi_asset_check(
    specs=[
        dg.AssetCheckSpec(
            "files_read_whole",
            asset=debug_facts,
            description="No part of the latest run's files was unreadable.",
        ),
        dg.AssetCheckSpec(
            "paths_match_the_commit",
            asset=debug_facts,
            description="Its coverage names files of the tested commit.",
        ),
        dg.AssetCheckSpec(
            "coverage_joins_tests",
            asset=debug_facts,
            description="Its coverage, if it has any, is per test.",
        ),
    ]
)
def latest_run(ctx: ContextParam) -> Iterator[dg.AssetCheckResult]:
    warehouse = ctx.store.warehouse
    run = next(iter(warehouse.rows("latest_run")), {"run_id": ""})
    [health] = warehouse.rows("run_health", **run)
    for name, passed in (
        ("files_read_whole", not health["problems"]),
        ("paths_match_the_commit", health["matched_paths"] > 0 or not health["unmatched_paths"]),
        (
            "coverage_joins_tests",
            health["joined_share"] is None or health["joined_share"] >= _ENOUGH,
        ),
    ):
        yield dg.AssetCheckResult(
            check_name=name, passed=passed, severity=_WARN, metadata=run | health
        )


@dg.asset_check(asset=suspects)
def evidence_points_somewhere(
    context: dg.AssetCheckExecutionContext, ctx: ContextParam
) -> dg.AssetCheckResult:
    """The evidence reaches at least one line of the project's own code."""
    ranking = case_of(context, ctx).ranking
    return dg.AssetCheckResult(passed=bool(ranking and ranking.suspects), severity=_WARN)


@dg.asset_check(asset=report)
def report_is_written(
    context: dg.AssetCheckExecutionContext, ctx: ContextParam
) -> dg.AssetCheckResult:
    """Every case ends in a report, whatever its verdict."""
    return dg.AssetCheckResult(passed=ctx.cases.report_path(case_of(context, ctx)).is_file())
