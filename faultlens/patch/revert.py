"""The smallest part of the culprit's change whose reversal mends the failure."""

from collections.abc import Iterable, Iterator
from itertools import chain, combinations, groupby

from faultlens.cases.model import UNCOMMITTED, Case
from faultlens.cases.repair import Patch, Repair
from faultlens.errors import CannotRunError
from faultlens.execution.clone import Version
from faultlens.minimize import minimize
from faultlens.patch import edits
from faultlens.patch.edits import Edit, Splice
from faultlens.patch.reversals import Reversal, Reversals
from faultlens.reproduce.sightings import Sighting, selection, sight
from faultlens.reproduce.targets import failing_members
from faultlens.wording import count, short, some
from faultlens.workbench import Workbench

CAVEAT = (
    "This is a revert, not a fix of intent. If the change was deliberate, "
    "it is the test that is outdated, and the test should change instead."
)
_ROUNDS = 3
_LIKELIEST = 3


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

    search = _Search(workbench, case, reversals.possible)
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


class _Search:
    def __init__(self, workbench: Workbench, case: Case, reversals: list[Reversal]) -> None:
        self._bench, self._progress = workbench.bench_for(case), workbench.progress
        self._case, self._budget = case, workbench.settings.search.max_patch_trials
        self._reversals = sorted(reversals, key=self._suspicion, reverse=True)
        # Tests that an earlier candidate broke.
        self._guards: list[str] = []
        self.trials = 0

    def run(self) -> tuple[Version, int] | None:
        """The patched version and its number of hunks.

        A part that mends the failure can break other tests where a different part would not. So
        the tests it breaks join the ones to pass, and the search starts again.
        """
        bench, found = self._bench, None
        for _ in range(_ROUNDS):
            start = next((part for part in self._starts() if self._mends(_edits(part))), None)
            if not start:
                break
            hunks = minimize(start, lambda part: self._mends(_edits(part)))
            pieces = [piece for hunk in hunks for piece in hunk.pieces]
            pieces = minimize(pieces, lambda part: self._mends(chain(*part)))
            version = edits.apply(bench.clone, bench.head, chain(*pieces))
            assert version
            found = version, len(hunks)
            self._progress.doing("Running the whole suite, with and without the revert")
            after = bench.run(version, None)
            broken = [
                t
                for t in bench.run(bench.head, None).having("passed")
                if t in after.results and after.results[t].failed
            ]
            if not broken:
                break
            self._guards += broken
        return found

    def _starts(self) -> Iterator[list[Reversal]]:
        """Sets to try. The whole revert need not work: later commits may rely on what it added."""
        every = self._reversals
        yield from ([one] for one in every[:_LIKELIEST])
        yield every
        yield [one for one in every if not all(map(_only_removes, one.edits))]
        by_path = sorted(every, key=lambda one: one.edits[0].path)
        yield from (list(group) for _, group in groupby(by_path, lambda one: one.edits[0].path))
        yield from ([one] for one in every[_LIKELIEST:])
        yield from map(list, combinations(every[: 3 * _LIKELIEST], 2))

    def _mends(self, changes: Iterable[Edit]) -> bool:
        bench, targets = self._bench, self._case.targets
        version = edits.apply(bench.clone, bench.head, changes)
        if not version or version == bench.head or self.trials >= self._budget:
            return False
        self.trials += 1
        self._progress.doing(f"Trying partial reverts: trial {self.trials}")
        try:
            suite = bench.run(version, selection(targets, self._guards))
        except CannotRunError:
            return False
        return suite.passes(self._guards) and all(
            sight(suite, t) == Sighting.PASSED and not failing_members(self._case, bench, suite, t)
            for t in targets
        )

    def _suspicion(self, reversal: Reversal) -> tuple[float, int]:
        """The score of the best suspect that it touches; and of two alike, the smaller."""
        tree = self._bench.clone.tree(self._bench.head.tree)
        suspects = self._case.ranking.suspects if self._case.ranking else []
        splices = [edit for edit in reversal.edits if isinstance(edit, Splice)]
        scores = (
            suspect.score
            for splice in splices
            for line in [(tree.read(splice.path) or b"").count(b"\n", 0, splice.start) + 1]
            for suspect in suspects
            if suspect.path == splice.path and suspect.first_line <= line <= suspect.last_line + 1
        )
        return max(scores, default=0), -sum(s.end - s.start + len(s.text) for s in splices)


def _edits(reversals: Iterable[Reversal]) -> list[Edit]:
    return [edit for reversal in reversals for edit in reversal.edits]


def _only_removes(edit: Edit) -> bool:
    return (
        not edit.text
        if isinstance(edit, Splice)
        else isinstance(edit, edits.Put) and not edit.entry
    )
