"""The smallest part of a change that fixes the failure, and breaks nothing."""

from collections.abc import Iterable, Iterator
from itertools import chain, combinations, groupby

from faultlens.cases.context import Context
from faultlens.cases.models import Case
from faultlens.core.ddmin import minimize
from faultlens.core.errors import CannotRunError
from faultlens.core.source.symbols import outline
from faultlens.execution.clone import Version
from faultlens.execution.sandboxes import may_run_generated_code
from faultlens.repair.patch import edits
from faultlens.repair.patch.edits import Edit, Splice
from faultlens.repair.patch.interfaces import InterfaceRevert
from faultlens.repair.patch.reversals import Piece, Reversal
from faultlens.reproduce.targets import failing_members
from faultlens.reproduce.test_outcomes import TestOutcome, outcome_of, selection

_ROUNDS = 3
_LIKELIEST = 3


class PartSearch:
    def __init__(
        self, ctx: Context, case: Case, reversals: list[Reversal], noun: str, budget: int
    ) -> None:
        self._executor, self._progress = ctx.executor_for(case), ctx.progress
        self._case, self._noun, self._budget = case, noun, budget
        self._tree = self._executor.clone.tree(self._executor.head.tree)
        self._reversals = sorted(reversals, key=self._suspicion, reverse=True)
        # Tests that an earlier candidate broke.
        self._guards: list[str] = []
        self._may_split = may_run_generated_code(self._executor.workspace.sandbox, ctx.settings)
        self._tried: set[str] = set()

    @property
    def trials(self) -> int:
        return len(self._tried)

    def run(self) -> tuple[Version, int] | None:
        """The patched version and its number of hunks.

        A part that fixes the failure can break other tests where a different part would not. So
        the tests it breaks join the ones to pass, and the search starts again.
        """
        executor, found = self._executor, None
        # The whole change gives code that people wrote and ran. Its parts are ours.
        if not self._may_split:
            whole = _edits(self._reversals)
            version = edits.apply(executor.clone, executor.head, whole)
            return (version, len(self._reversals)) if version and self._fixes(whole) else None
        for _ in range(_ROUNDS):
            start = next((part for part in self._starts() if self._fixes(_edits(part))), None)
            if not start:
                break
            hunks = minimize(start, lambda part: self._fixes(_edits(part)))
            pieces = [piece for hunk in hunks for piece in hunk.pieces]
            pieces = minimize(pieces, lambda part: self._fixes(chain(*part)))
            pieces = self._with_what_belongs(pieces)
            version = edits.apply(executor.clone, executor.head, chain(*pieces))
            assert version
            found = version, sum(any(p in pieces for p in hunk.pieces) for hunk in self._reversals)
            self._progress.doing(f"Running the whole suite, with and without the {self._noun}")
            after = executor.run(version, None)
            broken = [
                t
                for t in executor.run(executor.head, None).having("passed")
                if t in after.results and after.results[t].failed
            ]
            if not broken:
                break
            self._guards += broken
        return found

    def _with_what_belongs(self, pieces: list[Piece]) -> list[Piece]:
        """An old name or signature comes back with its old body and its callers, tested or not."""
        clone, head = self._executor.clone, self._executor.head
        version = edits.apply(clone, head, chain(*pieces))
        assert version
        revert = InterfaceRevert(clone, head, version)
        others = (piece for hunk in self._reversals for piece in hunk.pieces if piece not in pieces)
        more = [piece for piece in others if any(map(revert.goes_with, piece))]
        return pieces + more if more and self._fixes(chain(*pieces, *more)) else pieces

    def _starts(self) -> Iterator[list[Reversal]]:
        """Sets to try. The whole revert need not work: later commits may rely on what it added."""
        every = self._reversals
        yield from ([one] for one in every[:_LIKELIEST])
        # Of a large commit, these are few enough to be cut down within the budget.
        on_chain = list(filter(self._earliness, every))
        yield on_chain
        chain_files = {one.edits[0].path for one in on_chain}
        yield [one for one in every if one.edits[0].path in chain_files]
        yield every
        yield [one for one in every if not all(map(_only_removes, one.edits))]
        by_path = sorted(every, key=lambda one: one.edits[0].path)
        yield from (list(group) for _, group in groupby(by_path, lambda one: one.edits[0].path))
        yield from ([one] for one in every[_LIKELIEST:])
        yield from map(list, combinations(every[: 3 * _LIKELIEST], 2))

    def _fixes(self, changes: Iterable[Edit]) -> bool:
        executor, targets = self._executor, self._case.targets
        version = edits.apply(executor.clone, executor.head, changes)
        if not version or version == executor.head:
            return False
        if self.trials >= self._budget and version.tree not in self._tried:
            return False
        self._tried.add(version.tree)
        self._progress.doing(f"Trying parts of the {self._noun}: trial {self.trials}")
        try:
            suite = executor.run(version, selection(targets, self._guards))
        except CannotRunError:
            return False
        return suite.passes(self._guards) and all(
            outcome_of(suite, t) == TestOutcome.PASSED
            and not failing_members(self._case, executor, suite, t)
            for t in targets
        )

    def _suspicion(self, reversal: Reversal) -> tuple[int, float, int]:
        """By the divergence, then the best suspect that it touches; of two alike, the smaller."""
        suspects = self._case.ranking.suspects if self._case.ranking else []
        scores = (
            suspect.score
            for path, line in self._places(reversal)
            for suspect in suspects
            if suspect.path == path and suspect.first_line <= line <= suspect.last_line + 1
        )
        splices = [edit for edit in reversal.edits if isinstance(edit, Splice)]
        size = sum(splice.end - splice.start + len(splice.text) for splice in splices)
        return self._earliness(reversal), max(scores, default=0), -size

    def _earliness(self, reversal: Reversal) -> int:
        """Highest in the function where the divergence begins, and 0 off its chain."""
        links = self._case.divergence.chain if self._case.divergence else []
        touched = {
            (path, symbol.name)
            for path, line in self._places(reversal)
            if (symbol := outline(path, self._tree.read(path)).at(line))
        }
        numbered = enumerate(reversed(links), 1)
        return max((n for n, link in numbered if (link.path, link.symbol) in touched), default=0)

    def _places(self, reversal: Reversal) -> Iterator[tuple[str, int]]:
        for edit in reversal.edits:
            if isinstance(edit, Splice):
                yield edit.path, (self._tree.read(edit.path) or b"").count(b"\n", 0, edit.start) + 1


def _edits(reversals: Iterable[Reversal]) -> list[Edit]:
    return [edit for reversal in reversals for edit in reversal.edits]


def _only_removes(edit: Edit) -> bool:
    return (
        not edit.text
        if isinstance(edit, Splice)
        else isinstance(edit, edits.Put) and not edit.entry
    )
