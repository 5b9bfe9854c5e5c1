"""What mended an earlier failure like this one, carried over to today's code."""

from collections.abc import Iterator
from contextlib import suppress

from faultlens.cases.model import UNCOMMITTED, Case, Similar
from faultlens.cases.repair import Patch, Repair
from faultlens.errors import GitError
from faultlens.execution.bench import Bench
from faultlens.patch.parts import PartSearch
from faultlens.patch.reversals import Reversals
from faultlens.wording import short, some
from faultlens.workbench import Workbench

_CAVEAT = (
    "This repeats an earlier fix. If that was undone on purpose, "
    "it is the test that is outdated, and the test should change instead."
)
# For each past fix. Most are small, and either fit at once or not at all.
_TRIALS = 15


def propose_past_fix(workbench: Workbench, case: Case) -> Repair:
    if not workbench.settings.patch.past_fixes:
        return Repair()
    bench, notes = workbench.bench_for(case), []
    for similar in case.similar:
        for before, after, what, is_guess in _fixes(bench, similar):
            # To undo the way back from a fix is to make it again.
            hunks = Reversals(bench.clone, after, before, bench.head.commit).possible
            if found := PartSearch(workbench, case, hunks, "past fix", _TRIALS).run():
                paths = some(bench.clone.changed_paths(bench.head, found[0]))
                patch = Patch(
                    diff=bench.clone.diff(bench.head, found[0]),
                    source="history",
                    summary=f"Repeats {what}, in {paths}",
                    caveat=_CAVEAT,
                    is_guess=is_guess,
                )
                return Repair(candidates=[patch])
            notes = ["What mended similar failures in the past does not mend this one."]
    return Repair(notes=notes)


def _fixes(bench: Bench, similar: Similar) -> Iterator[tuple[str, str, str, bool]]:
    """The files before and after each known fix, words for it, and whether it was only a guess.

    What people merged is first.
    """
    clone, changes = bench.clone, []
    if commit := similar.next_change:
        with suppress(GitError):
            what = f"{short(commit)}, which followed case {similar.case}"
            trees = clone.version(f"{commit}^").tree, clone.version(commit).tree
            changes.append((*trees, what, False))
    for patch, standing in ((similar.merged, "merged"), (similar.patch, "verified")):
        # Where the lines around it have changed since, it applies only to the files of its day.
        bases = [bench.head.commit] + [similar.commit] * (similar.commit != UNCOMMITTED)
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
