"""Finds where a chain of commits turns from good to bad. It knows nothing of git or tests."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal

Mark = Literal["good", "bad", "skipped"]

# So many commits in a row that cannot be tested are taken for the end of what can be.
_SKIPS_IN_A_ROW = 3
# With no good commit found, what came before so many of the newest relevant ones is tried.
_LAST_TRIES = 12


@dataclass
class Chain:
    """A chain of commits to search. Position 0 is the newest, and is bad."""

    length: int
    # Takes a position, and whether it is only a check.
    test: Callable[[int, bool], Mark]
    has_budget: Callable[[], bool]
    # In order, the positions that change something which the test uses. Only these are searched,
    # until the results show that it was another.
    relevant: Sequence[int] = ()
    marks: dict[int, Mark] = field(default_factory=lambda: {0: "bad"})

    @property
    def good(self) -> int | None:
        """The newest good position. Whatever lies beyond it broke, and was fixed, earlier."""
        return min((at for at, mark in self.marks.items() if mark == "good"), default=None)

    @property
    def bad(self) -> int:
        end = self.good or self.length
        return max(at for at, mark in self.marks.items() if mark == "bad" and at < end)

    def mark(self, position: int, *, is_check: bool = False) -> Mark:
        if position not in self.marks:
            self.marks[position] = self.test(position, is_check)
        return self.marks[position]

    def search(self, may_have_fixed: Callable[[int, int], Iterable[int]], most_checks: int) -> bool:
        """Searches for the boundary, and returns whether it is known to be the newest one.

        Bisection alone finds some boundary. If the test broke, was fixed and broke again, that may
        be the old one, and its commit innocent of today's failure. So `may_have_fixed` takes the
        good and the bad position, and names the newer ones at which it might have passed.
        """
        self._gallop()
        while True:
            while (position := self._next()) is not None and self.has_budget():
                self.mark(position)
            newer = may_have_fixed(self.good, self.bad) if self.good else self._passed_over()
            # Oldest first, since a break is mostly fixed soon.
            untried = sorted(set(newer) - self.marks.keys(), reverse=True)
            if not any(self.mark(at, is_check=True) == "good" for at in untried[:most_checks]):
                return len(untried) <= most_checks

    def _passed_over(self) -> list[int]:
        """A test also fails where what it tests was not yet written, beyond where it passed."""
        stops = [at + 1 for at in self.relevant if at < self.bad] if self.has_budget() else []
        return stops[:_LAST_TRIES]

    def _gallop(self) -> None:
        distance, skips, last = 1, 0, self.length - 1
        # What comes before each relevant position.
        stops = [at + 1 for at in self.relevant] or range(1, self.length)
        while (
            self.good is None
            and last not in self.marks
            and skips < _SKIPS_IN_A_ROW
            and self.has_budget()
        ):
            position = min([*stops[distance - 1 : distance], last])
            skips = skips + 1 if self.mark(position) == "skipped" else 0
            distance *= 2

    def _next(self) -> int | None:
        bad, end = self.bad, self.good or self.length
        known = sorted({end, *(at for at in self.marks if bad <= at < end)})
        gaps = [(low, high) for low, high in pairwise(known) if high - low > 1]
        # A gap beside a known result can move that result. One between two skips seldom does.
        telling = [gap for gap in gaps if gap[0] == bad or gap[1] == self.good]
        if not telling and self.good is None and len(known) > 4 * _SKIPS_IN_A_ROW:
            return None
        widest = max(telling or gaps, key=lambda gap: gap[1] - gap[0], default=None)
        if not widest:
            return None
        return self._middle(*widest) if widest == (bad, self.good) else sum(widest) // 2

    def _middle(self, bad: int, good: int) -> int:
        """The position that leaves half of the relevant ones on either side."""
        left = [at for at in self.relevant if bad <= at < good]
        if len(left) > 1:
            return left[len(left) // 2]
        # The last one is tested from both sides.
        return next(
            (at for it in left for at in (it, it + 1) if bad < at < good), (bad + good) // 2
        )
