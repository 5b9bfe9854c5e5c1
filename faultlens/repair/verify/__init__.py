"""Puts a patch through the gates. What was not run never counts as passed."""

from collections.abc import Iterable

from faultlens.cases.context import Context
from faultlens.cases.models import Case
from faultlens.cases.verification import Gate, Outcome, Status, Verification
from faultlens.core.errors import CannotRunError
from faultlens.repair.verify.context import GateContext
from faultlens.repair.verify.errors import (
    AdvisedError,
    InapplicableError,
    RejectedError,
    UndecidedError,
)
from faultlens.repair.verify.gates import GATES
from faultlens.repair.verify.uninstalled import uninstalled
from faultlens.repair.verify.untested import untested

# What each way of not passing means for the gate, and for the patch. None leaves that open.
_ENDINGS: dict[type[Exception], tuple[Status, Outcome | None]] = {
    RejectedError: ("failed", "rejected"),
    UndecidedError: ("failed", "undecided"),
    CannotRunError: ("not_run", "undecided"),
    AdvisedError: ("failed", None),
    InapplicableError: ("not_run", None),
}
# These run the patched code, and so need what it depends on.
_RUN_THE_PATCH = ("builds", "checks", "passes_after", "full_suite")


def verify(
    ctx: Context,
    case: Case,
    diff: bytes,
    source: str = "user",
    *,
    tests_may_change: bool = False,
    gates: Iterable[str] = GATES,
) -> Verification:
    """A patch from any source but "user" counts as generated, and is held to more."""
    context = GateContext(ctx, case, diff, source, tests_may_change=tests_may_change)
    redact = ctx.store.redactor.text
    outcome: Outcome | None = None
    status: Status
    for name in gates:
        if outcome:
            context.gates.append(Gate(name=name, status="not_run", detail=Gate.NOT_REACHED))
            continue
        ctx.progress.doing(f"Verifying: {name}")
        try:
            status, detail = "passed", _apply(name, context)
        except tuple(_ENDINGS) as why:
            status, outcome = next(e for kind, e in _ENDINGS.items() if isinstance(why, kind))
            detail = str(why)
        advisory = status != "passed" and not outcome
        context.gates.append(
            Gate(name=name, status=status, detail=redact(detail), advisory=advisory)
        )
    return Verification(
        passed=not outcome,
        outcome=outcome or "verified",
        gates=context.gates,
        mended=context.fixed,
        risk=context.risk,
        differences=context.differences,
        untested=list(map(redact, untested(context))) if context.risk else [],
        test_changes=context.test_changes,
    )


def _apply(gate: str, context: GateContext) -> str:
    try:
        return GATES[gate](context)
    except RejectedError as why:
        if gate in _RUN_THE_PATCH and (lack := uninstalled(context, str(why))):
            raise CannotRunError(lack) from None
        raise
