"""The lines worth scoring, each with its function and its counts of tests."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

import polars as pl

from faultlens.core.source.packages import Packages
from faultlens.core.source.symbols import MODULE, language_of
from faultlens.localize.ranking.inputs import RankingInputs
from faultlens.localize.ranking.retrieved import channels_of, retrieved_lines
from faultlens.localize.ranking.spectra import LINE
from faultlens.localize.ranking.words import identifiers, words

_SYMBOL = {"symbol": pl.String, "first_line": pl.Int64, "last_line": pl.Int64}
_COUNTS = ("failed", "weight", "passed")
_MAX_RELATED_FILES = 40
_IMPORT = re.compile(r"import|require\(|^#include|^use ")


def candidates(inputs: RankingInputs) -> pl.DataFrame:
    """The lines to score.

    Columns: path, line, symbol, first_line, last_line, failed, weight, passed, used_at.
    """
    if channels := channels_of(inputs):
        return _of_an_issue(inputs, retrieved_lines(channels))
    framed = [(f.path, f.line) for failure in inputs.case.failures for f in inputs.frames(failure)]
    counts = inputs.counts.with_columns(used_at=pl.lit(None, pl.String))
    related = _related_files(inputs)
    known = {*counts["path"], *inputs.changed[0]["path"], *related}
    counts = pl.concat([counts, _constants(inputs, sorted(filter(inputs.is_product, known)))])
    counts = counts.unique(list(LINE), keep="first", maintain_order=True)

    sources = [
        counts.select(*LINE),
        inputs.changed[0],
        *(trace.lines.select(*LINE) for trace in inputs.execution_traces),
        pl.DataFrame([*framed, *inputs.span_places], schema=LINE, orient="row"),
    ]
    if not any(map(inputs.is_product, inputs.counts["path"].unique())):
        sources.append(_without_lines_per_test(inputs, related))
    lines = with_symbols(inputs, pl.concat(sources).unique())
    # A file that does not parse has no symbol at the very line that is wrong.
    broken = [
        (path, line, MODULE, line, line)
        for path, line in set(framed)
        if inputs.is_product(path) and line and not inputs.outline(path).at(line)
    ]
    lines = pl.concat([lines, pl.DataFrame(broken, schema=LINE | _SYMBOL, orient="row")])
    return lines.join(counts, on=list(LINE), how="left").with_columns(pl.col(*_COUNTS).fill_null(0))


def _of_an_issue(inputs: RankingInputs, retrieved: pl.DataFrame) -> pl.DataFrame:
    """What retrieval found, and the lines of the text's stack traces. No test has run any."""
    framed = [(f.path, f.line) for failure in inputs.case.failures for f in inputs.frames(failure)]
    inputs.tree.prefetch(retrieved["path"].unique())
    lines = with_symbols(inputs, pl.DataFrame(framed, schema=LINE, orient="row"))
    return (
        pl.concat([lines, retrieved])
        .unique(list(LINE), keep="first", maintain_order=True)
        .join(inputs.counts.clear(), on=list(LINE), how="left")
        .with_columns(pl.col(*_COUNTS).fill_null(0), used_at=pl.lit(None, pl.String))
    )


def with_symbols(inputs: RankingInputs, lines: pl.DataFrame) -> pl.DataFrame:
    """The lines that are product code, each with its function or statement."""
    paths = sorted(filter(inputs.is_product, lines["path"].unique()))
    inputs.tree.prefetch(paths)
    rows = [
        (path, line, symbol.name, symbol.first_line, symbol.last_line)
        for path, numbers in lines.filter(pl.col("path").is_in(paths))
        .group_by("path")
        .agg("line")
        .iter_rows()
        for outline in [inputs.outline(path)]
        for line in numbers
        if (symbol := outline.at(line)) and not symbol.is_test
    ]
    return pl.DataFrame(rows, schema=LINE | _SYMBOL, orient="row").join(lines, on=list(LINE))


def _constants(inputs: RankingInputs, paths: list[str]) -> pl.DataFrame:
    """The constants, each with the counts of the most suspicious line that reads it.

    A constant is set on import, before any test, so no test's coverage has it.
    """
    inputs.tree.prefetch([*paths, *inputs.counts["path"].unique()])
    defined = [
        (path, symbol.first_line, symbol.name.rpartition(".")[2])
        for path in paths
        for source in [inputs.tree.lines(path)]
        for symbol in inputs.outline(path).symbols
        if symbol.is_binding
        and not symbol.is_test
        and _is_set_once(path, source[symbol.first_line - 1 : symbol.last_line])
    ]
    names = {name for _, _, name in defined}
    text = {path: inputs.tree.lines(path) for path in inputs.counts["path"].unique()}
    uses = [
        (path, line, name)
        for path, line in inputs.counts.select(*LINE).iter_rows()
        if line <= len(text[path])
        for name in identifiers(text[path][line - 1]) & names
    ]
    schema = LINE | {"name": pl.String}
    best_use = (
        pl.DataFrame(uses, schema=schema, orient="row")
        .join(inputs.counts, on=list(LINE))
        .sort("weight", "passed", "path", "line", descending=[True, False, False, False])
        .unique("name", keep="first")
        .select("name", *_COUNTS, used_at=pl.format("{}:{}", "path", "line"))
    )
    return pl.DataFrame(defined, schema=schema, orient="row").join(best_use, on="name").drop("name")


def _is_set_once(path: str, statement: list[str]) -> bool:
    """Whether a binding is a constant. Java sets an instance field where coverage shows it."""
    text = " ".join(statement)
    return language_of(path) != "java" or ("static" in identifiers(text) and "=" in text)


def _related_files(inputs: RankingInputs) -> list[str]:
    """Files that the failing tests are named after, import, or mention in their errors."""
    named, mentioned = set[str](), set[str]()
    for failure in inputs.case.failures:
        named |= words(failure.path or failure.classname or "")
        mentioned |= identifiers(failure.headline)
    for path in inputs.test_files:
        imports = (line for line in inputs.tree.lines(path) if _IMPORT.search(line))
        mentioned |= identifiers(" ".join(imports))

    def stem(path: str) -> str:
        file = PurePosixPath(path)
        return file.parent.name if file.stem in ("__init__", "index") else file.stem

    product = list(filter(inputs.is_product, inputs.tree.entries))
    by_name = [path for path in product if words(stem(path)) and words(stem(path)) <= named]
    by_mention = [path for path in product if stem(path) in mentioned]
    beside = [f.path for f in inputs.case.failures if f.path and inputs.is_product(f.path)]
    related = beside + by_name + by_mention + _of_the_same_crate(inputs, product)
    return list(dict.fromkeys(related))[:_MAX_RELATED_FILES]


def _of_the_same_crate(inputs: RankingInputs, product: list[str]) -> list[str]:
    """A Rust test imports its crate or its parent module, and so names no file."""
    named = inputs.test_files | {failure.path or "" for failure in inputs.case.failures}
    tests = [path for path in named if path.endswith(".rs")]
    if not tests:
        return []
    packages = Packages(inputs.tree)
    crates = set(map(packages.owner, tests))
    return [path for path in product if path.endswith(".rs") and packages.owner(path) in crates]


def _without_lines_per_test(inputs: RankingInputs, related: list[str]) -> pl.DataFrame:
    """What the whole run reached, if that is known, and else the start of each related symbol."""
    if not inputs.trust and inputs.spectra.covers(None):
        return inputs.spectra.lines_of(None)
    return pl.DataFrame(list(_starts(inputs, related)), schema=LINE, orient="row")


def _starts(inputs: RankingInputs, paths: list[str]) -> Iterator[tuple[str, int]]:
    for path in paths:
        symbols = inputs.outline(path).symbols
        yield from ((path, s.first_line) for s in symbols if s.is_function or s.is_binding)
