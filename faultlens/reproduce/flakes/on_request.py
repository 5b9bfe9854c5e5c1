"""Hunts one test with no evidence at hand, and opens a case if it is seen to fail."""

from faultlens.cases.context import Context
from faultlens.cases.models import Case, Failure, Subject
from faultlens.cases.reproduction import Reproduction
from faultlens.cases.results import Reopened, Reproduced
from faultlens.core.stacks.models import Raised, Stack
from faultlens.localize.triage.opening import failures_to_open, new_case
from faultlens.reproduce.collect import collect_failure
from faultlens.reproduce.rerun import reproduce


def hunt_test(ctx: Context, subject: Subject, test: str) -> Case | Reproduction:
    """With no failure there is no case, but only what the reruns showed."""
    test = ctx.store.redactor.text(test)
    unseen = Failure(test=test, path=test.partition("::")[0], stack=Stack([Raised(None, None)]))
    asked = Case(id="", subject=subject, run_id="", failures=[unseen])
    found = reproduce(ctx, asked)
    if found.outcome in ("not_reproduced", "inconclusive"):
        return found
    executor, target = (
        ctx.executor_for(asked.model_copy(update={"reproduction": found})),
        found.targets[0],
    )
    alike = (
        result
        for result in executor.failures_of(target.test)
        if result.signature and result.signature.matches(target.signature)
    )
    if not (failure := next(alike, None)):
        return found
    run_id = collect_failure(ctx.store, executor, failure)
    found = found.model_copy(
        update={"targets": [target.model_copy(update={"reported_as": target.test})]}
    )
    case = new_case(ctx, subject, run_id, failures_to_open(ctx, subject, run_id), ())
    if any(known.id == case.id for known in ctx.cases.at(subject)):
        again = Reopened(
            subject=subject, run_id=run_id, failures=case.failures, trace=None, is_stale=False
        )
        case = ctx.cases.record(case, again)
    else:
        ctx.cases.open(case)
    result = Reproduced(reproduction=found, failures=case.failures, replay=None, drafting=None)
    return ctx.cases.record(case, result)
