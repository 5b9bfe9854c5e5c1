"""The smallest part of the culprit's change whose reversal mends the failure."""

from faultlens.cases.model import UNCOMMITTED, Case
from faultlens.cases.repair import Patch, Repair
from faultlens.patch.parts import PartSearch
from faultlens.patch.reversals import Reversals
from faultlens.wording import count, short, some
from faultlens.workbench import Workbench

CAVEAT = (
    "This is a revert, not a fix of intent. If the change was deliberate, "
    "it is the test that is outdated, and the test should change instead."
)


def propose_revert(workbench: Workbench, case: Case) -> Repair:
    bisection = case.bisection
    if not bisection or not bisection.good or not bisection.bad:
        return Repair(notes=["There is no known breaking change to revert."])
    bench = workbench.bench_for(case)
    reversals = Reversals(bench.clone, bisection.good, bisection.bad, bench.head.commit)
    if not reversals.possible and not reversals.lost:
        return Repair(
            notes=["The breaking change touched only tests, which a patch may not change."]
        )

    budget = workbench.settings.search.max_patch_trials
    search = PartSearch(workbench, case, reversals.possible, "revert", budget)
    if not (found := search.run()):
        note = (
            "No part of the change mends the failure when reverted "
            f"({count(search.trials, 'trial')})."
        )
        if reversals.lost:
            note += f" Later commits wrote over {count(reversals.lost, 'hunk')} of it."
        return Repair(notes=[note])
    version, hunks = found
    bad = case.subject.public(bisection.bad)
    origin = "the uncommitted changes" if bad == UNCOMMITTED else short(bad)
    if bisection.candidates:
        origin = f"{short(bisection.good)}..{short(bad)}"
    total = len(reversals.possible) + reversals.lost
    summary = f"Reverts {hunks} of {count(total, 'hunk')} in {origin}"
    paths = some(bench.clone.changed_paths(bench.head, version))
    diff = bench.clone.diff(bench.head, version)
    return Repair(
        candidates=[
            Patch(diff=diff, source="revert", summary=f"{summary}, in {paths}", caveat=CAVEAT)
        ]
    )
