"""What fixed an earlier failure like this one, carried over to today's code."""

from collections.abc import Iterator
from contextlib import suppress

from faultlens.cases.context import Context
from faultlens.cases.models import UNCOMMITTED, Case, Similar
from faultlens.cases.repair import Patch, Repair
from faultlens.core.errors import GitError
from faultlens.core.text import short, some
from faultlens.execution.executor import TestExecutor
from faultlens.repair.patch.parts import PartSearch
from faultlens.repair.patch.reversals import Reversals

_CAVEAT = (
    "This repeats an earlier fix. If that was undone on purpose, "
    "it is the test that is outdated, and the test should change instead."
)
# For each past fix. Most are small, and either fit at once or not at all.
_TRIALS = 15


def propose_past_fix(ctx: Context, case: Case) -> Repair:
    if not ctx.settings.patch.past_fixes:
        return Repair()
    executor, notes = ctx.executor_for(case), []
    for similar in case.similar:
        for before, after, what, is_guess in _fixes(executor, similar):
            # To undo the way back from a fix is to make it again.
            hunks = Reversals(executor.clone, after, before, executor.head.commit).possible
            if found := PartSearch(ctx, case, hunks, "past fix", _TRIALS).run():
                paths = some(executor.clone.changed_paths(executor.head, found[0]))
                patch = Patch(
                    diff=executor.clone.diff(executor.head, found[0]),
                    source="history",
                    summary=f"Repeats {what}, in {paths}",
                    caveat=_CAVEAT,
                    is_guess=is_guess,
                )
                return Repair(candidates=[patch])
            notes = ["What fixed similar failures in the past does not fix this one."]
    return Repair(notes=notes)


def _fixes(executor: TestExecutor, similar: Similar) -> Iterator[tuple[str, str, str, bool]]:
    """The files before and after each known fix, words for it, and whether it was only a guess.

    What people merged is first.
    """
    clone, changes = executor.clone, []
    if commit := similar.next_change:
        with suppress(GitError):
            what = f"{short(commit)}, which followed case {similar.case}"
            trees = clone.version(f"{commit}^").tree, clone.version(commit).tree
            changes.append((*trees, what, False))
    for patch, standing in ((similar.merged, "merged"), (similar.patch, "verified")):
        # Where the lines around it have changed since, it applies only to the files of its day.
        bases = [executor.head.commit] + [similar.commit] * (similar.commit != UNCOMMITTED)
        for base in bases if patch else ():
            with suppress(GitError):
                assert patch
                before = clone.version(base)
                after = clone.with_patch(before, patch.diff.encode())
                what = f"the {standing} fix of case {similar.case}"
                is_merged = standing == "merged"
                is_guess = not is_merged and patch.source == "template" and not patch.is_submitted
                changes.insert(0 if is_merged else 2, (before.tree, after.tree, what, is_guess))
                break
    yield from changes
