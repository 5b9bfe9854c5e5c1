"""Finds where a value that differs came from.

A local variable is followed by its name. Recordings do not say which object is which, so a field or
a shared container is followed by its name and its printed value.
"""

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import islice

from faultlens.reproduce.divergence import findings
from faultlens.reproduce.divergence.alignment import Pair
from faultlens.reproduce.divergence.comparison import Comparison
from faultlens.reproduce.divergence.differences import Difference
from faultlens.reproduce.divergence.findings import Finding
from faultlens.reproduce.divergence.frames import Moment

_CANDIDATES = 3


class DataFlow:
    def __init__(self, runs: Comparison) -> None:
        self._runs = runs

    def sources(self, reader: Pair, name: str, value: Difference) -> Iterator[Finding]:
        """Where a name got the value that a statement read, likeliest first."""
        calls, root = reader.owner, name.partition(".")[0]
        local, since = self._assignment(reader, name, value)
        given = self._runs.argument(calls, root) if calls.caller and not since else None
        if since:
            is_explained = not since.is_in_both or self._runs.output(since, name) == value
        else:
            is_explained = given == value
        if not is_explained:
            yield from islice(self._other_writes(reader, name, value, since), _CANDIDATES)
        if local:
            yield local
        elif given and calls.caller:
            yield Finding("argument", calls.caller, root, given, calls)
        else:
            yield Finding("input", reader, name, value)

    def changes_under(self, changed: Finding) -> list[Finding]:
        """What the calls of a statement made, of which its value shows a trace. Latest first."""
        found, value = [], changed.difference
        for pair in (inner for calls in changed.pair.calls for inner in calls.walk()):
            found += findings.results(self._runs, pair)
            for name in _outputs(pair):
                if "." not in name and name in pair.moment.syntax.assigns:
                    continue
                if pair.is_in_both and (output := self._runs.output(pair, name)):
                    found.append(Finding("variable", pair, name, output))
                elif not pair.is_in_both and _shows_in(pair, name, value):
                    found.append(Finding("variable", pair, changed.name, value))
        return [one for one in reversed(found) if one.difference.resembles(value)]

    def echoes(self, later: Finding) -> Iterator[Finding]:
        """The same difference earlier on, from where it went through a library or a file."""
        is_over = self._finished_before(later.pair)
        earlier = (one for one in reversed(self._distinctive) if is_over(one.pair))
        if later.kind == "failure":
            said = f"{later.difference.failing} {later.pair.moment.syntax.text}"
            alike = (one for one in earlier if one.difference.is_quoted_in(said))
        else:
            alike = (one for one in earlier if one.difference.is_part_of(later.difference))
        return islice(alike, _CANDIDATES)

    def _assignment(
        self, reader: Pair, name: str, value: Difference
    ) -> tuple[Finding | None, Pair | None]:
        """The last statement of the same call that wrote it, with what differed there."""
        pairs = reader.owner.pairs
        for pair in map(pairs.__getitem__, range(reader.position - 1, -1, -1)):
            sides = (moment for moment in (pair.failing, pair.passing) if moment)
            if written := next(filter(None, (_written(moment, name) for moment in sides)), None):
                if not pair.is_in_both:
                    return Finding("variable", pair, name, value), pair
                found = self._runs.output(pair, written)
                # What holds it may print alike.
                written, found = (
                    (name, value) if not found and written != name else (written, found)
                )
                return Finding("variable", pair, written, found) if found else None, pair
        return None, None

    def _other_writes(
        self, reader: Pair, name: str, value: Difference, since: Pair | None
    ) -> Iterator[Finding]:
        order, is_over = self._runs.order, self._finished_before(reader)
        is_container = value.failing.endswith((")", "]", "}"))
        for pair, written, found in reversed(self._writes):
            if since and order[pair] <= order[since]:
                return
            if not is_over(pair):
                continue
            ours, theirs = (m and m.after(written) for m in (pair.failing, pair.passing))
            is_named = written.rpartition(".")[2] == name.rpartition(".")[2]
            is_same = ours == value.failing or theirs == value.passing
            is_inside = is_container and "." in written and found and found.is_part_of(value)
            if (is_same and (is_named or is_container)) or is_inside:
                yield Finding("variable", pair, written, found or value)

    @cached_property
    def _writes(self) -> list[tuple[Pair, str, Difference | None]]:
        """Those that differ, and with no difference those that one run alone made."""
        writes = ((pair, name) for pair in self._runs.order for name in _outputs(pair))
        compared = ((pair, name, self._runs.output(pair, name)) for pair, name in writes)
        return [
            (pair, name, found) for pair, name, found in compared if found or not pair.is_in_both
        ]

    @cached_property
    def _distinctive(self) -> list[Finding]:
        order = self._runs.order
        found = [Finding("variable", pair, name, d) for pair, name, d in self._writes if d]
        for pair in order:
            found += findings.results(self._runs, pair)
            if pair.is_in_both and pair.is_edited and pair.moment.frame.has_lines:
                found.append(findings.edit(pair))
        found.sort(key=lambda one: order[one.pair])
        return [one for one in found if one.difference.is_distinctive]

    def _finished_before(self, reader: Pair) -> Callable[[Pair], bool]:
        order, above = self._runs.order, set[Pair]()
        caller = reader.owner.caller
        while caller:
            above.add(caller)
            caller = caller.owner.caller
        return lambda pair: order[pair] < order[reader] and pair not in above


def _outputs(pair: Pair) -> list[str]:
    sides = (moment for moment in (pair.failing, pair.passing) if moment)
    return list(dict.fromkeys(name for moment in sides for name in moment.outputs))


def _shows_in(alone: Pair, name: str, value: Difference) -> bool:
    """Whether what one run alone wrote is in that run's value, and not in the other's."""
    own, other = (value.failing, value.passing) if alone.failing else (value.passing, value.failing)
    after = alone.moment.after(name) or ""
    written = f"{name.rpartition('.')[2]}={after}" if "." in name else after
    return after == own or (written in own and written not in other)


def _written(moment: Moment, name: str) -> str | None:
    """The name itself, or the object that holds it if that was assigned."""
    holders = (one for one in moment.syntax.assigns if name.startswith(f"{one}."))
    return name if name in moment.outputs else next(holders, None)
