"""The hybrid search: every channel fused, with a boost for what changed lately."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace

from faultlens.core.settings import Settings
from faultlens.core.source.symbols import is_source
from faultlens.localize.index.building import Index
from faultlens.localize.index.corpus import Corpus, best_first
from faultlens.localize.index.edges import Edges
from faultlens.localize.index.entries import Hit, IndexEntry
from faultlens.localize.index.notes import note_passages
from faultlens.localize.search import embeddings, encoders
from faultlens.localize.search.channels import WEIGHTS, Channels
from faultlens.localize.search.connections import Edge, edges_of
from faultlens.localize.search.fusion import fused
from faultlens.localize.search.query import Query
from faultlens.store import audit
from faultlens.store.store import Store

_OTHER_WEIGHTS = {"commits": 1.0, "changes": 0.7, "notes": 1.0}
# What a change in the commit itself adds to a score. It halves with each half-life of age.
_RECENT = 0.1
# A test repeats the words of the code that it tests, which is more often what is looked for.
_TEST = 0.7
_NOTES = 20
_BOOSTED = 100
_RERANKED = 30
_DAY_S = 86_400


class HybridSearch:
    def __init__(self, store: Store, settings: Settings, index: Index) -> None:
        self._store, self._settings, self._index = store, settings, index
        self._edges = Edges(index)
        self._notes = Corpus.of(note_passages(store.warehouse, index, settings.history.depth))
        self._now = int(index.repository.git.text("log", "-1", "--format=%ct", index.commit) or 0)

    def find(self, text: str, limit: int, kinds: Collection[str] = ()) -> list[Hit]:
        """The best hits, with scores from 0 to 1 that compare only within one answer."""
        query = Query(text, self._store.redactor)
        channels = Channels(self._store, self._settings.retrieval, self._edges, query)
        found = channels.named() | {
            "commits": channels.matching_messages,
            "changes": channels.matching_hunks,
            "notes": self._notes.search(query.terms, _NOTES),
        }
        named = {hit.entry for hit in channels.paths}
        hits = [
            hit
            for hit in fused(found, WEIGHTS | _OTHER_WEIGHTS)
            for entry in [hit.entry]
            # Unless it was asked for, a source file is found through its symbols.
            if (entry.kind in kinds if kinds else entry in named or not _is_source_file(entry))
        ]
        boosted = (self._boosted(hit) for hit in hits[: max(limit, _BOOSTED)])
        hits = self._reranked(query, best_first(boosted))[:limit]
        audit.record(
            self._store.home,
            "retrieval",
            {"query": text, "result": repr([hit.entry for hit in hits])},
            via="search",
            repo=self._index.repository.name,
            commit=self._index.commit,
            items=len(hits),
        )
        return [
            Hit(_landed(self._edges, hit.entry), hit.score / hits[0].score, hit.reason)
            for hit in hits
        ]

    def edges(self, hit: Hit) -> list[Edge]:
        return edges_of(self._store.warehouse, self._edges, hit.entry)

    def _boosted(self, hit: Hit) -> Hit:
        entry, edges = hit.entry, self._edges
        change = edges.last_change(entry.path or "") if entry.kind in ("symbol", "file") else entry
        factor = _TEST if "test" in entry.linked("role") else 1
        if change and change.time:
            days = max(0, self._now - change.time) / _DAY_S
            factor *= 1 + _RECENT * 0.5 ** (days / self._settings.ranking.half_life_days)
        return hit._replace(score=hit.score * factor)

    def _reranked(self, query: Query, hits: list[Hit]) -> list[Hit]:
        """The hits, with the best symbols reordered by the cross-encoder."""
        model = self._settings.retrieval.reranker
        places = [at for at, hit in enumerate(hits) if hit.entry.kind == "symbol"][:_RERANKED]
        reranked = list(hits)
        if places and encoders.is_usable(model):
            symbols = [hits[at].entry for at in places]
            texts = embeddings.source_texts(self._store, self._index.tree, symbols)
            with suppress(encoders.ModelError):
                scores = dict(
                    zip(places, encoders.relevance(model, query.text, texts), strict=True)
                )
                for new, old in zip(
                    places, sorted(places, key=lambda at: -scores[at]), strict=True
                ):
                    reranked[new] = hits[old]._replace(score=hits[new].score)
        return reranked


def _is_source_file(entry: IndexEntry) -> bool:
    return entry.kind == "file" and is_source(entry.path or "")


def _landed(edges: Edges, entry: IndexEntry) -> IndexEntry:
    symbol = edges.landing(entry) if entry.kind == "hunk" else None
    return replace(entry, symbol=symbol.symbol) if symbol else entry
