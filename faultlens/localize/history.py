"""Brings the stored history of a repository, and its churn, up to a revision."""

from faultlens.cases.context import Context
from faultlens.ingest.git_history.log import HistoryReceipt, ingest_history


def load_history(ctx: Context, repo: str, commit: str, uncommitted: bool) -> HistoryReceipt:
    source, depth = ctx.repository_named(repo), ctx.settings.history.depth
    # A snapshot is no part of the history.
    last = source.find(commit + "^" * uncommitted)
    return ingest_history(ctx.store, source, last, depth) if last else HistoryReceipt()


def score_churn(ctx: Context, repo: str, commit: str) -> None:
    # Imported late: it brings Polars, which the tests need not wait for.
    from faultlens.localize.ranking.churn import store_churn

    if found := (source := ctx.repository_named(repo)).find(commit):
        store_churn(ctx.store, ctx.settings, source, found)
