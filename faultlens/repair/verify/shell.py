"""Whether what the gates saw in the sandbox holds in the user's shell too."""

from faultlens.cases.reproduction import Reproduction
from faultlens.cases.withheld import Lack, listed, remedy
from faultlens.core.errors import CannotRunError
from faultlens.core.text import some
from faultlens.repair.verify.context import GateContext
from faultlens.reproduce.ruling_out import checked
from faultlens.reproduce.sandbox_check import SandboxCheck
from faultlens.reproduce.stale_output import stale_output
from faultlens.store.rows.tests import FAILING


def require_users_failure(context: GateContext) -> None:
    """A case that was reproduced has been checked already."""
    case, found = context.case, context.case.reproduction
    if not found or found.outcome == "inconclusive":
        seen = Reproduction(outcome="reproduced", reason="it fails here", targets=context.targets)
        found = checked(context.ctx, case, seen)
        if found.outcome == "inconclusive":
            raise _undecided(context, found.reason, found.withheld)


def require_no_inheritance(context: GateContext) -> None:
    """A model's patch runs without what the case's tests inherited, so they must not need it."""
    if context.is_a_models and not context.case.replay:
        tests = [target.test for target in context.targets]
        if lacks := _check(context).cause(tests):
            why = f"a model's patch gets only what was granted, and the tests need {listed(lacks)}"
            raise _undecided(context, why, lacks)


def require_fresh_build(context: GateContext) -> None:
    if stale := stale_output(context.executor, _check(context), context.changed):
        raise CannotRunError(f"{stale}; build that in --test-command")


def require_same_in_shell(context: GateContext) -> None:
    """The patch gets a control run. A model's is given nothing that the operator did not grant."""
    if context.case.replay or context.is_a_models:
        return
    check, tests = _check(context), [target.test for target in context.targets]
    if check.grants and _may_read_any(context, check):
        red = check.control.run(context.patched, None).having(*FAILING)
        passing = context.executor.run(context.patched, None).having("passed")
        broken = [test for test in red if test in passing and test not in tests]
        before = check.control.run(context.executor.head, None) if broken else None
        tests += (test for test in broken if before and before.passes([test]))
    if len(tests) > len(context.targets):
        check = SandboxCheck(context.case.subject, context.executor, dict.fromkeys(tests, "test"))
    if lacks := check.cause(tests, context.patched):
        why = f"with the patch, one of {some(tests)} comes out otherwise given {listed(lacks)}"
        raise _undecided(context, why, lacks)


def _may_read_any(context: GateContext, check: SandboxCheck) -> bool:
    """Only then is a control run of the whole suite worth its time."""
    checkout = f"{context.executor.workspace.files.checkout}/"
    names = [f"-e{grant.name}" for grant in check.grants if grant.kind == "variable"]
    if any(grant.name.startswith(checkout) for grant in check.grants):
        return True
    search = ("grep", "-IqwF", *names, context.patched.tree)
    return bool(names) and context.executor.clone.git.attempt(*search).returncode == 0


def _check(context: GateContext) -> SandboxCheck:
    return SandboxCheck(context.case.subject, context.executor, context.selection)


def _undecided(context: GateContext, why: str, lacks: list[Lack]) -> CannotRunError:
    how = remedy(lacks, unattended=context.case.subject.unattended)
    return CannotRunError(f"{why}; {how}" if how else why)
