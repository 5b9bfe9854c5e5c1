"""The code whose string literals a text quotes, as an issue quotes a message or an option."""

import re
from collections.abc import Iterator

from faultlens.core.source.statements import statements
from faultlens.localize.index.edges import Edges
from faultlens.localize.index.entries import Hit, IndexEntry
from faultlens.localize.index.terms import terms
from faultlens.localize.search.query import Query

_MOST_QUOTES = 24
# The index has no source text, so for each quote the best symbols by its words are read.
_READ = 30
# A piece of a message that is shorter than this may be in the quote by chance.
_TELLING_WORDS = 3
_LITERAL = re.compile(r"""(["'`])((?:\\.|(?!\1)[^\\])+)\1""")
# Where a value is put into a message, and escapes.
_GAP = re.compile(r"%(?:\(\w+\))?[-+#\d.]*[a-z]|\$?\{[^{}]*\}|\\.")


def quoted_symbols(edges: Edges, query: Query, *scope: str) -> Iterator[Hit]:
    """Each quote is one vote, shared by the symbols that have most of it."""
    for quote in query.quotes[:_MOST_QUOTES]:
        words = dict.fromkeys(terms(quote).split(), 1.0)
        entries = [hit.entry for hit in edges.index.symbols.search(words, _READ, *scope)]
        edges.index.tree.prefetch({entry.path or "" for entry in entries})
        shared: dict[IndexEntry, int] = {}
        for entry in entries:
            for line, length in _lines_with(edges, entry, quote):
                # A class has the lines of its methods too.
                if owner := edges.symbol_at(entry.path or "", line):
                    shared[owner] = max(length, shared.get(owner, 0))
        most = max(shared.values(), default=0)
        best = [entry for entry, length in shared.items() if length == most]
        yield from (Hit(entry, 1 / len(best), f"it has the text `{quote}`") for entry in best)


def _lines_with(edges: Edges, entry: IndexEntry, quote: str) -> Iterator[tuple[int, int]]:
    """The lines of code that have some of the quote, each with how many of its characters."""
    path, (first, last), tree = entry.path or "", entry.lines, edges.index.tree
    code = statements(path, tree.read(path))
    whole = re.compile(rf"(?<![\w-]){re.escape(quote)}(?![\w-])")
    for line, text in enumerate(tree.lines(path)[first - 1 : last], first):
        for _, literal in _LITERAL.findall(text) if line in code else ():
            pieces = [p for piece in _GAP.split(literal) if (p := piece.strip()) and p in quote]
            if quote == literal or (" " in quote and whole.search(literal)):
                yield line, len(quote)
            elif any(len(piece.split()) >= _TELLING_WORDS for piece in pieces):
                yield line, sum(map(len, pieces))
