"""Rules the sandbox out as the cause of a failure, or names what it withheld."""

import re
from collections.abc import Sequence
from contextlib import suppress

from faultlens.cases.base import Hypothesis, HypothesisStatus
from faultlens.cases.context import Context
from faultlens.cases.models import Case, Subject
from faultlens.cases.reproduction import Reproduction
from faultlens.cases.withheld import Lack, listed
from faultlens.core.decoding import decode
from faultlens.core.errors import CannotRunError
from faultlens.core.git.patches import parse_patch
from faultlens.core.text import count, quoted, some
from faultlens.execution.missing_modules import uninstalled_package
from faultlens.execution.results import RunResult, Scope
from faultlens.reproduce.sandbox_check import SandboxCheck
from faultlens.reproduce.secret_use import SecretUse
from faultlens.reproduce.test_outcomes import describe, selection
from faultlens.store.rows.tests import FAILING

_HYPOTHESIS = "The sandbox makes it fail"
_OBSERVATION = "The sandbox has no network, an empty home, and not all of your variables and files"
_LOGIN = re.compile(r"PASS|PWD|UR[LI]|DSN|CONN", re.IGNORECASE)
_VALUE = re.compile(r"""(?<![\w.])-?\d+(?:\.\d+)?(?![\w.])|'[^']*'|"[^"]*\"""")


def check_of(ctx: Context, case: Case) -> SandboxCheck:
    """For the tests of a case, with whatever they need before them in order to fail."""
    found = case.reproduction
    tests: dict[str, Scope] | None = {f.test: f.scope for f in case.failures if f.test}
    if found and found.targets:
        needs_all = found.outcome == "order_dependent" and not found.polluters
        tests = None if needs_all else selection(found.targets, found.polluters)
    return SandboxCheck(case.subject, ctx.executor_for(case), tests)


def checked(
    ctx: Context, case: Case, found: Reproduction, *, before_bisection: bool = False
) -> Reproduction:
    """The reproduction, unless the failure here may rest on something that was withheld."""
    if found.outcome == "flaky" or case.replay or not case.tests:
        return found
    ctx.progress.doing("Checking that the sandbox is not the cause")
    case = case.model_copy(update={"reproduction": found})
    try:
        return _checked(ctx, case, found, before_bisection)
    except CannotRunError as error:
        is_settled = found.outcome == "inconclusive"
        return found if is_settled else Reproduction(outcome="inconclusive", reason=str(error))


def settled(ctx: Context, case: Case) -> Reproduction:
    """After the bisection. A commit that passes here shows that the doubted things are not needed.

    Unless the breaking change is what began to use them.
    """
    found, bisection = case.reproduction, case.bisection
    assert found and bisection
    doubts = [*found.doubts, *found.cleared]
    if doubts and bisection.good and bisection.bad:
        doubts = _left_open(ctx, case, doubts, bisection.good, bisection.bad)
    if not doubts:
        return found.model_copy(update={"doubts": [], "cleared": [*found.cleared, *found.doubts]})
    return _inconclusive(found, doubts, f"{found.reason}, but it ran without {listed(doubts)}")


def _left_open(ctx: Context, case: Case, doubts: list[Lack], good: str, bad: str) -> list[Lack]:
    repository = ctx.repository(case.subject)
    change = decode(repository.git.run("diff-tree", "-p", "-U0", good, bad))
    # `process.env` and `os.environ` do not name the file `.env`.
    words = re.sub(r"(?<=\w)\.env(?=\.[A-Z]|\[|iron)", " ", change).lower()
    named = [lack for lack in doubts if any(key.lower() in words for key in lack.keys)]
    # The user's own run failed in the same way, and had the real secrets.
    if not ctx.is_own_run(case.run_id) or not any(lack.keys for lack in doubts):
        return named
    use = SecretUse(repository.tree(bad), check_of(ctx, case).loaded, parse_patch(change))
    return [d for d in doubts if d in named or (d.keys and use.is_near_the_change(d))]


def of_own_run(ctx: Context, cases: Sequence[Case]) -> list[Reproduction | None]:
    """For the cases of a run of our own that is only ranked. None if the failure is the user's."""
    first = cases[0]
    # One check of all that failed in the run clears every one of its cases.
    rows = ctx.store.warehouse.rows("run_failures", run_id=first.run_id)
    failed = {row["test_name"]: row["scope"] for row in rows}
    with suppress(CannotRunError):
        whole = SandboxCheck(first.subject, ctx.executor_for(first), failed)
        lacks = whole.cause(failed) or whole.kept_from_a_fork()
        if not lacks and not whole.unreachable() and not whole.secrets():
            return [None] * len(cases)
    fails = Reproduction(outcome="reproduced", reason="it fails here")
    found = (checked(ctx, case, fails) for case in cases)
    return [it if it.outcome == "inconclusive" else None for it in found]


def of_run_without_failures(
    ctx: Context, subject: Subject, run_error: str | None
) -> tuple[Reproduction | None, list[str]]:
    """What keeps a run of the suite from being called green: a case's worth, or warnings."""
    ctx.progress.doing("Checking that the sandbox hides no failure")
    unrunnable = Reproduction(outcome="inconclusive", reason=run_error) if run_error else None
    try:
        executor = ctx.executor(subject)
        check = SandboxCheck(subject, executor, None)
        if unrunnable:
            lacks = check.cause(()) or check.kept_from_a_fork() or servers_and_logins(check)
            reason = f"the tests could not be run without {listed(lacks)}: {run_error}"
            return _inconclusive(unrunnable, lacks, reason) if lacks else unrunnable, []
        control = check.control.run(executor.head, None)
        red = control.having(*FAILING)
        alone = {test: control.results[test].scope for test in red}
        if red and (lacks := SandboxCheck(subject, executor, alone).cause(red) or check.cause(red)):
            reason = f"no test fails in the sandbox, but {some(red)} does with {listed(lacks)}"
            return Reproduction(outcome="inconclusive", reason=reason, withheld=lacks), []
        if red:
            return None, [f"{some(red)} failed in a second run of the suite, and may be flaky"]
        steps = [] if subject.unattended else executor.builder.outdated(executor.head)
        if steps and (red := executor.run_with_users_output().having(*FAILING)):
            builds = [f"`cd {s.folder} && {s.command}`".replace("cd . && ", "") for s in steps]
            reason = (
                f"no test fails after a fresh build, but {some(red)} does with "
                f"{some([path for step in steps for path in step.outputs])} as you last built it; "
                f"run {some(builds)}"
            )
            return Reproduction(outcome="inconclusive", reason=reason), []
        lacks, skipped = servers_and_logins(check), control.having("skipped")
        # Many tools try the network in passing. A server of the user's own is there for the tests.
        if lacks and (skipped or lacks[0].kind == "address"):
            reason = f"no test fails in the sandbox, but they asked for {listed(lacks)} in vain"
            reason += f", and {some(skipped)} did not run" * bool(skipped)
            return Reproduction(outcome="inconclusive", reason=reason, withheld=lacks), []
        if secrets := [] if lacks else check.secrets():
            use = SecretUse(executor.clone.tree(executor.head.tree), check.loaded, [])
            lacks = list(filter(use.is_inspected, secrets))
        if lacks:
            return None, [f"the tests ran without {listed(lacks)}, and may fare otherwise with it"]
    except CannotRunError as error:
        why = ctx.store.redactor.text(str(error))
        reason = f"no test fails in the sandbox, but the control run could not be made: {why}"
        return unrunnable or Reproduction(outcome="inconclusive", reason=reason), []
    return None, []


def _checked(ctx: Context, case: Case, found: Reproduction, before_bisection: bool) -> Reproduction:
    executor, check = ctx.executor_for(case), check_of(ctx, case)
    watched = [target.test for target in found.targets] or case.tests
    if lacks := check.cause(watched):
        control = check.control.run(executor.head, check.tests)
        ending = "passes" if control.passes(watched) else "comes out differently"
        reason = f"the sandbox withheld {listed(lacks)}; with that the test {ending}"
        return _inconclusive(found, lacks, reason, "supported")

    suite = executor.run(executor.head, check.tests)
    is_own, fails_here = ctx.is_own_run(case.run_id), bool(suite.having(*FAILING))
    if not fails_here and found.outcome != "inconclusive":
        return found
    reported, here = case.failures[0].stack.exceptions[0].summary, _message_here(case, found, suite)
    is_as_reported = not is_own and found.outcome != "not_reproduced" and bool(reported)
    has_other_values = is_as_reported and _has_other_values(reported, here)
    if (is_own or found.outcome != "reproduced") and (lacks := check.kept_from_a_fork()):
        reason = f"this commit is on no branch of yours, so it ran without {listed(lacks)}"
        return _inconclusive(found, lacks, reason)
    lacks = servers_and_logins(check, anywhere=not is_own)
    if lacks and (has_other_values or not is_as_reported or found.outcome == "inconclusive"):
        seen = describe(suite, found.targets[0]) if found.targets else found.reason
        reason = f"it asked for {listed(lacks)}, which the sandbox withheld; without that, {seen}"
        return _inconclusive(found, lacks, reason)
    if has_other_values and (unset := check.unset_variables()):
        reason = (
            f"it fails here with {quoted(here)}, and was reported with {quoted(reported)}; "
            f"it ran without {listed(unset)}"
        )
        return _inconclusive(found, unset, reason)
    if found.outcome == "inconclusive":
        return found
    secrets = check.secrets()
    # Only a bisection can show that stand-ins will do, and only if their values do not show.
    will_be_bisected = before_bisection and found.outcome == "reproduced"
    is_in_doubt = has_other_values or found.outcome == "not_reproduced"
    if secrets and is_own and not is_in_doubt:
        is_in_doubt = not will_be_bisected or check.depends_on_stand_ins(watched)
    if is_in_doubt and (read := check.surely_read(secrets)):
        reason = f"it fails here, but its code reads {listed(read)}, which the sandbox withheld"
        return _inconclusive(found, read, reason)
    if found.outcome != "reproduced":
        return found
    doubts = list({str(lack): lack for lack in (*lacks, *secrets)}.values())
    if is_own:
        doubts += [*check.interfaces(), *_missing_package(ctx, case, here)]
    entry = _entry(check, doubts)
    return found.model_copy(update={"doubts": doubts, "ledger": [*found.ledger, entry]})


def servers_and_logins(check: SandboxCheck, *, anywhere: bool = False) -> list[Lack]:
    """What could not be reached, with the secrets that may log in there: one grant does for all."""
    lacks = check.unreachable(anywhere=anywhere)
    has_server = any(lack.kind == "address" for lack in lacks)
    return [*lacks, *(filter(_may_log_in, check.secrets()) if has_server else ())]


def _may_log_in(secret: Lack) -> bool:
    return any(map(_LOGIN.search, secret.keys))


def _inconclusive(
    found: Reproduction, lacks: list[Lack], reason: str, status: HypothesisStatus = "open"
) -> Reproduction:
    check = "Record what it asks for, and rerun it with what can be given safely"
    entry = Hypothesis(
        hypothesis=_HYPOTHESIS, observation=_OBSERVATION, check=check, result=reason, status=status
    )
    return Reproduction(
        outcome="inconclusive",
        reason=reason,
        withheld=lacks,
        ledger=[entry],
        **found.model_dump(include={"tallies", "command", "sandbox", "runtime"}),
    )


def _entry(check: SandboxCheck, doubts: Sequence[Lack]) -> Hypothesis:
    variables = sum(grant.kind == "variable" for grant in check.grants)
    given = f"{count(variables, 'variable')} and {count(len(check.grants) - variables, 'path')}"
    is_complete = check.accesses.were_recorded and bool(check.grants) and not doubts
    return Hypothesis(
        hypothesis=_HYPOTHESIS,
        observation=_OBSERVATION,
        check="Record the files and addresses that it asks for"
        + f", and rerun it with {given} more of yours" * bool(check.grants),
        result=f"it never had {listed(doubts)}"
        if doubts
        else "it fails the same way, and reaches for no address"
        if check.accesses.were_recorded
        else "it fails the same way; this sandbox cannot record what a run asks for",
        status="rejected" if is_complete else "open",
    )


def _missing_package(ctx: Context, case: Case, message: str) -> list[Lack]:
    """Faultlens may have taken another environment than the one that the user's tests run in."""
    if not (missing := uninstalled_package(message)):
        return []
    files = ctx.repository(case.subject).tree(case.subject.commit).entries
    return [] if missing.is_among(files) else [Lack(kind="package", name=missing.package)]


def _message_here(case: Case, found: Reproduction, suite: RunResult) -> str:
    renamed = {target.reported_as: target.test for target in found.targets}
    result = suite.results.get(renamed.get(case.tests[0], case.tests[0]))
    return result.said if result else ""


def _has_other_values(reported: str, here: str) -> bool:
    """Worded alike, so that the difference is not one of verbosity."""
    is_whole = "..." not in reported + here
    return is_whole and reported != here and _VALUE.sub("", reported) == _VALUE.sub("", here)
