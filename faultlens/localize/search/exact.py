"""The code that a text names outright: by path, by symbol, by key or in a stack trace."""

import math
from collections.abc import Iterator

from faultlens.core.source.paths import PathMatcher
from faultlens.core.stacks.parse import find_stacks
from faultlens.localize.index.edges import Edges
from faultlens.localize.index.entries import Hit, link
from faultlens.localize.search.query import Query

_MOST_NAMES = 200
# Against a name in code, which counts 1 at most.
_PLACE = 2
# `Cart.total` is about `total` more than about `Cart`.
_QUALIFIER = 0.5


def named_symbols(edges: Edges, query: Query, *scope: str) -> Iterator[Hit]:
    """The symbols that the query names, discounted by their definitions and callers."""
    names: dict[str, float] = {}
    for dotted, weight in query.names.items():
        *owners, own = dotted.split(".")
        for part, share in {**dict.fromkeys(owners, _QUALIFIER), own: 1}.items():
            names[part] = max(share * weight, names.get(part, 0))
    symbols = edges.index.symbols
    for name in sorted(names, key=lambda name: -names[name])[:_MOST_NAMES]:
        if not (found := edges.namesakes(link("defines", name), *scope)):
            continue
        rarity = symbols.rarity(symbols.count(link("calls", name)) + 1) / symbols.rarity(1)
        for entry in found:
            owner = (entry.symbol or "").split(".")[-2:-1]
            # With its class named too, it is no longer one namesake among many.
            share = 1 if owner and owner[0] in names else 1 / math.sqrt(len(found))
            yield Hit(entry, names[name] * rarity * share, f"the text names `{name}`")
    for key, spelling in list(query.keys.items())[:_MOST_NAMES]:
        found = edges.namesakes(link("key", key), *scope) + ([] if scope else edges.settings(key))
        yield from (Hit(entry, 1 / len(found), f"it has the key `{spelling}`") for entry in found)


def named_places(edges: Edges, query: Query) -> Iterator[Hit]:
    matcher = PathMatcher(edges.index.tree.entries)
    framed = set()
    for stack in find_stacks(query.text):
        for raised in stack.exceptions:
            places = [(matcher.match(frame.path), frame.line) for frame in raised.frames]
            framed |= {frame.path for frame in raised.frames}
            own = ((path, line) for path, line in dict.fromkeys(places) if path and line)
            for depth, (path, line) in enumerate(own):
                if entry := edges.symbol_at(path, line):
                    yield Hit(entry, _PLACE / (1 + depth), "on a stack in the text")
    for spelling, number in query.paths[:_MOST_NAMES]:
        if not any(frame.endswith(spelling) for frame in framed):
            paths = matcher.candidates(spelling) or edges.modules(spelling.replace(".", "/"))
            for path in paths:
                reason = f"the text names `{spelling}`"
                if file := edges.file(path):
                    yield Hit(file, _PLACE / len(paths), reason)
                    if number and (symbol := edges.symbol_at(path, number)):
                        yield Hit(symbol, _PLACE / len(paths), f"{reason}, line {number}")
