"""Spends a budget on the edits that promise most for what it costs to try them."""

import time
from collections.abc import Callable, Iterator
from itertools import accumulate
from typing import Literal

from faultlens.core.progress import Progress
from faultlens.execution.screening import Screened
from faultlens.repair.patch.candidates import Candidate
from faultlens.repair.patch.screening import Tester

# In a fork, in a fork with time for a slow test, or in runs of its own.
Way = Literal["quick", "patient", "ordinary"]
_COST: dict[Way, int] = {"quick": 1, "patient": 25, "ordinary": 25}
# Each round starts the runner anew, so they grow.
_FIRST_ROUND, _GROWTH = 200, 3
# The share of the budget that goes on after an edit that leaves other tests of its line failing.
_SECOND_THOUGHTS = 0.25
_LATE_CONFIRMATIONS = 3


class EditSearch:
    def __init__(
        self,
        tester: Tester,
        candidates: list[Candidate],
        merit: Callable[[Candidate, Screened], tuple[float, ...]],
        progress: Progress,
    ) -> None:
        self._tester, self._merit, self._progress = tester, merit, progress
        self._waiting: dict[Candidate, Way] = {
            candidate: "quick" if candidate.is_in_body else "ordinary" for candidate in candidates
        }
        self._total = len(candidates)
        self._deadline = 0.0
        self.seen: dict[Candidate, Screened] = {}

    @property
    def survivors(self) -> list[Candidate]:
        """Best first."""
        alive = (c for c, seen in self.seen.items() if seen.outcome == "survived")
        return sorted(alive, key=lambda c: self._merit(c, self.seen[c]), reverse=True)

    @property
    def is_exhausted(self) -> bool:
        return not self._waiting

    def run(self, seconds: float) -> None:
        """Afterwards the first survivor, if there is one, has passed the whole suite."""
        self._deadline, share = time.monotonic() + seconds, _FIRST_ROUND
        settle_at = None
        while self._waiting and self._left > 0:
            self._round(share)
            share *= _GROWTH
            if not self.survivors:
                continue
            settle_at = settle_at or time.monotonic() + _SECOND_THOUGHTS * seconds
            if self._has_answer or time.monotonic() > settle_at:
                if self._confirm():
                    return
                settle_at = None
            else:
                share = _FIRST_ROUND * _GROWTH
        self._confirm()

    @property
    def _left(self) -> float:
        return self._deadline - time.monotonic()

    @property
    def _has_answer(self) -> bool:
        return any(s.outcome == "survived" and not s.still_failing for s in self.seen.values())

    def _round(self, share: int) -> None:
        due = list(self._due(share))
        for way in ("quick", "patient"):
            batch = [candidate for candidate in due if self._way(candidate) == way]
            if batch and self._left > 0 and not self._has_answer:
                self._say()
                found = self._tester.screen(batch, self._left, _COST[way])
                for candidate, seen in zip(batch, found, strict=False):
                    self._note(candidate, seen)
                if way == "quick":
                    # Those that now need more wait for their turn at the new cost.
                    due = [c for c in due if c not in batch]
        for candidate in due:
            if self._way(candidate) == "ordinary" and self._left > 0 and not self._has_answer:
                self._say()
                self._note(candidate, self._tester.run(candidate))

    def _due(self, share: int) -> Iterator[Candidate]:
        costs = {
            candidate: _COST[way] for candidate in self._waiting if (way := self._way(candidate))
        }
        order = sorted(costs, key=lambda candidate: -candidate.weight / costs[candidate])
        totals = accumulate(costs[candidate] for candidate in order)
        return (c for c, total in zip(order, totals, strict=True) if total <= share)

    def _way(self, candidate: Candidate) -> Way | None:
        way = self._waiting.get(candidate)
        return way if self._tester.can_screen else way and "ordinary"

    def _note(self, candidate: Candidate, seen: Screened) -> None:
        way = self._waiting.pop(candidate)
        if seen.outcome == "unsure":
            self._waiting[candidate] = "ordinary"
            return
        if seen.outcome == "slow" and way == "quick":
            self._waiting[candidate] = "patient"
        self.seen[candidate] = seen

    def _confirm(self) -> bool:
        """Tries the survivors until one holds. Past the budget, only the best few."""
        for number, candidate in enumerate(self.survivors):
            self._progress.doing("Running the whole suite, with and without the best edit")
            if number >= _LATE_CONFIRMATIONS and self._left <= 0:
                del self.seen[candidate]
                continue
            self.seen[candidate] = self._tester.confirm(candidate, self.seen[candidate])
            if self.seen[candidate].outcome == "survived":
                return True
        return False

    def _say(self) -> None:
        self._progress.doing(f"Trying fix templates: {len(self.seen):,} of {self._total:,} edits")
