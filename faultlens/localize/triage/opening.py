"""Opens the cases of a run."""

from collections.abc import Collection

from faultlens.cases.context import Context
from faultlens.cases.models import Case, Failure, Subject
from faultlens.cases.reproduction import Reproduction
from faultlens.cases.results import Merged, Reopened
from faultlens.core.hashing import digest
from faultlens.execution.plans.models import Tests
from faultlens.ingest.traces.context import trace_context
from faultlens.localize.incidents.slowdowns import slowdowns
from faultlens.localize.ranking.spectra import Spectra
from faultlens.localize.triage.failed_requests import failed_requests
from faultlens.localize.triage.failures import failures_of
from faultlens.localize.triage.grouping import group
from faultlens.store.runs import run_rows


def open_cases(ctx: Context, subject: Subject, run_id: str) -> list[Case]:
    """For the command line: a user who asks again gets a fresh answer, as far as they ask.

    What was measured on the same failures before is kept until then, and beyond that for good.
    """
    warehouse, failures = ctx.store.warehouse, failures_to_open(ctx, subject, run_id)
    cases: list[Case] = []
    for old in (standing := ctx.cases.at(subject)):
        if not old.merged_into and (old.reproduction or old.attempts):
            again = {id(known): f for known in old.failures for f in failures if _is_same(known, f)}
            failures = [f for f in failures if not any(f is other for other in again.values())]
            cases += [_asked_again(ctx, old, subject, run_id, again)] if again else []
    asked_again = len(cases)
    # Two packages of a monorepo can fail alike.
    taken = {old.id for old in standing if old.subject.suite != subject.suite}
    taken |= {case.id for case in cases}
    has_telemetry = bool(warehouse.rows("has_telemetry"))
    for members in group(failures, Spectra.of_run(warehouse, run_id)) if failures else ():
        cases.append(new_case(ctx, subject, run_id, members, taken, has_telemetry))
        taken.add(cases[-1].id)
    ctx.cases.open(*cases[asked_again:])
    heirs = {failure.test: case.id for case in cases for failure in case.failures}
    for old in ctx.cases.listed(run_id) if standing else ():
        if old.id not in heirs.values() and old.tests and old.tests[0] in heirs:
            ctx.cases.record(old, Merged(merged_into=heirs[old.tests[0]]))
    return cases


def _is_same(known: Failure, failure: Failure) -> bool:
    """An error from production has no test, until its replay is given the name of one."""
    new, old = failure.signature, known.signature
    return failure.test in (known.test, None) and (new.matches(old) or new.id == old.id)


def _asked_again(
    ctx: Context, old: Case, subject: Subject, run_id: str, again: dict[int, Failure]
) -> Case:
    """`again` has the new failures, by the identity of the old ones that they repeat."""
    reruns = subject.until != "localize"
    failures = [
        again.get(id(known), known).model_copy(update={"test": known.test})
        for known in old.failures
        if id(known) in again or not reruns
    ]
    # With no rerun to come, the terms on which it was measured are the ones to verify a patch on.
    terms = subject if reruns else old.subject.model_copy(update={"until": subject.until})
    fresh = new_case(ctx, terms, run_id, list(again.values()), ())
    is_closed = terms.unattended and old.closed
    return ctx.cases.record(
        old,
        Reopened(
            subject=terms,
            run_id=run_id,
            failures=failures,
            trace=fresh.trace,
            is_stale=reruns or old.is_stale,
            closed=is_closed,
        ),
    )


def failures_to_open(ctx: Context, subject: Subject, run_id: str) -> list[Failure]:
    warehouse = ctx.store.warehouse
    if not warehouse.rows("run_outcomes", run_id=run_id):
        others = failed_requests(ctx.store, run_id) + _slow(ctx, subject, run_id)
        return failures_of(warehouse, run_id, or_handled=not others) + others
    failures = failures_of(warehouse, run_id)
    action = subject.plan.action if subject.plan else None
    named = [f for f in failures if isinstance(action, Tests) and f.test in action.tests]
    return named or failures


def _slow(ctx: Context, subject: Subject, run_id: str) -> list[Failure]:
    """In the period of the run's spans."""
    spans = run_rows(ctx.store, run_id, "spans")["spans"]
    times = [span["time_ns"] for span in spans if span["time_ns"]]
    if not times:
        return []
    # Whoever reads a case of the service may be allowed to see no other repository.
    traces = () if subject.unattended else {span["trace_id"] for span in spans}
    found = slowdowns(ctx.store.warehouse, subject.repo, min(times), max(times), traces)
    return [each.failure(ctx.repository(subject), subject.commit) for each in found]


def new_case(
    ctx: Context,
    subject: Subject,
    run_id: str,
    failures: list[Failure],
    taken: Collection[str],
    has_telemetry: bool = True,
) -> Case:
    lead = failures[0]
    case_id = digest(subject.repo, subject.commit, lead.signature.id)
    # Two causes can share a signature, as when one helper does the asserting for both.
    while case_id in taken:
        case_id = digest(case_id, lead.test)
    warehouse = ctx.store.warehouse
    # Whoever reads a case of the service may be allowed to see no other repository.
    trace, only = None, subject.repo if subject.unattended else None
    if lead.trace_id:
        trace = trace_context(warehouse, trace_id=lead.trace_id, repo=only)
    elif lead.test and has_telemetry and warehouse.rows("has_telemetry"):
        trace = trace_context(warehouse, run_id=run_id, test_name=lead.test, repo=only)
    return Case(id=case_id, subject=subject, run_id=run_id, failures=failures, trace=trace)


def open_unrunnable(ctx: Context, subject: Subject, run_id: str, why: Reproduction) -> Case:
    """That the tests cannot be run is a result too, and must never look like a green suite."""
    case = Case(
        id=digest(subject.repo, subject.commit, "cannot run", *{subject.suite} - {"."}),
        subject=subject,
        run_id=run_id,
        failures=[],
        reproduction=why,
    )
    ctx.cases.open(case)
    return case
