"""One query against one index, by every channel that ranks code."""

from contextlib import suppress
from functools import cached_property

from faultlens.core.settings import Retrieval
from faultlens.core.source.symbols import MODULE
from faultlens.localize.index.blobs import PRODUCT, TEST
from faultlens.localize.index.commits import HUNK, MESSAGE
from faultlens.localize.index.edges import Edges
from faultlens.localize.index.entries import Hit, IndexEntry, link
from faultlens.localize.search import embeddings, encoders, exact, graph_propagation
from faultlens.localize.search.fusion import fused, summed
from faultlens.localize.search.query import Query
from faultlens.localize.search.quotes import quoted_symbols
from faultlens.store.store import Store

# What a first place in each channel counts for when they are fused.
WEIGHTS = {
    "text": 1.0,
    "file_text": 0.5,
    "names": 1.0,
    "paths": 1.0,
    "quotes": 2.0,
    "messages": 0.25,
    "hunks": 0.25,
    "graph": 0.25,
    "embedding": 1.0,
}
_DEPTH = 200
_CHANGES = 20
_SEEDS = 8


class Channels:
    """A query's hits by channel: symbols and files, best first, computed on first use."""

    def __init__(
        self,
        store: Store,
        settings: Retrieval,
        edges: Edges,
        query: Query,
        *,
        product_only: bool = False,
    ) -> None:
        self.index, self.query, self.edges = edges.index, query, edges
        self._store, self._settings = store, settings
        self._scope = (PRODUCT,) if product_only else ()

    def named(self, *names: str) -> dict[str, list[Hit]]:
        """The named channels, or all of them, without those that found nothing."""
        return {name: hits for name in names or WEIGHTS if (hits := getattr(self, name))}

    @cached_property
    def without_models(self) -> list[Hit]:
        return fused(self.named(*(name for name in WEIGHTS if name != "embedding")), WEIGHTS)

    @cached_property
    def text(self) -> list[Hit]:
        return self.index.symbols.search(self.query.terms, _DEPTH, *self._scope)

    @cached_property
    def file_text(self) -> list[Hit]:
        return self.index.files.search(self.query.terms, _DEPTH, *self._scope)

    @cached_property
    def names(self) -> list[Hit]:
        return summed(exact.named_symbols(self.edges, self.query, *self._scope))

    @cached_property
    def paths(self) -> list[Hit]:
        return self._in_scope(summed(exact.named_places(self.edges, self.query)))

    @cached_property
    def quotes(self) -> list[Hit]:
        return summed(quoted_symbols(self.edges, self.query, *self._scope))

    @cached_property
    def matching_messages(self) -> list[Hit]:
        return self.index.history.search(self.query.terms, _CHANGES, MESSAGE)

    @cached_property
    def matching_hunks(self) -> list[Hit]:
        return self.index.history.search(self.query.terms, _CHANGES, HUNK)

    @cached_property
    def messages(self) -> list[Hit]:
        return self._in_scope(
            summed(graph_propagation.changed_files(self.edges, self.matching_messages))
        )

    @cached_property
    def hunks(self) -> list[Hit]:
        self.index.tree.prefetch({hit.entry.path or "" for hit in self.matching_hunks})
        return self._in_scope(
            summed(graph_propagation.changed_symbols(self.edges, self.matching_hunks))
        )

    @cached_property
    def graph(self) -> list[Hit]:
        """The call-graph neighbours of the best hits, and what matching tests call."""
        best = fused(self.named("text", "names", "paths"), WEIGHTS)
        seeds = [hit for hit in best if hit.entry.kind == "symbol"][:_SEEDS]
        tests = self.index.symbols.search(self.query.terms, _SEEDS, TEST) if self._scope else []
        near = (
            v for hits in (seeds, tests) for v in graph_propagation.neighbours(self.edges, hits)
        )
        return self._in_scope(summed(near))[:_DEPTH]

    @cached_property
    def embedding(self) -> list[Hit]:
        store, model, most = self._store, self._settings.embedding_model, self._settings.embed_best
        if encoders.is_usable(model):
            found = (hit.entry for hit in self.without_models)
            best = [e for e in found if e.kind == "symbol" and e.symbol != MODULE][:most]
            with suppress(encoders.ModelError):
                best += embeddings.nearest(store, model, self.index, self.query, most)
                if symbols := list(dict.fromkeys(best)):
                    return embeddings.by_meaning(store, model, self.index.tree, self.query, symbols)
        return []

    def best_in(self, file: IndexEntry, limit: int) -> list[IndexEntry]:
        found = self.index.symbols.search(self.query.terms, limit, link("in", file.path))
        return [hit.entry for hit in found] or self.edges.symbols_in(file.path or "")[:limit]

    def _in_scope(self, hits: list[Hit]) -> list[Hit]:
        return [hit for hit in hits if all(wanted in hit.entry.links for wanted in self._scope)]
