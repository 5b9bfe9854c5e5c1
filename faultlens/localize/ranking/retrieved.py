"""Turns a case into a search query, and search hits into candidates and signal values."""

from collections.abc import Iterable
from functools import lru_cache
from itertools import islice

import polars as pl

from faultlens.core.source.symbols import MODULE
from faultlens.localize.index.building import open_index
from faultlens.localize.index.edges import Edges
from faultlens.localize.index.entries import Hit, IndexEntry
from faultlens.localize.ranking.inputs import RankingInputs
from faultlens.localize.ranking.spectra import LINE
from faultlens.localize.search.channels import WEIGHTS, Channels
from faultlens.localize.search.fusion import fused
from faultlens.localize.search.query import Query

_PLACE = {"path": pl.String, "symbol": pl.String, "first_line": pl.Int64}
_FAILURES = 3
_MESSAGE_CHARACTERS = 1000
_CANDIDATES = 400
# A file that is found as a whole brings in this many of its best symbols.
_FILES, _PER_FILE = 20, 5


@lru_cache(maxsize=1)
def query_of(inputs: RankingInputs) -> Query:
    """The case's search query. A failure's title is its test's name and failing statement."""
    title, rest = [], []
    for test, failure in islice(inputs.failures.items(), _FAILURES):
        title += [failure.name or "", failure.signature.statement or ""]
        raised, source = failure.stack.exceptions[0], inputs.sources.get(test)
        rest += [raised.type or "", (raised.message or "")[:_MESSAGE_CHARACTERS]]
        rest += [step.text for step in source.steps if step.bearing] if source else []
    return Query(inputs.case.issue or "\n".join([" ".join(title), *rest]), inputs.store.redactor)


@lru_cache(maxsize=1)
def channels_of(inputs: RankingInputs) -> Channels | None:
    """The search channels of an issue. Other cases have none, so they wait for no index."""
    if not inputs.case.issue:
        return None
    store, settings, uncommitted = inputs.store, inputs.settings, inputs.case.subject.uncommitted
    index = open_index(store, settings, inputs.repository, inputs.commit, uncommitted)
    return Channels(store, settings.retrieval, Edges(index), query_of(inputs), product_only=True)


def retrieved_lines(channels: Channels) -> pl.DataFrame:
    """The first line of each symbol that was found, with that symbol."""
    found = [hit.entry for hit in fused(channels.named(), WEIGHTS)]
    symbols = [entry for entry in found if entry.kind == "symbol"][:_CANDIDATES]
    for file in [entry for entry in found if entry.kind == "file"][:_FILES]:
        symbols += channels.best_in(file, _PER_FILE)
    channels.index.tree.prefetch({entry.path or "" for entry in symbols})
    # A fault is in a function or a statement, so a class gives way to its first members.
    symbols = [m for entry in symbols for m in channels.edges.members(entry)[:_PER_FILE] or [entry]]
    rows = [
        (entry.path, entry.first_line, entry.symbol, *entry.lines)
        for entry in dict.fromkeys(symbols)
        if entry.symbol != MODULE and (entry.path or "") in channels.index.tree
    ]
    return pl.DataFrame(rows, LINE | _PLACE | {"last_line": pl.Int64}, orient="row")


def best_symbols(inputs: RankingInputs, lines: pl.DataFrame, limit: int) -> list[IndexEntry]:
    """The candidates that the signals so far put first."""
    best = (
        lines.group_by(*_PLACE)
        .agg(pl.max("last_line", "score"))
        .sort("score", *_PLACE, descending=[True, False, False, False])
        .head(limit)
    )
    return [
        IndexEntry("symbol", path, symbol, inputs.tree.entries[path].object_id, first, last)
        for path, symbol, first, last, _ in best.iter_rows()
    ]


def valued(lines: pl.DataFrame, hits: Iterable[Hit], most: float = 0) -> pl.DataFrame | None:
    """The lines with their symbol's or file's score, as a share of the best or of `most`."""
    hits = list(hits)
    if not hits or (most := max(most, *(hit.score for hit in hits))) <= 0:
        return None
    said = {(hit.entry.path, hit.entry.symbol, hit.entry.first_line): hit for hit in hits}
    rows = [
        (*place, max(hit.score, 0) / most, hit.reason)
        for place in lines.select(*_PLACE).unique().iter_rows()
        if (hit := said.get(place) or said.get((place[0], None, None)))
    ]
    schema = _PLACE | {"value": pl.Float64, "reason": pl.String}
    return lines.join(pl.DataFrame(rows, schema, orient="row"), on=list(_PLACE), how="left")


def explained(hits: list[Hit], reason: str) -> list[Hit]:
    """The hits, with this reason on the first five."""
    return [hit._replace(reason=reason if at < 5 else None) for at, hit in enumerate(hits)]
