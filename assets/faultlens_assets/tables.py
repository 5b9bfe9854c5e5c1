"""The warehouse's tables of evidence, one asset for each source, and the fact table over them."""

from collections.abc import Iterator
from dataclasses import dataclass

import dagster as dg

from faultlens.ingest.traces.services import record_services
from faultlens.store.view_sizes import view_sizes
from faultlens.store.warehouse import Warehouse
from faultlens_assets import metadata
from faultlens_assets.arrivals import Arrivals
from faultlens_assets.batches import evidence_batches, forge_batches, git_history, test_run
from faultlens_assets.checks import EVIDENCE_CHECKS, check_evidence
from faultlens_assets.earlier import RECORDED
from faultlens_assets.resources import AssetContext, ContextParam
from faultlens_assets.step_errors import redacting_errors

GROUP = "warehouse"

Results = Iterator[dg.MaterializeResult[None]]


@dataclass(frozen=True)
class _Table:
    view: str
    grain: str
    batches: tuple[dg.AssetsDefinition, ...] = (evidence_batches, forge_batches)


_OF_TESTS = (evidence_batches, forge_batches, test_run)
_TABLES = {
    "test_results": _Table("test_results", "test in a run, attempts merged", _OF_TESTS),
    "coverage": _Table("covered_lines", "line that a test or a run hit", _OF_TESTS),
    "errors": _Table("errors", "error, with its exceptions and frames beside it", _OF_TESTS),
    "spans": _Table("spans", "span"),
    "logs": _Table("logs", "log record"),
    "metric_points": _Table("metric_points", "data point of a metric"),
    "static_alerts": _Table("static_alerts", "alert of a static analysis tool"),
    "review_comments": _Table("review_comments", "comment on a pull request"),
    "builds": _Table("builds", "workflow run or pipeline of a forge", (forge_batches,)),
    "commits": _Table("commits", "commit, with its files and hunks beside it", (git_history,)),
}


@dg.multi_asset(
    specs=[
        dg.AssetSpec(
            name,
            deps=table.batches,
            description=f"One row per {table.grain}.",
            group_name=GROUP,
            kinds={"duckdb"},
            skippable=True,
        )
        for name, table in _TABLES.items()
    ],
    can_subset=True,
)
@redacting_errors
def evidence_tables(context: AssetContext, ctx: ContextParam) -> Results:
    """One step, because a batch is loaded into all of its tables in one transaction."""
    if not RECORDED.get():
        record_services(ctx.store, ctx.settings.services)
    views = _described(ctx.store.warehouse, [table.view for table in _TABLES.values()])
    for name, table in _TABLES.items():
        if dg.AssetKey(name) in context.selected_asset_keys:
            yield dg.MaterializeResult(asset_key=name, metadata=views[table.view])


@dg.asset(
    group_name=GROUP,
    deps=["test_results", "coverage", "errors", "spans", "logs", "commits"],
    kinds={"duckdb"},
    check_specs=EVIDENCE_CHECKS,
)
@redacting_errors
def debug_facts(context: AssetContext, ctx: ContextParam) -> Results:
    """One row per observed event at a place, joined to its test, request and trace."""
    warehouse, arrivals = ctx.store.warehouse, Arrivals(context.instance, ctx.store, "debug_facts")
    yield dg.MaterializeResult(
        metadata=_described(warehouse, ["debug_facts"])["debug_facts"] | arrivals.metadata,
        check_results=check_evidence(warehouse, arrivals.batches),
    )


def _described(warehouse: Warehouse, views: list[str]) -> dict[str, metadata.Metadata]:
    sizes, schemas = view_sizes(warehouse), metadata.schemas(warehouse, views)
    return {view: {metadata.ROW_COUNT: sizes[view], **schemas[view]} for view in views}
