"""What differs between a failing and a passing run, at each statement and call."""

from collections.abc import Callable, Iterator
from functools import cached_property

from faultlens.cases.explanation import RAISED
from faultlens.execution.recording import Call, Recording
from faultlens.reproduce.divergence.alignment import Alignment, CallPair, Pair
from faultlens.reproduce.divergence.differences import Difference, difference
from faultlens.reproduce.divergence.frames import Frame, Moment


class Comparison:
    def __init__(
        self,
        failing: Recording,
        passing: tuple[Recording, Recording],
        alignment: Alignment,
        *,
        as_begun: bool = False,
    ) -> None:
        """The failing run must lie between the passing ones in time.

        Code that ran too often to be recorded whole is left out, unless `as_begun`.
        """
        self._recordings, self._alignment = (failing, passing), alignment
        # A failing run that stops early needs no more calls than the passing one has recorded.
        late = {f for one in passing for f in one.skipped if one.counts[f] < failing.counts[f]}
        runs = failing, *passing
        most = {f: as_begun * min(run.counts[f] for run in runs) for f in failing.skipped | late}
        ours, theirs, again = (run.tree(most, as_begun=as_begun) for run in runs)
        self.root = CallPair(alignment, ours, theirs)
        repeated = CallPair(Alignment(alignment.passing, alignment.passing), theirs, again)
        # By a call of the first passing run and a time in it, the statement of the second.
        self._twins = {
            (pair.failing.frame.call, pair.failing.start): pair.passing
            for pair in repeated.walk()
            if pair.failing and pair.passing
        }
        self._twin_calls = {call: twin.frame.call for (call, _), twin in self._twins.items()}

    def as_begun(self) -> "Comparison":
        """With all that was recorded. It holds only up to where the runs first part."""
        alignment = Alignment(self._alignment.failing, self._alignment.passing)
        return Comparison(*self._recordings, alignment, as_begun=True)

    @cached_property
    def order(self) -> dict[Pair, int]:
        return {pair: number for number, pair in enumerate(self.root.walk())}

    def of(self, pair: Pair, value: Callable[[Moment], str | None]) -> Difference | None:
        ours, theirs = pair.failing, pair.passing
        if not ours or not theirs:
            return None
        twin = self._twin(theirs)
        return difference(value(ours), value(theirs), value(twin) if twin else None)

    def of_calls(self, calls: CallPair, value: Callable[[Call], str | None]) -> Difference | None:
        if not calls.failing or not calls.passing:
            return None
        twin = self._twin_calls.get(theirs := calls.passing.call)
        return difference(value(calls.failing.call), value(theirs), value(twin) if twin else None)

    def inputs(self, pair: Pair) -> Iterator[tuple[str, Difference]]:
        for name in pair.failing.inputs if pair.failing else ():
            if found := self.of(pair, lambda moment: moment.inputs.get(name)):  # noqa: B023
                yield name, found

    def output(self, pair: Pair, name: str) -> Difference | None:
        return self.of(pair, lambda moment: moment.after(name))

    def argument(self, calls: CallPair, name: str) -> Difference | None:
        return self.of_calls(calls, lambda call: call.arguments.get(name))

    def result(self, calls: CallPair) -> Difference | None:
        return self.of_calls(calls, ending)

    def is_steady(self, moment: Moment) -> bool:
        """Whether the second passing run came here too, and went on the same way."""
        twin = self._twin(moment)
        ways = [one.next and one.next.syntax.line for one in (moment, twin) if one]
        return len(ways) == 2 and ways[0] == ways[1]

    def _twin(self, moment: Moment) -> Moment | None:
        call = moment.frame.call
        if moment.frame.has_lines or not (twin := self._twin_calls.get(call)):
            return self._twins.get((call, moment.start))
        return Frame(twin, moment.frame.tree, with_lines=False).moments[0]


def ending(call: Call) -> str | None:
    return f"{RAISED}{call.result}" if call.raised else call.result
