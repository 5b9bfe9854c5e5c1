"""Applies the current redaction rules to every folder of the store but Dagster's."""

from faultlens.cases.context import Context
from faultlens.cases.report.pages import write_report
from faultlens.core import scratch
from faultlens.localize.index.building import clear_index
from faultlens.service.intake.inbox import Inbox
from faultlens.service.intake.refused import redact_again
from faultlens.service.retention.snapshots import scrub_snapshots
from faultlens.store.locks import locked
from faultlens.store.scrub import Scrubbed, scrub


def scrub_all(ctx: Context) -> tuple[Scrubbed, list[str]]:
    """Returns what became of the batches, and warnings."""
    store, home = ctx.store, ctx.store.home
    warnings = _scrub_inbox(ctx) if home.inbox.exists() else []
    clear_index(home)
    # Each bug there has a store of its own. The results stay in this one.
    scratch.remove(home.evaluations)
    # An installer may have left a registry's token in what it made.
    for folder in list(home.environments.glob("*")):
        with locked(home.locks, f"environment-{folder.name}"):
            scratch.remove(folder)
    result = scrub(store)
    cases = ctx.cases.find("")
    reported = [case for case in cases if ctx.cases.report_path(case).exists()]
    ids = {case.id for case in reported}
    for file in list(home.reports.glob("*")):
        if file.name.partition(".")[0] not in ids:
            scratch.remove(file)
    for case in reported:
        write_report(ctx, case)
    snapshots = {(c.subject.repo, c.subject.commit) for c in cases if c.subject.uncommitted}
    warnings += scrub_snapshots(home, snapshots)
    return result, list(map(store.redactor.text, warnings))


def _scrub_inbox(ctx: Context) -> list[str]:
    """What waits there is not redacted until it is read."""
    inbox = Inbox(ctx)
    warnings = [problem for key in inbox.take() for problem in inbox.read(key).problems]
    redact_again(inbox.refused, ctx.store.redactor)
    files = (file for file in ctx.store.home.inbox.rglob("*") if file.is_file())
    return warnings + [
        f"{file} is still being delivered, and is not redacted"
        for file in files
        if not file.is_relative_to(inbox.refused)
    ]
