"""Follows a failure back along what differs from a passing run, to where that began.

The causes of a difference are the differences in what it was computed from, or the branch that led
to it. So one that never reaches the failure, such as a changed log message, is never visited. The
search goes depth first, the likeliest cause first, and ends at the furthest acceptable origin.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from faultlens.cases.explanation import NO_ERROR, RAISED
from faultlens.core.source.roles import is_test_path
from faultlens.core.stacks.models import Stack
from faultlens.reproduce.divergence import findings
from faultlens.reproduce.divergence.alignment import CallPair, Pair
from faultlens.reproduce.divergence.comparison import Comparison
from faultlens.reproduce.divergence.control_flow import branch, parting
from faultlens.reproduce.divergence.data_flow import DataFlow
from faultlens.reproduce.divergence.differences import Difference
from faultlens.reproduce.divergence.findings import Finding
from faultlens.reproduce.divergence.syntax import HANDLERS

_MAX_FINDINGS = 10_000


@dataclass(frozen=True)
class Slice:
    # From the origin to the failure.
    findings: list[Finding]
    # Otherwise it goes only as far back as differences could be followed.
    has_origin: bool


class Slicer:
    def __init__(self, runs: Comparison, failure: Stack | None) -> None:
        raised = failure.exceptions[0] if failure else None
        outermost = reversed(raised.frames) if raised else ()
        # The failing line of the test, for a failure after which the test goes on.
        self._place = next(((f.path, f.line) for f in outermost if f.in_repo and f.line), None)
        self._error = ": ".join(filter(None, [raised.type, raised.message])) if raised else "failed"
        self._runs = runs
        self._data = DataFlow(runs)

    def back_to(self, is_origin: Callable[[Finding], bool], *, only_ends: bool) -> Slice:
        """With `only_ends`, a finding that has a cause of its own is never the origin."""
        path: list[Finding] = []
        waiting = [self._failures()]
        seen: set[object] = set()
        furthest: list[Finding] = []
        is_end = False
        while waiting and len(seen) < _MAX_FINDINGS:
            if finding := next(waiting[-1], None):
                key = finding.kind, finding.pair, finding.name, finding.callee
                if is_end := key not in seen:
                    seen.add(key)
                    path.append(finding)
                    waiting.append(self._causes_or_echoes(finding))
                continue
            if path and (is_end or not only_ends) and is_origin(path[-1]):
                return Slice(path[::-1], has_origin=True)
            furthest, is_end = furthest if len(furthest) > 1 else path[::-1], False
            waiting.pop()
            del path[-1:]
        return Slice(furthest, has_origin=False)

    def first_change(self, *, is_minimal: bool) -> Finding | None:
        """The first difference in changed code, if all of that matters or it is one function."""
        runs = self._runs.as_begun()
        edited = [
            p for p in runs.order if p.is_edited and not is_test_path(p.moment.frame.call.path)
        ]
        functions = {(p.moment.frame.call.path, p.moment.frame.call.symbol) for p in edited}
        if not edited or not edited[0].moment.frame.has_lines:
            return None
        if len(functions) > 1 and not is_minimal:
            return None
        if shown := next((found for pair in edited for found in _made_by(runs, pair)), None):
            return shown
        return findings.edit(min(edited, key=lambda p: (not p.moment.decision, not p.is_in_both)))

    def _failures(self) -> Iterator[Finding]:
        [top] = self._runs.root.pairs
        failed = Difference(self._error, NO_ERROR)
        for result in reversed(findings.results(self._runs, top)):
            if result.difference.failing.startswith(RAISED):
                yield Finding("failure", result.pair, "", failed)
                return
        path, line = self._place or ("", 0)
        for pair in self._runs.order:
            if (
                (moment := pair.failing)
                and moment.frame.call.path == path
                and line in moment.syntax.lines
            ):
                yield Finding("failure", pair, "", failed)
        # A service may fail only in what it answers.
        yield from () if self._place else findings.results(self._runs, top)

    def _causes_or_echoes(self, finding: Finding) -> Iterator[Finding]:
        causes = self._causes(finding)
        if first := next(causes, None):
            yield first
            yield from causes
        elif not finding.is_edited:
            yield from self._data.echoes(finding)

    def _causes(self, finding: Finding) -> Iterator[Finding]:
        pair, kind = finding.pair, finding.kind
        if kind == "input" or kind == "edit":
            return
        if not pair.is_in_both:
            yield from parting(self._runs, pair)
            return
        last = pair.owner.pairs[-1]
        fell_off = pair.failing and not pair.failing.next and not pair.failing.frame.call.raised
        if kind == "result" and fell_off and pair.moment.decision is not None and not last.failing:
            yield from parting(self._runs, last)
        yield from self._within(pair, finding)
        if finding.difference.failing.startswith(RAISED):
            # The passing run may have raised it too, and caught it.
            later = pair.owner.pairs[pair.position :]
            handlers = (one for one in later if one.moment.syntax.kind in HANDLERS)
            yield from (findings.edit(one) for one in handlers if one.is_edited)
        if kind != "variable" and pair.moment.syntax.kind == "with_statement":
            # It may have expected an exception of its body.
            for inner in reversed(pair.owner.pairs[: pair.position]):
                if inner.failing and inner.failing.syntax is pair.moment.syntax:
                    break
                yield from self._within(inner, finding)

    def _within(self, pair: Pair, effect: Finding) -> Iterator[Finding]:
        """What differs among the calls that a statement made and the values that it read."""
        calls, moment = pair.calls, pair.moment
        if effect.callee and effect.callee in calls:
            calls = calls[: calls.index(effect.callee)]
        earlier, has_lines = set(calls), moment.frame.has_lines
        results = [one for one in findings.results(self._runs, pair) if one.callee in earlier]
        absorbed = self._absorbed(calls) if has_lines and effect.kind != "argument" else set()

        def is_evident(cause: Difference) -> bool:
            return cause.is_part_of(effect.difference) or _is_raise(cause)

        def is_doubtful(name: str, value: Difference) -> bool:
            is_own = name == effect.name or is_evident(value)
            return not is_own and (value.failing in absorbed or value.is_of_objects)

        def is_likely(result: Finding) -> bool:
            """A call that the statement does not name may be for anything that a library does."""
            is_named = result.pair.moment.frame.call.symbol in moment.syntax.text
            return has_lines and (is_named or effect.kind != "argument")

        # Any other way back leads through the arguments of these.
        if evident := [one for one in results if is_evident(one.difference)]:
            yield from evident
            return
        yield from filter(is_likely, sorted(results, key=lambda one: one.difference.is_of_objects))
        if effect.kind in ("variable", "result"):
            yield from self._data.changes_under(effect)
        inputs = sorted(self._runs.inputs(pair), key=lambda one: not is_evident(one[1]))
        for name, value in inputs:
            yield from () if is_doubtful(name, value) else self._data.sources(pair, name, value)
        # An edit here is a surer cause than any of the rest.
        if effect.is_edited:
            return
        yield from () if has_lines else results
        # An unchanged statement can reach new code, such as an override or a decorator.
        lone = (findings.lone_call(c) for c in reversed(calls) if not (c.failing and c.passing))
        yield from (call for call in lone if call.is_edited)
        for name, value in inputs:
            yield from self._data.sources(pair, name, value) if is_doubtful(name, value) else ()

    def _absorbed(self, calls: list[CallPair]) -> set[str]:
        """The values that a call took in and came out the same for."""
        same = (c.failing for c in calls if c.failing and c.passing and not self._runs.result(c))
        return {value for frame in same for value in frame.call.arguments.values()}


def _made_by(runs: Comparison, pair: Pair) -> Iterator[Finding]:
    """What a statement that both runs came to assigned, decided or returned otherwise."""
    if not pair.failing or not pair.passing:
        return
    if pair.failing.syntax.kind == "return_statement":
        if found := runs.result(pair.owner):
            yield Finding("result", pair, "", found, pair.owner)
    # After the last line that was recorded, the values are those of the call's end.
    elif pair.failing.next and pair.passing.next:
        for name in pair.moment.outputs:
            if found := runs.output(pair, name):
                yield Finding("variable", pair, name, found)
        if pair.failing.decision != pair.passing.decision and runs.is_steady(pair.passing):
            yield branch(pair)


def _is_raise(found: Difference) -> bool:
    return any(text.startswith(RAISED) for text in (found.failing, found.passing))
