"""Evidence assets. They are unpartitioned, and incremental through the store's ledger."""

import uuid
from itertools import chain
from pathlib import Path

import dagster as dg
from pydantic import Field

from faultlens.cases.model import Subject
from faultlens.correlate.services import record_services
from faultlens.errors import CannotRunError
from faultlens.history.log import HistoryReceipt, ingest_history
from faultlens.inbox import Inbox
from faultlens.ingest.intake import Delivery, Receipt, ingest
from faultlens.problems import report_problem
from faultlens.reproduce.collect import Collected, collect
from faultlens_assets import metadata
from faultlens_assets.repositories import for_each_repository
from faultlens_assets.resources import WorkbenchParam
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
def evidence_batches(config: Files, workbench: WorkbenchParam) -> dg.Output[Receipt]:
    """One redacted Parquet batch per file and run."""
    if config.inbox_key:
        inbox, key = Inbox(workbench), config.inbox_key
        if (receipt := inbox.read(key)).problems:
            text = f"Not all of a run in the inbox could be read: {receipt.problems[0]}"
            report_problem(workbench.store, f"inbox {key}", inbox.repository_of(key), text)
    else:
        source = workbench.registry.named(config.repo) if config.repo else None
        paths = [Path(workbench.reveal(path)) for path in config.paths]
        delivery = Delivery(paths, source, config.commit, config.run_id, config.origin)
        receipt = ingest(workbench.store, delivery)
    return dg.Output(receipt, metadata=metadata.of_receipt(receipt))


@dg.asset(group_name=GROUP, deps=[repository], kinds={"pytest"})
@redacting_errors
def test_run(config: Tested, workbench: WorkbenchParam) -> dg.Output[Collected]:
    """One batch per run of the project's own suite in the sandbox, with the lines of each test."""
    commit = workbench.registry.named(config.repo).resolve(config.commit)
    subject = Subject(
        repo=config.repo,
        commit=commit,
        folder=config.folder,
        unattended=config.unattended,
        command=workbench.command(config.repo),
    )
    workbench.progress.doing("Running the tests")
    try:
        collected = collect(workbench.store, workbench.bench(subject, {}))
    except CannotRunError as error:
        collected = Collected(
            uuid.uuid4().hex[:16], {}, trouble=workbench.store.redactor.text(str(error))
        )
    return dg.Output(collected, metadata={**collected.outcomes, "run_id": collected.run_id})


@dg.asset(group_name=GROUP, deps=[repository], kinds={"git"})
@redacting_errors
def git_history(config: Revision, workbench: WorkbenchParam) -> dg.Output[list[HistoryReceipt]]:
    """One row per commit, changed file and hunk. Only commits that the store lacks are read."""
    workbench.progress.doing("Reading the history")

    def load(name: str) -> list[HistoryReceipt]:
        if config.registered:
            workbench.registry.fetch(name)
        source, depth = workbench.registry.named(name), workbench.settings.history.depth
        commit = source.find(config.commit)
        return [ingest_history(workbench.store, source, commit, depth)] if commit else []

    if config.registered:
        receipts = list(chain(*for_each_repository(workbench, "refresh the history", load)))
    else:
        receipts = load(config.repo) if config.repo else []
    return dg.Output(receipts, metadata={"new commits": sum(r.commits for r in receipts)})


@dg.asset(
    group_name=GROUP,
    deps=[evidence_batches, "forge_batches", test_run, git_history],
    kinds={"duckdb"},
)
@redacting_errors
def debug_facts(workbench: WorkbenchParam) -> dg.MaterializeResult[None]:
    """One row per observed event at a place: a test, line, frame, error, span, log or change."""
    record_services(workbench.store, workbench.settings.services)
    workbench.store.warehouse.refresh()
    return dg.MaterializeResult(metadata=metadata.of_warehouse(workbench.store.warehouse))
