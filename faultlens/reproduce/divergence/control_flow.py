"""Finds why one run came to a statement and the other did not."""

from collections.abc import Iterator
from itertools import takewhile

from faultlens.reproduce.divergence import findings
from faultlens.reproduce.divergence.alignment import Pair
from faultlens.reproduce.divergence.comparison import Comparison
from faultlens.reproduce.divergence.differences import Difference
from faultlens.reproduce.divergence.findings import Finding
from faultlens.reproduce.divergence.frames import Moment
from faultlens.reproduce.divergence.syntax import HANDLERS


def parting(runs: Comparison, alone: Pair) -> Iterator[Finding]:
    """The call or the branch that led there, or else the edit."""
    calls = alone.owner
    if not calls.failing or not calls.passing:
        yield findings.lone_call(calls)
        return
    pairs, start = calls.pairs, alone.position
    while start and not pairs[start - 1].is_in_both:
        start -= 1
    gap = list(takewhile(lambda pair: not pair.is_in_both, pairs[start:]))
    fork = pairs[start - 1] if start else None
    if fork and fork.failing and fork.passing:
        if not runs.is_steady(fork.passing):
            return
        firsts = [pair for pair in gap if fork.failing.next is pair.failing or pair is gap[0]]
        is_unknown = fork.failing.decision is None and not any(p.is_edited for p in firsts)
        if is_unknown or _one_raised(fork) or fork.failing.decision != fork.passing.decision:
            yield branch(fork)
            return
    edited = [pair for pair in gap if pair.is_edited and pair.position < alone.position]
    # Of the statements that one version lacks, a condition that held says most.
    deciding = [pair for pair in edited if pair.moment.decision and pair.moment.syntax.condition]
    # In code that was rewritten, only the conditions of the statement's own version count.
    deciding = [
        p for p in deciding if not alone.is_edited or bool(p.failing) == bool(alone.failing)
    ]
    yield from map(findings.edit, (deciding or ([] if alone.is_edited else edited))[:1])


def branch(fork: Pair) -> Finding:
    assert fork.failing and fork.passing
    return Finding("branch", fork, "", Difference(_way(fork.failing), _way(fork.passing)))


def _one_raised(pair: Pair) -> bool:
    def raised(moment: Moment | None) -> bool:
        if not moment:
            return False
        ends_here = moment.frame.call.raised and moment.frame.last is moment
        is_caught = moment.next and moment.next.syntax.kind in HANDLERS
        return bool(ends_here or is_caught)

    return raised(pair.failing) != raised(pair.passing)


def _way(moment: Moment) -> str:
    if moment.decision is None:
        return f"on to `{moment.next.syntax.text}`" if moment.next else "out of the function"
    if moment.syntax.condition:
        return str(moment.decision).lower()
    return "into the loop" if moment.decision else "out of the loop"
