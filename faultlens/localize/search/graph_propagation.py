"""Carries a match along the edges: from a change to its code, into a class, and along calls."""

from collections.abc import Iterator

from faultlens.core.text import short
from faultlens.localize.index.edges import Edges
from faultlens.localize.index.entries import Hit, IndexEntry, link
from faultlens.localize.search.fusion import reciprocal_ranks

# A fault lies more often below the code that a text describes than above it.
_CALLER = 0.3


def changed_files(edges: Edges, messages: list[Hit]) -> Iterator[Hit]:
    """The files of the matching commits, which share each commit's score."""
    for commit, share in reciprocal_ranks(messages).items():
        paths = commit.linked("changes")
        reason = f"its file was changed for a similar reason, in {short(commit.source)}"
        for file in filter(None, map(edges.file, paths)):
            yield Hit(file, share / len(paths) ** 0.5, reason)


def changed_symbols(edges: Edges, hunks: list[Hit]) -> Iterator[Hit]:
    for hunk, share in reciprocal_ranks(hunks).items():
        symbol = edges.landing(hunk)
        # A hunk that adds a whole file matched by its other symbols as likely as by this one.
        if symbol and _length(hunk) <= 2 * _length(symbol):
            yield Hit(symbol, share, f"changed for a similar reason, in {short(hunk.source)}")


def members(edges: Edges, classes: list[Hit]) -> Iterator[Hit]:
    for owner, score, _ in classes:
        for member in edges.members(owner):
            yield Hit(member, score, f"the text names its class, `{owner.symbol}`")


def neighbours(edges: Edges, seeds: list[Hit]) -> Iterator[Hit]:
    """The best matches and what is one call away. What everything calls gets little from each."""
    symbols = edges.index.symbols
    for seed, share in reciprocal_ranks(seeds).items():
        # Or a neighbour that matches a little would overtake the match that led to it.
        yield Hit(seed, share)
        for name, found in edges.callees(seed):
            weight = share / len(found) / symbols.count(link("calls", name)) ** 0.25
            yield from (
                Hit(e, weight, f"`{seed.symbol}` matches, and calls its name") for e in found
            )
        callers = edges.callers(seed)
        for caller in callers:
            yield Hit(
                caller,
                _CALLER * share / len(callers),
                f"it calls the name of `{seed.symbol}`, which matches",
            )


def _length(entry: IndexEntry) -> int:
    return entry.lines[1] - entry.lines[0] + 1
