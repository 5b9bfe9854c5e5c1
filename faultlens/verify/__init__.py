"""Puts a patch through the gates. What was not run never counts as passed."""

from faultlens.cases.model import Case
from faultlens.cases.verification import Gate, Outcome, Status, Verification
from faultlens.errors import CannotRunError
from faultlens.verify.gates import GATES
from faultlens.verify.trial import RejectedError, Trial, UndecidedError
from faultlens.workbench import Workbench


def verify(workbench: Workbench, case: Case, diff: bytes, source: str = "user") -> Verification:
    trial = Trial(workbench, case, diff)
    gates: list[Gate] = []
    outcome: Outcome = "verified"
    status: Status
    for name, check in GATES.items():
        if outcome != "verified":
            gates.append(Gate(name=name, status="not_run", detail="an earlier gate did not pass"))
            continue
        workbench.progress.doing(f"Verifying: {name}")
        try:
            status, detail = "passed", check(trial)
        except RejectedError as why:
            outcome, status, detail = "rejected", "failed", str(why)
        except UndecidedError as why:
            outcome, status, detail = "undecided", "failed", str(why)
        except CannotRunError as why:
            outcome, status, detail = "undecided", "not_run", str(why)
        gates.append(Gate(name=name, status=status, detail=workbench.store.redactor.text(detail)))
    return Verification(
        passed=outcome == "verified", outcome=outcome, gates=gates, mended=trial.mended
    )
