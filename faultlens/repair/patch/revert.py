"""The smallest part of the culprit's change whose reversal fixes the failure."""

from faultlens.cases.context import Context
from faultlens.cases.models import UNCOMMITTED, Case
from faultlens.cases.repair import Patch, Repair
from faultlens.core.source.diff_size import hunks_of
from faultlens.core.source.symbols import outline
from faultlens.core.text import count, short, some
from faultlens.execution.clone import Version
from faultlens.execution.executor import TestExecutor
from faultlens.repair.patch.further_culprits import Change, next_culprit
from faultlens.repair.patch.interfaces import InterfaceRevert
from faultlens.repair.patch.parts import PartSearch
from faultlens.repair.patch.removals import only_deletes, removed_definitions
from faultlens.repair.patch.reversals import Reversals
from faultlens.reproduce.bisect import culprit_of
from faultlens.reproduce.prober import files_of_tests, with_tests_of
from faultlens.reproduce.test_outcomes import selection

CAVEAT = (
    "This is a revert, not a fix of intent. If the change was deliberate, "
    "it is the test that is outdated, and the test should change instead."
)
_MOST_CULPRITS = 3


def propose_revert(ctx: Context, case: Case) -> Repair:
    bisection = case.bisection
    if not bisection or not bisection.good or not bisection.bad:
        return Repair()
    executor, changes = ctx.executor_for(case), [(bisection.good, bisection.bad)]
    reversals = [Reversals(executor.clone, *changes[0], executor.head.commit)]
    if not reversals[0].possible and not reversals[0].lost:
        return Repair(
            notes=["The breaking change touched only tests, which a patch may not change."]
        )

    budget, trials = ctx.settings.search.max_patch_trials, 0
    while True:
        possible = [reversal for each in reversals for reversal in each.possible]
        search = PartSearch(ctx, case, possible, "revert", budget)
        found, trials = search.run(), trials + search.trials
        if found or len(changes) == _MOST_CULPRITS or not case.culprit or case.dependency:
            break
        if not (further := next_culprit(ctx, case, changes)):
            break
        changes.append(further)
        reversals.append(Reversals(executor.clone, *further, executor.head.commit))
    lost = sum(each.lost for each in reversals)
    if not found and (package := case.dependency):
        note = f"A revert cannot be verified, since patches run with {package.name} as installed."
        return Repair(notes=[note])
    if not found:
        note = f"Reverting the change does not fix the failure ({count(trials, 'trial')})."
        if lost:
            note += f" Later commits wrote over {count(lost, 'hunk')} of it."
        return Repair(notes=[note])

    version, hunks = found
    commits = (short(case.subject.public(bad)) for _, bad in changes)
    origin = " and ".join(commits).replace(UNCOMMITTED, "the uncommitted changes")
    if bisection.candidates:
        origin = f"{short(bisection.good)}..{short(case.subject.public(bisection.bad))}"
    paths = some(executor.clone.changed_paths(executor.head, version))
    objection = _why_no_fix(executor, case, version, changes[0])
    patch = Patch(
        diff=executor.clone.diff(executor.head, version),
        source="revert",
        summary=f"Reverts {hunks} of {count(len(possible) + lost, 'hunk')} in {origin}, in {paths}",
        caveat=objection or CAVEAT,
        is_guess=bool(objection),
    )
    repository, runs = ctx.repository(case.subject), ctx.settings.repeats.confirm
    others = [culprit_of(repository, case.subject, *change, runs) for change in changes[1:]]
    return Repair(candidates=[patch], other_culprits=others)


def _why_no_fix(executor: TestExecutor, case: Case, version: Version, change: Change) -> str | None:
    """Why the revert may only take away what the change was for."""
    clone, head = executor.clone, executor.head
    if removed := removed_definitions(clone, head, version):
        return f"It takes away {some(removed)}, which the change added, and so fixes nothing."
    if users := list(InterfaceRevert(clone, head, version).left_behind(change[0])):
        return f"It takes back a name or a signature that {some(users)} relies on."
    is_tested_there = files_of_tests(case).intersection(clone.git.changed_paths(*change))
    if is_tested_there and only_deletes(clone.readable_diff(head, version)):
        return "It only takes away code that came with the failing test, and so fixes nothing."
    before, after = (executor.run(each, None).results for each in (head, version))
    # The same fault reaches these tests, and the old behaviour is not what they ask for.
    if unserved := [
        test
        for test, result in after.items()
        if result.failed and test in before and before[test].failed
        if result.signature != before[test].signature
    ]:
        return f"It only changes how {some(unserved)} failed, so the old code is not the fix."
    red = [test for test, result in after.items() if result.failed]
    if rows := _rows_left_failing(executor, case, version, change[0], red):
        return f"It leaves {some(rows)} failing, which run the same code, as the old code does too."
    return None


def _rows_left_failing(
    executor: TestExecutor, case: Case, version: Version, good: str, red: list[str]
) -> list[str]:
    """Other rows of the failing tests that run the reverted functions, and failed before too."""
    clone, functions = executor.clone, {target.test.partition("[")[0] for target in case.targets}
    if not (rows := selection((), [test for test in red if test.partition("[")[0] in functions])):
        return []
    tree, reverted = clone.tree(executor.head.tree), set[tuple[str, int]]()
    for hunk in hunks_of(clone.readable_diff(executor.head, version)):
        for symbol in filter(None, map(outline(hunk.path, tree.read(hunk.path)).at, hunk.starts)):
            reverted |= {(hunk.path, n) for n in range(symbol.first_line, symbol.last_line + 1)}
    then = executor.run(with_tests_of(clone, executor.head, clone.version(good)), rows)
    return [
        test
        for test, result in executor.run(executor.head, rows, trace=True).results.items()
        if not then.passes([test])
        if any((path, n) in reverted for path, lines in result.lines.items() for n in lines)
    ]
