"""The smallest part of the culprit's change whose reversal mends the failure."""

from faultlens.cases.model import UNCOMMITTED, Case
from faultlens.cases.repair import Patch, Repair
from faultlens.patch.further_culprits import next_culprit
from faultlens.patch.parts import PartSearch
from faultlens.patch.removals import only_deletes, removed_definitions
from faultlens.patch.reversals import Reversals
from faultlens.reproduce.bisect import culprit_of
from faultlens.reproduce.prober import files_of_tests
from faultlens.wording import count, short, some
from faultlens.workbench import Workbench

CAVEAT = (
    "This is a revert, not a fix of intent. If the change was deliberate, "
    "it is the test that is outdated, and the test should change instead."
)
_ONLY_REMOVES = "It takes away {}, which the change added, and so fixes nothing."
_MOST_CULPRITS = 3


def propose_revert(workbench: Workbench, case: Case) -> Repair:
    bisection = case.bisection
    if not bisection or not bisection.good or not bisection.bad:
        return Repair()
    bench, changes = workbench.bench_for(case), [(bisection.good, bisection.bad)]
    reversals = [Reversals(bench.clone, *changes[0], bench.head.commit)]
    if not reversals[0].possible and not reversals[0].lost:
        return Repair(
            notes=["The breaking change touched only tests, which a patch may not change."]
        )

    budget, trials = workbench.settings.search.max_patch_trials, 0
    while True:
        possible = [reversal for each in reversals for reversal in each.possible]
        search = PartSearch(workbench, case, possible, "revert", budget)
        found, trials = search.run(), trials + search.trials
        if found or len(changes) == _MOST_CULPRITS or not case.culprit:
            break
        if not (further := next_culprit(workbench, case, changes)):
            break
        changes.append(further)
        reversals.append(Reversals(bench.clone, *further, bench.head.commit))
    lost = sum(each.lost for each in reversals)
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
    paths = some(bench.clone.changed_paths(bench.head, version))
    removed = removed_definitions(bench.clone, bench.head, version)
    is_tested_there = files_of_tests(case).intersection(bench.clone.git.changed_paths(*changes[0]))
    # The test came with the code, and so has never passed with it.
    if is_tested_there and only_deletes(bench.clone.diff(bench.head, version)):
        removed = removed or ["the code that the failing test was written for"]
    patch = Patch(
        diff=bench.clone.diff(bench.head, version),
        source="revert",
        summary=f"Reverts {hunks} of {count(len(possible) + lost, 'hunk')} in {origin}, in {paths}",
        caveat=_ONLY_REMOVES.format(some(removed)) if removed else CAVEAT,
        is_guess=bool(removed),
    )
    repository, runs = workbench.repository(case.subject), workbench.settings.repeats.confirm
    others = [culprit_of(repository, case.subject, *change, runs) for change in changes[1:]]
    return Repair(candidates=[patch], other_culprits=others)
