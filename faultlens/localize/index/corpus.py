"""Entries of one sort in tantivy. Each sort stands apart, since BM25 compares with the average.

Queries are built from terms and never parsed, so no text has a meaning as syntax.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path

import orjson
import tantivy
from tantivy import Occur, Query

from faultlens.localize.index.entries import Hit, IndexEntry, Passage

# A word of a name or a subject, against one of the text below it.
_TITLE_WEIGHT = 0.5
# Of a long text, the terms that say most.
_MOST_TERMS = 128
_WRITER_BYTES = 128 << 20


class Corpus:
    def __init__(self, folder: Path | None = None) -> None:
        """Without a folder it is new, and lives in memory. Raises `ValueError` for damage."""
        self._index = tantivy.Index.open(str(folder)) if folder else tantivy.Index(_schema())
        self._index.config_reader("manual")
        self._searcher = self._index.searcher()

    @staticmethod
    def create(folder: Path) -> None:
        folder.mkdir(parents=True)
        tantivy.Index(_schema(), str(folder))

    @classmethod
    def of(cls, passages: Iterable[Passage]) -> "Corpus":
        corpus = cls()
        corpus.change(passages)
        return corpus

    def __len__(self) -> int:
        return self._searcher.num_docs

    def change(self, added: Iterable[Passage], removed: Sequence[str] = ()) -> None:
        """First remove the entries that have any of the links in `removed`."""
        writer = self._index.writer(_WRITER_BYTES, num_threads=1)
        for link in removed:
            writer.delete_documents_by_term("links", link)
        for entry, title, body in added:
            document = tantivy.Document()
            document.add_text("title", title)
            document.add_text("body", body)
            document.add_text("links", entry.links)
            document.add_integer("time", entry.time or 0)
            document.add_bytes("entry", orjson.dumps(entry))
            writer.add_document(document)
        writer.commit()
        writer.wait_merging_threads()
        self._index.reload()
        self._searcher = self._index.searcher()

    def search(self, weights: Mapping[str, float], limit: int, *links: str) -> list[Hit]:
        """BM25 for the weighted terms, among the entries that have all of `links`."""
        telling = {
            term: weight * self.rarity(found)
            for term, weight in weights.items()
            if (found := max(self._searcher.doc_freq(field, term) for field in ("title", "body")))
        }
        clauses = [
            (Occur.Should, Query.boost_query(_term(field, term), share * weights[term]))
            for term in sorted(telling, key=lambda term: (-telling[term], term))[:_MOST_TERMS]
            for field, share in (("title", _TITLE_WEIGHT), ("body", 1))
        ]
        if not clauses:
            return []
        query = Query.boolean_query(clauses)
        if links:
            query = query.and_must_match(Query.const_score_query(_having(links), 0))
        hits = self._searcher.search(query, limit, count=False).hits
        return best_first(Hit(self._entry(address), score) for score, address in hits)

    def having(self, *links: str, limit: int) -> list[IndexEntry]:
        """The entries that have all of `links`, the newest first."""
        found = self._searcher.search(_having(links), limit, count=False, order_by_field="time")
        return [self._entry(address) for _, address in found.hits]

    def count(self, *links: str) -> int:
        return int(self._searcher.search(_having(links), 1).count)  # type: ignore[attr-defined]

    def rarity(self, found: int) -> float:
        """BM25's weight for something that `found` entries have."""
        return math.log(1 + (max(len(self) - found, 0) + 0.5) / (found + 0.5))

    def _entry(self, address: tantivy.DocAddress) -> IndexEntry:
        return IndexEntry(**orjson.loads(self._searcher.doc(address)["entry"][0]))


def best_first(hits: Iterable[Hit]) -> list[Hit]:
    """Ties stand in an order that does not depend on how the index came to be."""

    def order(hit: Hit) -> tuple[float, str, int, str]:
        entry = hit.entry
        return -round(hit.score, 5), entry.path or "", entry.first_line or 0, entry.source

    return sorted(hits, key=order)


def _having(links: Iterable[str]) -> Query:
    return Query.boolean_query([(Occur.Must, _term("links", link)) for link in links])


def _term(field: str, term: str) -> Query:
    return Query.term_query(_schema(), field, term, "basic" if field == "links" else "freq")


@cache
def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    for field, detail in (("title", "freq"), ("body", "freq"), ("links", "basic")):
        builder.add_text_field(field, tokenizer_name="whitespace", index_option=detail)
    builder.add_integer_field("time", fast=True)
    builder.add_bytes_field("entry", stored=True)
    return builder.build()
