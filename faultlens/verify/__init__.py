"""Puts a patch through the gates. What was not run never counts as passed."""

from faultlens.cases.model import Case
from faultlens.cases.verification import Gate, Outcome, Status, Verification
from faultlens.errors import CannotRunError
from faultlens.verify.gates import GATES
from faultlens.verify.objections import (
    AdvisedError,
    InapplicableError,
    RejectedError,
    UndecidedError,
)
from faultlens.verify.trial import Trial
from faultlens.verify.uninstalled import uninstalled
from faultlens.verify.untested import untested
from faultlens.workbench import Workbench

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


def verify(workbench: Workbench, case: Case, diff: bytes, source: str = "user") -> Verification:
    """A patch from any source but "user" counts as generated, and is held to more."""
    trial, redact = Trial(workbench, case, diff, source), workbench.store.redactor.text
    outcome: Outcome | None = None
    status: Status
    for name in GATES:
        if outcome:
            trial.gates.append(Gate(name=name, status="not_run", detail=Gate.NOT_REACHED))
            continue
        workbench.progress.doing(f"Verifying: {name}")
        try:
            status, detail = "passed", _apply(name, trial)
        except tuple(_ENDINGS) as why:
            status, outcome = next(e for kind, e in _ENDINGS.items() if isinstance(why, kind))
            detail = str(why)
        advisory = status != "passed" and not outcome
        trial.gates.append(Gate(name=name, status=status, detail=redact(detail), advisory=advisory))
    return Verification(
        passed=not outcome,
        outcome=outcome or "verified",
        gates=trial.gates,
        mended=trial.mended,
        risk=trial.risk,
        untested=list(map(redact, untested(trial))) if trial.risk else [],
    )


def _apply(gate: str, trial: Trial) -> str:
    try:
        return GATES[gate](trial)
    except RejectedError as why:
        if gate in _RUN_THE_PATCH and (lack := uninstalled(trial, str(why))):
            raise CannotRunError(lack) from None
        raise
