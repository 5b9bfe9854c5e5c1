"""Probes a case's failing test for a person or an agent, on its commit or the last good one."""

from dataclasses import dataclass

from faultlens.cases.context import Context
from faultlens.cases.models import Case
from faultlens.cases.reproduction import Target
from faultlens.core.errors import FaultlensError
from faultlens.core.git import diffs
from faultlens.core.text import cut, short, some
from faultlens.execution.clone import ScratchClone, Version
from faultlens.repair.llm.errors import DeclinedError
from faultlens.repair.llm.files import content_of
from faultlens.repair.llm.probes import probe
from faultlens.repair.llm.readiness import require_sandbox
from faultlens.reproduce.prober import bisected_versions
from faultlens.reproduce.test_outcomes import TestOutcome
from faultlens.store import audit

_MOST_VALUES, _LONGEST_VALUE = 20, 1000


@dataclass(frozen=True)
class Probed:
    commit: str
    test: str
    # Where the expression was evaluated, in that commit's own files, and what stands there.
    path: str
    line: int
    source: str
    # Redacted. Of many visits, those of the first and the last.
    values: list[str]
    visits: int
    # There were still more visits, so the last value is not that of the last.
    is_cut: bool


def probe_case(
    ctx: Context,
    case: Case,
    place: tuple[str, int],
    expression: str,
    *,
    on_good: bool,
    test: str | None,
) -> Probed:
    """`place` is a path and a line of the case's commit, whichever commit is run."""
    require_sandbox(ctx.settings)
    target, sealed = _target(case, test), ctx.sealed()
    executor = sealed.executor_for(case)
    version, commit, (path, line) = executor.head, case.subject.commit, place
    facts = {"repo": case.subject.repo, "case": case.id, "via": "probe"}
    audit.record(ctx.store.home, "retrieval", {"query": f"{path}:{line} {expression}"}, **facts)
    try:
        content_of(executor.clone.tree(version.tree), path)
        if on_good:
            commit, version = _good(sealed, case)
            path, line = _earlier_place(executor.clone, executor.head, version, path, line)
        ctx.progress.doing(f"Running {target.test} at {short(case.subject.public(commit))}")
        # It is the polluters that make such a test fail.
        before = case.reproduction.polluters if case.reproduction and not on_good else []
        expected = TestOutcome.PASSED if on_good else TestOutcome.FAILED
        found = probe(executor, version, [target], (path, line), expression, expected, before)
    except DeclinedError as why:
        raise FaultlensError(ctx.store.redactor.text(str(why))) from None
    shown = list(found.seen)
    del shown[_MOST_VALUES // 2 : -_MOST_VALUES // 2]
    redact = ctx.store.redactor.text
    # With its name, by which a password is known for one.
    label = f"{expression} = "
    return Probed(
        case.subject.public(commit),
        target.test,
        path,
        line,
        redact(executor.clone.tree(version.tree).lines(path)[line - 1].strip())[:_LONGEST_VALUE],
        [cut(redact(label + value).removeprefix(redact(label)), _LONGEST_VALUE) for value in shown],
        len(found.seen),
        found.is_cut,
    )


def _target(case: Case, test: str | None) -> Target:
    if not case.targets:
        raise FaultlensError(
            f"no failure of case {case.id} has been reproduced; "
            f"run `faultlens resume {short(case.id)} --until reproduce` first"
        )
    if found := next((one for one in case.targets if test in (None, one.test)), None):
        return found
    raise FaultlensError(f"the case's tests are {some([one.test for one in case.targets])}")


def _good(ctx: Context, case: Case) -> tuple[str, Version]:
    if not case.bisection or not case.bisection.good:
        raise DeclinedError("no commit was seen to pass this test")
    if not (versions := bisected_versions(ctx, case)):
        raise DeclinedError("the two commits did not come out as in the bisection")
    return case.bisection.good, versions[0]


def _earlier_place(
    clone: ScratchClone, now: Version, then: Version, path: str, line: int
) -> tuple[str, int]:
    """An edited line stands for the one in its place. Of a new one, nothing can be said."""
    changes = diffs.diff(clone.git, then.tree, now.tree)
    if not (change := next((one for one in changes if one.path == path), None)):
        return path, line
    earlier = line
    for hunk in change.hunks:
        if line >= hunk.new_start + max(hunk.new_count, 1):
            earlier += hunk.old_count - hunk.new_count
        elif hunk.new_count and line >= hunk.new_start:
            if line - hunk.new_start >= hunk.old_count:
                raise DeclinedError(f"{path}:{line} is new; choose a line that both commits have")
            earlier = hunk.old_start + line - hunk.new_start
    return change.old_path or path, earlier
