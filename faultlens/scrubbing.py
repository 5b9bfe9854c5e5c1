"""Applies the current redaction rules to every folder of the store but Dagster's."""

from faultlens import scratch
from faultlens.inbox import Inbox
from faultlens.index.building import clear_index
from faultlens.refused import redact_again
from faultlens.report.pages import write_report
from faultlens.retention.snapshots import scrub_snapshots
from faultlens.store.locks import locked
from faultlens.store.scrub import Scrubbed, scrub
from faultlens.workbench import Workbench


def scrub_all(workbench: Workbench) -> tuple[Scrubbed, list[str]]:
    """Returns what became of the batches, and warnings."""
    store, home = workbench.store, workbench.store.home
    warnings = _scrub_inbox(workbench) if home.inbox.exists() else []
    clear_index(home)
    # Each bug there has a store of its own. The results stay in this one.
    scratch.remove(home.evaluations)
    # An installer may have left a registry's token in what it made.
    for folder in list(home.environments.glob("*")):
        with locked(home.locks, f"environment-{folder.name}"):
            scratch.remove(folder)
    result = scrub(store)
    cases = workbench.cases.find("")
    reported = [case for case in cases if workbench.cases.report_path(case).exists()]
    ids = {case.id for case in reported}
    for file in list(home.reports.glob("*")):
        if file.name.partition(".")[0] not in ids:
            scratch.remove(file)
    for case in reported:
        write_report(workbench, case)
    snapshots = {(c.subject.repo, c.subject.commit) for c in cases if c.subject.uncommitted}
    warnings += scrub_snapshots(home, snapshots)
    return result, list(map(store.redactor.text, warnings))


def _scrub_inbox(workbench: Workbench) -> list[str]:
    """What waits there is not redacted until it is read."""
    inbox = Inbox(workbench)
    warnings = [problem for key in inbox.take() for problem in inbox.read(key).problems]
    redact_again(inbox.refused, workbench.store.redactor)
    files = (file for file in workbench.store.home.inbox.rglob("*") if file.is_file())
    return warnings + [
        f"{file} is still being delivered, and is not redacted"
        for file in files
        if not file.is_relative_to(inbox.refused)
    ]
