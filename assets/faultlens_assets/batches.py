"""The assets that write evidence as redacted Parquet batches."""

from pathlib import Path

import dagster as dg
from pydantic import Field

from faultlens.cases.models import Subject
from faultlens.ingest.intake import Delivery, ingest
from faultlens.localize.history import load_history
from faultlens.reproduce.first_run import first_run
from faultlens.service.forges.fetching import FETCHES, fetch
from faultlens.service.intake.inbox import Inbox
from faultlens.store.problems import report_problem
from faultlens_assets import metadata
from faultlens_assets.arrivals import Arrivals
from faultlens_assets.earlier import once
from faultlens_assets.forge_tasks import run_tasks
from faultlens_assets.repositories import Revision, Revisions, for_each_revision
from faultlens_assets.resources import AssetContext, ContextParam
from faultlens_assets.sources import ci_files, repository
from faultlens_assets.step_errors import redacting_errors

GROUP = "batches"


class Delivered(dg.Config):
    """A run in the inbox, or paths. What comes by HTTP is a batch before it is answered."""

    inbox_key: str | None = None
    paths: list[str] = Field(default=[])
    repo: str | None = None
    commit: str | None = None
    run_id: str | None = None
    origin: str = "ingest"


class Tested(Revisions):
    folder: str = "."
    language: str | None = None
    unattended: bool = True


@dg.asset(group_name=GROUP, deps=[ci_files, repository], kinds={"parquet"})
@redacting_errors
def evidence_batches(
    context: AssetContext, config: Delivered, ctx: ContextParam
) -> dg.MaterializeResult[None]:
    """One batch per file and run, from the command line, the inbox, an upload or OTLP."""

    def load() -> list[str]:
        if config.inbox_key:
            inbox, key = Inbox(ctx), config.inbox_key
            if (receipt := inbox.read(key)).problems:
                text = f"Not all of a run in the inbox could be read: {receipt.problems[0]}"
                report_problem(ctx.store, f"inbox {key}", inbox.repository_of(key), text)
        elif paths := list(map(Path, config.paths)):
            source = ctx.registry.named(config.repo) if config.repo else None
            receipt = ingest(
                ctx.store, Delivery(paths, source, config.commit, config.run_id, config.origin)
            )
        else:
            return []
        return [*receipt.problems, *receipt.warnings]

    shown = metadata.table("problems and warnings", ({"text": text} for text in once(load)))
    arrivals = Arrivals(context.instance, ctx.store, "evidence_batches")
    context.log_event(arrivals.as_files())
    return dg.MaterializeResult(metadata=arrivals.metadata | shown)


@dg.asset(group_name=GROUP, deps=[ci_files, repository], kinds={"parquet"})
@redacting_errors
def forge_batches(context: AssetContext, ctx: ContextParam) -> dg.MaterializeResult[None]:
    """One batch per build, artifact, log and pull request from a forge or a watched place."""
    tasks = run_tasks(ctx, FETCHES, fetch)
    arrivals = Arrivals(context.instance, ctx.store, "forge_batches")
    context.log_event(arrivals.as_files())
    return dg.MaterializeResult(metadata=arrivals.metadata | tasks)


@dg.asset(group_name=GROUP, deps=[repository], kinds={"parquet", "pytest"})
@redacting_errors
def test_run(
    context: AssetContext, config: Tested, ctx: ContextParam
) -> dg.MaterializeResult[None]:
    """One batch per run of a project's own suite in the sandbox, with the lines that it traced."""

    def run(revision: Revision) -> str | None:
        subject = Subject(
            repo=revision.repo,
            commit=ctx.registry.named(revision.repo).resolve(revision.commit),
            folder=config.folder,
            language=config.language,
            unattended=config.unattended,
            command=ctx.command(revision.repo),
        )
        return first_run(ctx, subject).error

    said = once(lambda: list(filter(None, for_each_revision(ctx, config, "run the tests", run))))
    errors = metadata.table("errors", ({"error": error} for error in said))
    arrivals = Arrivals(context.instance, ctx.store, "test_run")
    return dg.MaterializeResult(metadata=arrivals.metadata | errors)


@dg.asset(group_name=GROUP, deps=[repository], kinds={"parquet", "git"})
@redacting_errors
def git_history(config: Revisions, ctx: ContextParam) -> dg.MaterializeResult[None]:
    """One batch of the commits that the store lacks, with their changed files and hunks."""

    def load(revision: Revision) -> str:
        if config.revisions is None:
            ctx.registry.fetch(revision.repo)
        return str(load_history(ctx, **dict(revision)).commits)

    counts = once(lambda: for_each_revision(ctx, config, "refresh the history", load))
    return dg.MaterializeResult(metadata={"new commits": sum(map(int, counts))})
