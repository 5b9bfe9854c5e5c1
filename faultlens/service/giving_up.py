"""Ends work that keeps failing, in a report that says so and as a problem on the front page."""

from faultlens.cases.context import Context
from faultlens.cases.models import Case, Subject
from faultlens.cases.report.pages import write_report
from faultlens.cases.reproduction import Reproduction
from faultlens.cases.results import GivenUp
from faultlens.core.hashing import digest
from faultlens.localize.triage.production import Alert, record_alert
from faultlens.localize.triage.service_triage import record_triage
from faultlens.store.problems import report_problem


def give_up(ctx: Context, case_id: str, why: str) -> None:
    """Closes the case with all that it has found so far."""
    case, note = ctx.cases.load(case_id), f"Faultlens gave up on this case: {why}"
    note, found = ctx.store.redactor.text(note), case.reproduction
    if case.closed and found and note in (found.reason, *found.notes):
        return
    if found:
        found = found.model_copy(update={"notes": [*found.notes, note]})
    reproduction = found or Reproduction(outcome="inconclusive", reason=note)
    _report(ctx, ctx.cases.record(case, GivenUp(reproduction=reproduction)), note)


def give_up_triage(ctx: Context, run_id: str, why: str) -> None:
    """The run waits no longer, unless more of it comes."""
    [evidence] = ctx.store.warehouse.rows("evidence_time", run_id=run_id)
    _close_run(ctx, run_id, why)
    record_triage(ctx, run_id, evidence["written_ns"])


def give_up_alert(ctx: Context, alert: Alert, why: str) -> None:
    """Recorded as answered, since otherwise it would be due again with every export."""
    case = _close_run(ctx, alert.run_id, why)
    record_alert(ctx, alert, case.subject, alert.signature or case.id, case.id)


def _close_run(ctx: Context, run_id: str, why: str) -> Case:
    """Opens one closed case for the run. It reads no repository, which may be what is broken."""
    [run] = ctx.store.warehouse.rows("run", run_id=run_id)
    note = f"Faultlens gave up on sorting the failures of run {run_id} into cases: {why}"
    case = Case(
        id=digest(run["repo"], run["commit_sha"], "triage"),
        subject=Subject(repo=run["repo"], commit=run["commit_sha"] or "", unattended=True),
        run_id=run_id,
        failures=[],
        reproduction=Reproduction(outcome="inconclusive", reason=note),
        closed=True,
    )
    ctx.cases.open(case)
    _report(ctx, ctx.cases.load(case.id), note)
    return case


def _report(ctx: Context, case: Case, note: str) -> None:
    try:
        write_report(ctx, case)
    # Writing the report may be the very thing that kept failing, and a sensor must go on.
    except Exception as error:
        note = f"{note} Its report could not be written: {error}"
    report_problem(ctx.store, f"case {case.id}", case.subject.repo, note, case.id)
