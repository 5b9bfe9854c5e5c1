"""Evidence assets. They are unpartitioned, and incremental through the store's ledger."""

import uuid
from itertools import chain
from pathlib import Path

import dagster as dg
from pydantic import Field

from faultlens.cases.models import Subject
from faultlens.core.errors import CannotRunError
from faultlens.ingest.git_history.log import HistoryReceipt, ingest_history
from faultlens.ingest.intake import Delivery, Receipt, ingest
from faultlens.ingest.traces.services import record_services
from faultlens.reproduce.collect import Collected, collect
from faultlens.service.intake.inbox import Inbox
from faultlens.store.problems import report_problem
from faultlens_assets import metadata
from faultlens_assets.repositories import for_each_repository
from faultlens_assets.resources import ContextParam
from faultlens_assets.step_errors import redacting_errors

GROUP = "evidence"

ci_files = dg.AssetSpec(
    "ci_files",
    group_name="sources",
    description="Test reports, coverage, telemetry and logs, from the inbox or `faultlens ingest`.",
)
repository = dg.AssetSpec(
    "repository", group_name="sources", kinds={"git"}, description="The project. It is only read."
)


class Files(dg.Config):
    """Either a run waiting in the inbox, or paths."""

    inbox_key: str | None = None
    paths: list[str] = Field(default=[])
    repo: str | None = None
    commit: str | None = None
    run_id: str | None = None
    origin: str = "ingest"


class Tested(dg.Config):
    repo: str
    commit: str = "HEAD"
    folder: str = "."
    unattended: bool = True


class Revision(dg.Config):
    repo: str | None = None
    commit: str = "HEAD"
    # In place of one repository: fetch and load all that are registered.
    registered: bool = False


@dg.asset(group_name=GROUP, deps=[ci_files], kinds={"parquet"})
@redacting_errors
def evidence_batches(config: Files, ctx: ContextParam) -> dg.Output[Receipt]:
    """One redacted Parquet batch per file and run."""
    if config.inbox_key:
        inbox, key = Inbox(ctx), config.inbox_key
        if (receipt := inbox.read(key)).problems:
            text = f"Not all of a run in the inbox could be read: {receipt.problems[0]}"
            report_problem(ctx.store, f"inbox {key}", inbox.repository_of(key), text)
    else:
        source = ctx.registry.named(config.repo) if config.repo else None
        paths = [Path(ctx.reveal(path)) for path in config.paths]
        delivery = Delivery(paths, source, config.commit, config.run_id, config.origin)
        receipt = ingest(ctx.store, delivery)
    return dg.Output(receipt, metadata=metadata.of_receipt(receipt))


@dg.asset(group_name=GROUP, deps=[repository], kinds={"pytest"})
@redacting_errors
def test_run(config: Tested, ctx: ContextParam) -> dg.Output[Collected]:
    """One batch per run of the project's own suite in the sandbox, with the lines of each test."""
    commit = ctx.registry.named(config.repo).resolve(config.commit)
    subject = Subject(
        repo=config.repo,
        commit=commit,
        folder=config.folder,
        unattended=config.unattended,
        command=ctx.command(config.repo),
    )
    ctx.progress.doing("Running the tests")
    try:
        collected = collect(ctx.store, ctx.executor(subject, {}))
    except CannotRunError as error:
        collected = Collected(uuid.uuid4().hex[:16], {}, error=ctx.store.redactor.text(str(error)))
    return dg.Output(collected, metadata={**collected.outcomes, "run_id": collected.run_id})


@dg.asset(group_name=GROUP, deps=[repository], kinds={"git"})
@redacting_errors
def git_history(config: Revision, ctx: ContextParam) -> dg.Output[list[HistoryReceipt]]:
    """One row per commit, changed file and hunk. Only commits that the store lacks are read."""
    ctx.progress.doing("Reading the history")

    def load(name: str) -> list[HistoryReceipt]:
        if config.registered:
            ctx.registry.fetch(name)
        source, depth = ctx.registry.named(name), ctx.settings.history.depth
        commit = source.find(config.commit)
        return [ingest_history(ctx.store, source, commit, depth)] if commit else []

    if config.registered:
        receipts = list(chain(*for_each_repository(ctx, "refresh the history", load)))
    else:
        receipts = load(config.repo) if config.repo else []
    return dg.Output(receipts, metadata={"new commits": sum(r.commits for r in receipts)})


@dg.asset(
    group_name=GROUP,
    deps=[evidence_batches, "forge_batches", test_run, git_history],
    kinds={"duckdb"},
)
@redacting_errors
def debug_facts(ctx: ContextParam) -> dg.MaterializeResult[None]:
    """One row per observed event at a place: a test, line, frame, error, span, log or change."""
    record_services(ctx.store, ctx.settings.services)
    ctx.store.warehouse.refresh()
    return dg.MaterializeResult(metadata=metadata.of_warehouse(ctx.store.warehouse))
