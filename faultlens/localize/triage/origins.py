"""Opens a case for the service whose answer makes its caller fail.

That service reports nothing, since by its own lights it has served the request.
"""

from faultlens.cases.context import Context
from faultlens.cases.models import Case, Failure
from faultlens.core.stacks.models import Raised, Stack
from faultlens.execution.plans.answer_fields import in_words
from faultlens.localize.incidents.span_tree import SpanTree
from faultlens.localize.triage.opening import new_case
from faultlens.localize.triage.service_triage import case_holding, prepared_subject
from faultlens.store.locks import locked

# No exception has a type with a space in it.
ANSWER = "Answer that a caller fails on"


def open_at_the_origin(ctx: Context, case: Case) -> Case | None:
    """None unless it is the service's case, and the origin's repository is registered."""
    inferred, origin = case.replay and case.replay.inferred, case.origin
    if not (inferred and inferred.deciding_fields and origin and case.subject.unattended):
        return None
    warehouse, trace_id = ctx.store.warehouse, case.failures[0].trace_id
    request = SpanTree(warehouse, trace_id or "", None).serving(inferred.deciding_call)
    runs = warehouse.rows("run", run_id=request["run_id"]) if request else []
    if not request or not runs or runs[0]["repo"] not in ctx.registry.all():
        return None
    message = f"{origin.span} answers so that {in_words(inferred.deciding_fields)}"
    failure = Failure(
        test=None,
        trace_id=trace_id,
        record_id=request["record_id"],
        stack=Stack([Raised(ANSWER, message)]),
        answer=inferred.deciding_fields,
    )
    subject = prepared_subject(ctx, request["run_id"])
    # A service of the same repository would be started by the caller's command.
    if subject.repo == case.subject.repo:
        return None
    with locked(ctx.store.home.locks, "triage"):
        standing = ctx.cases.at(subject)
        if not (opened := case_holding(standing, failure)):
            taken = {other.id for other in standing}
            ctx.cases.open(opened := new_case(ctx, subject, request["run_id"], [failure], taken))
    return opened
