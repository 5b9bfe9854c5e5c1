"""What patches and gates mean where the failing test is the replay of a request."""

from faultlens.cases.context import Context
from faultlens.cases.models import Case
from faultlens.cases.repair import Repair
from faultlens.cases.verification import Gate, Verification
from faultlens.execution.plans.models import Request
from faultlens.execution.plans.replay_runner import runner_of
from faultlens.repair.patch.removals import removes_route
from faultlens.repair.patch.revert import CAVEAT
from faultlens.reproduce.replay.reproducing import NO_TESTS, has_tests

_REVERT = "This is a revert, not a fix of intent. What the change was meant to do may be lost."


def for_a_request(repair: Repair) -> Repair:
    """A test can be outdated by a deliberate change. A server error cannot."""
    candidates = [
        patch.model_copy(update={"caveat": _REVERT}) if patch.caveat == CAVEAT else patch
        for patch in repair.candidates
    ]
    return repair.model_copy(update={"candidates": candidates})


def in_plain_words(
    ctx: Context, case: Case, verification: Verification, diff: bytes
) -> Verification:
    """Adds what the gates cannot know: the answer with the patch, and that there is no suite."""
    passed = {gate.name for gate in verification.gates if gate.status == "passed"}
    if not case.replay or "passes_after" not in passed:
        return verification
    executor = ctx.executor_for(case)
    patched = executor.clone.with_patch(executor.head, diff)
    answer = runner_of(executor).judged[patched.tree]
    action = case.replay.action
    line = action.request if isinstance(action, Request) else None
    change = executor.clone.readable_diff(executor.head, patched)
    if line and removes_route(change, line, answer.status):
        return _as_no_fix(verification, answer.ending)
    gates = []
    for gate in verification.gates:
        detail = gate.detail
        if gate.name == "passes_after":
            detail += f" ({answer.ending})"
        # Another package's tests may have run, each under a command of its own.
        is_alone = gate.name == "full_suite" and gate.name in passed and "; under " not in detail
        if is_alone and not has_tests(executor):
            detail = f"only the replay ran: {NO_TESTS}"
        gates.append(gate.model_copy(update={"detail": detail}))
    return verification.model_copy(update={"gates": gates})


def _as_no_fix(verification: Verification, ending: str) -> Verification:
    at = [gate.name for gate in verification.gates].index("passes_after")
    detail = f"the error is gone only because the request is no longer served ({ending})"
    gates = [
        *verification.gates[:at],
        Gate(name="passes_after", status="failed", detail=detail),
        *(
            Gate(name=gate.name, status="not_run", detail=Gate.NOT_REACHED)
            for gate in verification.gates[at + 1 :]
        ),
    ]
    return Verification(passed=False, outcome="rejected", gates=gates)
