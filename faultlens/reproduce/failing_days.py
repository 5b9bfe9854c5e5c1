"""Finds the days on which a test fails. It knows nothing of how a test is run."""

import calendar
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

from faultlens.core.text import some

# In days from a failing one. A week day by day, since a longer step could skip a weekend.
_WEEK = (1, 2, 3, 4, 5, 6)
_BACK = (*_WEEK, *(16 * 3**power for power in range(8)))
# In other parts of a month and of a year.
_AHEAD = (*_WEEK, 17, 47, 195, 400)
# A slow build must not run into the next day.
_LATE = time(23, 30)


@dataclass(frozen=True)
class FailingDays:
    # To follow "it fails only".
    words: str
    # The nearest times found on either side of where it began, or else of where it ends.
    passes_at: datetime
    fails_at: datetime
    # It failed on every later day that was tried.
    is_lasting: bool = False


class _NotRunError(Exception):
    pass


class DaySearch:
    """The search, from one time at which the test passes and one at which it fails.

    Both are in the tests' time zone. Days are tried at the time of day of the failing one.
    """

    def __init__(
        self, fails: Callable[[datetime], bool | None], passing: datetime, failing: datetime
    ) -> None:
        """`fails` gives None for a time at which the test does not run."""
        self._ask, self._passing, self._failing = fails, passing, failing

    def run(self) -> FailingDays:
        with suppress(_NotRunError):
            if found := self._search():
                return found
        words = f"at some dates: on {self._failing.date()}, and not on {self._passing.date()}"
        return FailingDays(words, self._passing, self._failing)

    def _search(self) -> FailingDays | None:
        passing, failing = self._passing, self._failing
        if self._is_by_the_hour():
            words = f"at some times of day: at {failing:%H:%M}, and not at {passing:%H:%M}"
            return FailingDays(words, passing, failing)
        known = (passing.date() - failing.date()).days
        if passing < failing:
            first = self._edge([*(-n for n in _BACK if -n > known), known, known - 1])
            last = self._edge(_AHEAD)
        else:
            first = self._edge(-n for n in _AHEAD)
            last = self._edge([*(n for n in _BACK if n < known), known, known + 1])
        if first is not None and last is not None:
            return FailingDays(self._pattern(first, last), self._at(first - 1), self._at(first))
        if first is not None and passing < failing:
            return self._lasting(first)
        if last is not None and passing > failing:
            return FailingDays(f"until {self._day(last)}", self._at(last + 1), self._at(last))
        return None

    def _is_by_the_hour(self) -> bool:
        """Whether it turns from failing to passing and back, on two days in a row."""
        hour = self._passing.timetz()
        others = (datetime.combine(self._day(n), hour) for n in (0, 1))
        return not any(map(self._fails, others)) and self._on(1)

    def _edge(self, steps: Iterable[int]) -> int | None:
        """The last failing day before the first of these on which it passes."""
        bad = 0
        for good in steps:
            if not self._on(good):
                break
            bad = good
        else:
            return None
        while abs(good - bad) > 1:
            middle = (good + bad) // 2
            good, bad = (good, middle) if self._on(middle) else (middle, bad)
        return bad

    def _lasting(self, first: int) -> FailingDays:
        """It may have begun on the day before, later than the time of day that was tried."""
        good, bad = self._at(first - 1), self._at(first)
        late = datetime.combine(good.date(), _LATE, good.tzinfo)
        if good < late and self._fails(late):
            bad = late
        return FailingDays(f"from {bad.date()} on", good, bad, is_lasting=True)

    def _pattern(self, first: int, last: int) -> str:
        if last - first < 6 and (weekly := self._weekdays(first, last)):
            return f"on {weekly}"
        start, end = self._day(first), self._day(last)
        span = f"on {start}" if first == last else f"from {start} to {end}"
        months = [divmod(12 * end.year + end.month + n, 12) for n in range(3)]
        ends = [_last_of(year, month + 1) for year, month in months]
        is_at_the_end = end == _last_of(end.year, end.month)
        alike = (
            ends if is_at_the_end else [e.replace(day=end.day) for e in ends if e.day >= end.day]
        )
        again = [day for day in alike if self._on((day - self._day(0)).days)]
        if again == alike and first == last:
            which = "the last day" if is_at_the_end else f"day {end.day}"
            return f"on {which} of a month, such as {end}"
        return span + f", and again on {some(list(map(str, again)))}" * bool(again)

    def _weekdays(self, first: int, last: int) -> str | None:
        if not all(self._on(n + 7) for n in range(first, last + 1)):
            return None
        failing = [n for n in range(first, first + 7) if self._on(n)]
        # A week that lies elsewhere in its month.
        if any(self._on(n + 49) != (n in failing) for n in range(first, first + 7)):
            return None
        *others, final = (f"{calendar.day_name[self._day(n).weekday()]}s" for n in failing)
        return f"{', '.join(others)} and {final}" if others else final

    def _on(self, days: int) -> bool:
        return not days or self._fails(self._at(days))

    def _fails(self, when: datetime) -> bool:
        if (fails := self._ask(when)) is None:
            raise _NotRunError
        return fails

    def _at(self, days: int) -> datetime:
        return self._failing + timedelta(days=days)

    def _day(self, days: int) -> date:
        return self._at(days).date()


def _last_of(year: int, month: int) -> date:
    return date(year, month, calendar.monthrange(year, month)[1])
