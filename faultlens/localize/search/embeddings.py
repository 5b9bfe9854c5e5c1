"""Ranks symbols by their embeddings.

A query embeds only the best that the other channels found. All the symbols of an index are
embedded by the nightly refresh, and then those that share no word with a query are found too.
"""

import io
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
import orjson

from faultlens.core.atomic_write import write_file
from faultlens.core.git.repository import Tree
from faultlens.core.hashing import digest
from faultlens.core.source.symbols import MODULE
from faultlens.localize.index.blobs import PRODUCT
from faultlens.localize.index.building import Index
from faultlens.localize.index.cache import Cache
from faultlens.localize.index.cleaning import cleaned
from faultlens.localize.index.corpus import best_first
from faultlens.localize.index.entries import Hit, IndexEntry
from faultlens.localize.search.encoders import Vectors, embed
from faultlens.localize.search.query import Query
from faultlens.store.store import Store

# More than a model reads.
_LINES = 40


def source_texts(store: Store, tree: Tree, symbols: Sequence[IndexEntry]) -> list[str]:
    """What a model is shown of each symbol."""
    paths = {entry.path or "" for entry in symbols}
    tree.prefetch(paths)
    lines = {path: tree.lines(path) for path in paths}
    texts = [
        "\n".join([f"{entry.path} {entry.symbol}", *map(str.strip, own[:_LINES])])
        for entry in symbols
        for own in [lines[entry.path or ""][entry.lines[0] - 1 : entry.lines[1]]]
    ]
    return [text for [text] in cleaned(store.redactor, [[text] for text in texts])]


def by_meaning(
    store: Store, model: str, tree: Tree, query: Query, symbols: Sequence[IndexEntry]
) -> list[Hit]:
    """The symbols by cosine similarity to the query. Raises `ModelError`."""
    vectors = embed(
        Cache(store.home.cache), model, [query.text, *source_texts(store, tree, symbols)]
    )
    return best_first(map(Hit, symbols, (vectors[1:] @ vectors[0]).tolist()))


def nearest(store: Store, model: str, index: Index, query: Query, limit: int) -> list[IndexEntry]:
    """The symbols nearest to the query, of those that `embed_index` saw and are unchanged."""
    file = _file(index, model)
    if not file.exists():
        return []
    vectors, rows = _read(file, file.stat().st_mtime_ns)
    [wanted] = embed(Cache(store.home.cache), model, [query.text])
    found = (
        IndexEntry(**orjson.loads(rows[row])) for row in np.argsort(-(vectors @ wanted))[:limit]
    )
    files = index.tree.entries
    return [e for e in found if e.path in files and files[e.path].object_id == e.source]


def embed_index(store: Store, model: str, index: Index) -> int:
    """Embeds an index's product symbols and counts them. Only new texts run the model."""
    everything = index.symbols.having(PRODUCT, limit=len(index.symbols) + 1)
    symbols = [entry for entry in everything if entry.symbol != MODULE]
    if symbols:
        vectors = embed(Cache(store.home.cache), model, source_texts(store, index.tree, symbols))
        rows = np.frombuffer(b"\n".join(map(orjson.dumps, symbols)), np.uint8)
        np.savez(content := io.BytesIO(), vectors=vectors.astype(np.float16), entries=rows)
        write_file(_file(index, model), content.getvalue())
    return len(symbols)


def _file(index: Index, model: str) -> Path:
    return index.folder / f"vectors-{digest(model)}.npz"


@lru_cache(maxsize=1)
def _read(file: Path, _written: int) -> tuple[Vectors, list[bytes]]:
    with np.load(file) as kept:
        return kept["vectors"].astype(np.float32), kept["entries"].tobytes().split(b"\n")
