"""The lines worth scoring, each with its function and its counts of tests."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache
from itertools import chain

import polars as pl

from faultlens.core.source.packages import Packages
from faultlens.core.source.symbols import MODULE, language_of
from faultlens.localize.ranking.inputs import RankingInputs
from faultlens.localize.ranking.retrieved import channels_of, retrieved_lines
from faultlens.localize.ranking.spectra import COUNTS, LINE, Counts, Line
from faultlens.localize.ranking.words import identifiers, words

_SYMBOL = {"symbol": pl.String, "first_line": pl.Int64, "last_line": pl.Int64}
_COLUMNS = {"case": pl.Int64} | LINE | _SYMBOL | COUNTS | {"used_at": pl.String, "text": pl.String}
_NOT_RUN = (Counts(0, 0, 0), None)
_MAX_RELATED_FILES = 40
_IMPORT = re.compile(r"import|require\(|^#include|^use ")

# By line, its symbol's name, first line and last line.
_Placed = dict[Line, tuple[str, int, int]]
# By line, its counts and, for a constant, the line that reads it and whose counts they are.
_Counted = dict[Line, tuple[Counts, str | None]]


def candidates(cases: Sequence[RankingInputs]) -> pl.DataFrame:
    """The lines to score, of cases that have the same `run`.

    Columns: case, path, line, symbol, first_line, last_line, failed, weight, passed, used_at, text.
    """
    tree, rows = cases[0].tree, []
    tree.prefetch(path for inputs in cases for path in inputs.test_files)
    related = _related_files(cases)
    framed = (path for inputs in cases for path, _ in (*_framed(inputs), *inputs.counts))
    tree.prefetch({*framed, *chain(*related)})
    for case, inputs in enumerate(cases):
        placed, counted = _lines(inputs, related[case])
        for (path, line), symbol in placed.items():
            counts, used_at = counted.get((path, line), _NOT_RUN)
            text = "".join(tree.lines(path)[line - 1 : line])
            rows.append((case, path, line, *symbol, *counts, used_at, text))
    return pl.DataFrame(rows, _COLUMNS, orient="row")


def with_symbols(inputs: RankingInputs, counts: dict[Line, Counts]) -> pl.DataFrame:
    """The lines that are product code, each with its function or statement and its counts."""
    rows = [(*line, *symbol, *counts[line]) for line, symbol in _placed(inputs, counts).items()]
    return pl.DataFrame(rows, LINE | _SYMBOL | COUNTS, orient="row")


def _lines(inputs: RankingInputs, related: list[str]) -> tuple[_Placed, _Counted]:
    framed = _framed(inputs)
    if channels := channels_of(inputs):
        # What retrieval found, and the lines of the text's stack traces. No test has run any.
        retrieved = retrieved_lines(channels).reverse().iter_rows()
        found = {(path, line): (name, a, b) for path, line, name, a, b in retrieved}
        return found | _placed(inputs, framed), {}
    run = {path for path, _ in inputs.counts}
    known = {*run, *(path for path, _ in inputs.changed[0]), *related}
    counted = _constants(inputs, sorted(filter(inputs.is_product, known)))
    counted |= {line: (counts, None) for line, counts in inputs.counts.items()}
    lines = [*counted, *inputs.changed[0], *framed, *inputs.span_places]
    for trace in inputs.execution_traces:
        lines += trace.lines.select(*LINE).iter_rows()
    if not any(map(inputs.is_product, run)):
        lines += _without_lines_per_test(inputs, related)
    # A file that does not parse has no symbol at the very line that is wrong.
    broken = {
        (path, line): (MODULE, line, line)
        for path, line in framed
        if inputs.is_product(path) and not inputs.outline(path).at(line)
    }
    return _placed(inputs, lines) | broken, counted


def _framed(inputs: RankingInputs) -> list[Line]:
    return [(f.path, f.line or 0) for it in inputs.case.failures for f in inputs.frames(it)]


def _placed(inputs: RankingInputs, lines: Collection[Line]) -> _Placed:
    paths = sorted(filter(inputs.is_product, {path for path, _ in lines}))
    inputs.tree.prefetch(paths)
    outlines = {path: inputs.outline(path) for path in paths}
    return {
        (path, line): (symbol.name, symbol.first_line, symbol.last_line)
        for path, line in lines
        if path in outlines and (symbol := outlines[path].at(line)) and not symbol.is_test
    }


def _constants(inputs: RankingInputs, paths: list[str]) -> _Counted:
    """The constants, each with the counts of the most suspicious line that reads it.

    A constant is set on import, before any test, so no test's coverage has it.
    """
    if not inputs.counts:
        return {}
    tree = inputs.tree
    tree.prefetch(paths)
    defined = [
        ((path, symbol.first_line), symbol.name.rpartition(".")[2])
        for path in paths
        for symbol in inputs.outline(path).symbols
        if symbol.is_binding
        and not symbol.is_test
        and _is_set_once(path, tree.lines(path)[symbol.first_line - 1 : symbol.last_line])
    ]
    names, best_use = {name for _, name in defined}, dict[str, tuple[Counts, str | None]]()
    uses = inputs.counts.items() if names else ()
    for (path, line), counts in sorted(uses, key=lambda it: (-it[1].weight, it[1].passed, it[0])):
        for name in identifiers("".join(tree.lines(path)[line - 1 : line])) & names:
            best_use.setdefault(name, (counts, f"{path}:{line}"))
    return {line: best_use[name] for line, name in reversed(defined) if name in best_use}


def _is_set_once(path: str, statement: list[str]) -> bool:
    """Whether a binding is a constant. Java sets an instance field where coverage shows it."""
    text = " ".join(statement)
    return language_of(path) != "java" or ("static" in identifiers(text) and "=" in text)


def _related_files(cases: Sequence[RankingInputs]) -> list[list[str]]:
    """For each, the files that its tests are named after, import, or mention in their errors."""
    by_stem = cases[0].run.by_stem
    order = {path: position for position, path in enumerate(cases[0].tree.entries)}
    spelt = [(words(stem), stem) for stem in by_stem if words(stem)]

    def files(stems: Iterable[str]) -> list[str]:
        return sorted((path for it in stems for path in by_stem.get(it, ())), key=order.__getitem__)

    @cache
    def named_after(named: frozenset[str]) -> list[str]:
        return files(stem for its, stem in spelt if its <= named)

    def related(inputs: RankingInputs) -> list[str]:
        named, mentioned = frozenset[str](), set[str]()
        for failure in inputs.case.failures:
            named |= words(failure.path or failure.classname or "")
            mentioned |= identifiers(failure.headline)
        for path in inputs.test_files:
            imports = (line for line in inputs.tree.lines(path) if _IMPORT.search(line))
            mentioned |= identifiers(" ".join(imports))
        beside = [f.path for f in inputs.case.failures if f.path and inputs.is_product(f.path)]
        found = beside + named_after(named) + files(mentioned) + _of_the_same_crate(inputs)
        return list(dict.fromkeys(found))[:_MAX_RELATED_FILES]

    return list(map(related, cases))


def _of_the_same_crate(inputs: RankingInputs) -> list[str]:
    """A Rust test imports its crate or its parent module, and so names no file."""
    named = inputs.test_files | {failure.path or "" for failure in inputs.case.failures}
    tests = [path for path in named if path.endswith(".rs")]
    if not tests:
        return []
    packages = Packages(inputs.tree)
    crates = set(map(packages.owner, tests))
    product = filter(inputs.is_product, inputs.tree.entries)
    return [path for path in product if path.endswith(".rs") and packages.owner(path) in crates]


def _without_lines_per_test(inputs: RankingInputs, related: list[str]) -> Iterator[Line]:
    """What the whole run reached, if that is known, and else the start of each related symbol."""
    if not inputs.trust and inputs.spectra.covers(None):
        yield from inputs.spectra.lines_of(None)
        return
    for path in related:
        symbols = inputs.outline(path).symbols
        yield from ((path, s.first_line) for s in symbols if s.is_function or s.is_binding)
