"""Derives the plan of a case."""

from collections.abc import Iterator

from faultlens.cases.context import Context
from faultlens.cases.models import Case, Failure
from faultlens.cases.replay import Replay
from faultlens.execution.plans.files import redacted
from faultlens.execution.plans.judgement import is_the_error
from faultlens.execution.plans.models import Expect, ExpectedError, Plan, Repeated, Request, Tests
from faultlens.localize.incidents.slowdowns import SLOW
from faultlens.localize.triage.failed_requests import SYMPTOM
from faultlens.localize.triage.origins import ANSWER
from faultlens.localize.triage.request_capture import Capture, capture

# The type of the failure of a plan that expects no error.
PLANNED = "Failed plan"
_NO_START = (
    "no command is known that starts the service. Set `start` under [replay] in faultlens.toml, "
    "or give --plan; a Procfile's `web` line and package.json's `start` script are found too"
)


def plan_of(ctx: Context, case: Case) -> tuple[Plan, list[str]]:
    """The plan, and what it still lacks in order to run."""
    subject, lacks = case.subject, list[str]()
    if case.replay or (case.failures and not case.tests):
        replay, lacks = (case.replay, []) if case.replay else derive(ctx, case)
        case = case.model_copy(update={"replay": replay})
        plan = ctx.service_plan(subject)
        plan = plan.ending_in(replay.action, replay.expect, replay.before) if replay else plan
    else:
        polluters = case.reproduction.polluters if case.reproduction else []
        tests = [*polluters, *([target.test for target in case.targets] or case.tests)]
        expect = Expect(error=error_of(case.failures[0]) if case.failures else None)
        given = subject.plan or Plan(faultlens_plan=1)
        plan = given.ending_in(Tests(tests=tests, command=subject.command), expect)
    found = case.reproduction.variables if case.reproduction else {}
    variables = {k: v for k, v in (ctx.variables(case) | found).items() if v is not None}
    folder = None if subject.folder == "." else subject.folder
    return plan.model_copy(update={"variables": variables, "folder": folder}), lacks


def derive(ctx: Context, case: Case) -> tuple[Replay | None, list[str]]:
    """What to send and to expect for an error from production, and why that cannot be done yet."""
    failure, plan = case.failures[0], ctx.service_plan(case.subject)
    captures = list(_captures(ctx, case))
    found = next((c for c in captures if not c.lack), None)
    found = found or next((c for c in captures if c.request), captures[0])
    if (action := plan.action) and not isinstance(action, Tests) and _is_about(plan, failure):
        # An edit may add to what is expected, but another error is never the reported one.
        error = plan.expect.error or (error_of(failure) if failure.signature.type else None)
        expect, redactor = plan.expect.model_copy(update={"error": error}), ctx.store.redactor
        kept = Replay(
            action=redacted(action, redactor), expect=redacted(expect, redactor), is_given=True
        )
        return kept, []

    lacks = [lack for lack in (found.lack, not plan.service and _NO_START) if lack]
    if not found.request:
        return None, lacks
    expect = _expected(failure, found.symptoms)
    if not str(expect):
        lacks.append("the error has no type, message or status by which to know it again")
    return Replay(action=found.request, expect=expect, flags=found.flags, host=found.host), lacks


def _captures(ctx: Context, case: Case) -> Iterator[Capture]:
    """Of the times that the error was reported, up to the first whose request is whole."""
    warehouse, failure = ctx.store.warehouse, case.failures[0]
    if failure.record_id:
        origins = warehouse.rows(
            "request_events", record_id=failure.record_id, trace_id=None, request_id=None
        )
    else:
        origins = warehouse.rows(
            "error_requests",
            run_id=case.run_id,
            signature=failure.signature.id,
            trace_id=failure.trace_id,
        )
    if not origins:
        yield Capture(lack="the evidence has no request for this error")
    for origin in origins:
        yield (found := capture(warehouse, origin))
        if not found.lack:
            return


def _is_about(plan: Plan, failure: Failure) -> bool:
    raised = failure.stack.exceptions[0]
    if failure.answer:
        return bool(plan.expect.answer)
    if failure.slowdown:
        return bool(plan.expect.repeated or plan.expect.slower_than_ms)
    if raised.type == SYMPTOM and isinstance(plan.action, Request):
        return (raised.message or "").startswith(f"{plan.action.request.partition('?')[0]} ")
    return not plan.expect.error or is_the_error(failure.stack, plan.expect.error)


def _expected(failure: Failure, symptoms: Expect) -> Expect:
    raised = failure.stack.exceptions[0]
    if (slow := failure.slowdown) and slow.has_multiplied:
        times = (slow.before_count + slow.after_count + 1) // 2
        return Expect(repeated=Repeated(span=slow.span, statement=slow.statement, times=times))
    if slow:
        return Expect(slower_than_ms=round((slow.before_ms + slow.after_ms) / 2, 1))
    if failure.answer:
        return Expect(answer=failure.answer)
    if raised.type == SYMPTOM:
        return symptoms
    if not raised.type and not raised.frames:
        return Expect(status=symptoms.status, log=_first_line(failure) or None)
    return Expect(error=error_of(failure), status=symptoms.status)


def error_of(failure: Failure) -> ExpectedError | None:
    signature = failure.signature
    if signature.type in (SYMPTOM, SLOW, ANSWER, PLANNED) or not (
        signature.type or signature.message
    ):
        return None
    return ExpectedError(
        type=signature.type or None,
        message=signature.message and _first_line(failure),
        path=signature.path,
        function=signature.function,
        statement=signature.statement,
    )


def _first_line(failure: Failure) -> str:
    return failure.stack.exceptions[0].summary.replace("\0", "")
