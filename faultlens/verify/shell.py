"""Whether what the gates saw in the sandbox holds in the user's shell too."""

from faultlens.cases.model import Reproduction
from faultlens.cases.withheld import Lack, listed, remedy
from faultlens.errors import CannotRunError
from faultlens.reproduce.dependencies import Dependencies
from faultlens.reproduce.ruling_out import checked
from faultlens.reproduce.sandbox_check import SandboxCheck
from faultlens.store.rows.tests import FAILING
from faultlens.verify.trial import Trial
from faultlens.wording import some


def require_users_failure(trial: Trial) -> None:
    """A case that was reproduced has been checked already."""
    case, found = trial.case, trial.case.reproduction
    if not found or found.outcome == "inconclusive":
        seen = Reproduction(outcome="reproduced", reason="it fails here", targets=trial.targets)
        found = checked(trial.workbench, case, seen)
        if found.outcome == "inconclusive":
            raise _undecided(trial, found.reason, found.withheld)


def require_fresh_build(trial: Trial) -> None:
    dependencies = Dependencies(trial.workbench, trial.case, _check(trial))
    if stale := dependencies.stale_output(trial.changed):
        raise CannotRunError(f"{stale}; build that in --test-command")


def require_same_in_shell(trial: Trial) -> None:
    """The patch gets a control run. A model's is given nothing that the operator did not grant."""
    if trial.case.replay or trial.is_a_models:
        return
    check, tests = _check(trial), [target.test for target in trial.targets]
    if check.grants and _may_read_any(trial, check):
        red = check.control.run(trial.patched, None).having(*FAILING)
        passing = trial.bench.run(trial.patched, None).having("passed")
        broken = [test for test in red if test in passing and test not in tests]
        before = check.control.run(trial.bench.head, None) if broken else None
        tests += (test for test in broken if before and before.passes([test]))
    if len(tests) > len(trial.targets):
        check = SandboxCheck(trial.case.subject, trial.bench, dict.fromkeys(tests, "test"))
    if lacks := check.cause(tests, trial.patched):
        why = f"with the patch, one of {some(tests)} comes out otherwise given {listed(lacks)}"
        raise _undecided(trial, why, lacks)


def _may_read_any(trial: Trial, check: SandboxCheck) -> bool:
    """Only then is a control run of the whole suite worth its time."""
    checkout = f"{trial.bench.workspace.files.checkout}/"
    names = [f"-e{grant.name}" for grant in check.grants if grant.kind == "variable"]
    if any(grant.name.startswith(checkout) for grant in check.grants):
        return True
    search = ("grep", "-IqwF", *names, trial.patched.tree)
    return bool(names) and trial.bench.clone.git.attempt(*search).returncode == 0


def _check(trial: Trial) -> SandboxCheck:
    return SandboxCheck(trial.case.subject, trial.bench, trial.selection)


def _undecided(trial: Trial, why: str, lacks: list[Lack]) -> CannotRunError:
    how = remedy(lacks, unattended=trial.case.subject.unattended)
    return CannotRunError(f"{why}; {how}" if how else why)
