"""The task in which the product is given only the text of a bug's issue."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from typing import Any, TypeVar

import tantivy

from faultlens.evaluation.ranks import middle_rank
from faultlens.evaluation.results import Ranks, Retrieved
from faultlens.evaluation.truth import Truth
from faultlens.localize.index.entries import Hit, IndexEntry
from faultlens.localize.ranking.inputs import RankingInputs
from faultlens.localize.ranking.retrieved import channels_of
from faultlens.localize.search.channels import WEIGHTS
from faultlens.localize.search.encoders import is_usable
from faultlens.localize.search.fusion import fused

_TOP = 10
_Place = TypeVar("_Place", bound=Hashable)


def judge_retrieval(inputs: RankingInputs, truth: Truth) -> dict[str, Any]:
    """The `baseline` and `retrieval` fields of the result."""
    channels = channels_of(inputs)
    assert channels
    found = channels.named()
    has_model = is_usable(inputs.settings.retrieval.embedding_model)
    # A channel that found nothing has missed. One that is off was not tried.
    tried = [name for name in WEIGHTS if name != "embedding" or has_model]
    rankings = {
        "bm25": plain_bm25(inputs),
        **{name: found.get(name, []) for name in tried},
        "fused": fused(found, WEIGHTS),
        **{f"no {name}": fused(found | {name: []}, WEIGHTS) for name in tried},
    }
    retrieval = {name: retrieved(hits, truth) for name, hits in rankings.items()}
    return {"baseline": Ranks(file=retrieval["bm25"].file_rank), "retrieval": retrieval}


def plain_bm25(inputs: RankingInputs) -> list[Hit]:
    """The whole issue against the path and text of each file of product code, both stemmed."""
    paths = list(filter(inputs.is_product, inputs.tree.entries))
    inputs.tree.prefetch(paths)
    analyzer = (
        tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.simple())
        .filter(tantivy.Filter.lowercase())
        .filter(tantivy.Filter.stopword("english"))
        .filter(tantivy.Filter.stemmer("english"))
        .build()
    )
    builder = tantivy.SchemaBuilder()
    builder.add_text_field("text", tokenizer_name="plain", index_option="freq")
    schema = builder.add_integer_field("number", stored=True).build()
    index = tantivy.Index(schema)
    index.register_tokenizer("plain", analyzer)
    with index.writer(num_threads=1) as writer:
        for number, path in enumerate(paths):
            text = path.encode(errors="replace") + b"\n" + (inputs.tree.read(path) or b"")
            writer.add_document(tantivy.Document(text=text.decode(errors="replace"), number=number))
    index.reload()
    clauses = [
        (tantivy.Occur.Should, tantivy.Query.boost_query(term, times))
        for word, times in Counter(analyzer.analyze(inputs.case.issue or "")).items()
        for term in [tantivy.Query.term_query(schema, "text", word, "freq")]
    ]
    searcher = index.searcher()
    return [
        Hit(IndexEntry("file", paths[searcher.doc(address)["number"][0]], None, ""), score)
        for score, address in searcher.search(
            tantivy.Query.boolean_query(clauses), len(paths) + 1
        ).hits
    ]


def retrieved(hits: list[Hit], truth: Truth) -> Retrieved:
    """Recall and nDCG are of the faulty files. A file has the score of its best hit."""
    files = _best((hit.entry.path, hit.score) for hit in hits)
    symbols = _best(((e.path, e.symbol, e.first_line), score) for e, score, _ in hits if e.symbol)
    ranks = [rank for path in truth.files if (rank := _rank(files, [path])) and rank <= _TOP]
    ideal = _gain(range(1, min(len(truth.files), _TOP) + 1))
    return Retrieved(
        file_rank=_rank(files, truth.files),
        function_rank=_rank(symbols, truth.functions),
        recall_at_10=len(ranks) / max(len(truth.files), 1),
        ndcg_at_10=min(_gain(ranks) / ideal, 1) if ideal else 0,
    )


def _best(scores: Iterable[tuple[_Place, float]]) -> dict[_Place, float]:
    return {place: round(score, 5) for place, score in sorted(scores, key=lambda pair: pair[1])}


def _rank(scores: Mapping[Any, float], right: Iterable[Hashable]) -> float | None:
    return middle_rank(list(scores.values()), list(map(set(right).__contains__, scores)))


def _gain(ranks: Iterable[float]) -> float:
    return sum(1 / math.log2(1 + rank) for rank in ranks)
