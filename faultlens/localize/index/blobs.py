"""Turns files into passages: one for the whole, and one for each symbol."""

import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath
from typing import Any

import orjson

from faultlens.core.decoding import decode_source
from faultlens.core.git.repository import Tree
from faultlens.core.source.roles import is_test_path
from faultlens.core.source.symbols import MODULE, Symbol, is_source, language_of, outline
from faultlens.ingest.git_history.paths import storable
from faultlens.localize.index import references
from faultlens.localize.index.cache import Cache
from faultlens.localize.index.cleaning import cleaned
from faultlens.localize.index.entries import IndexEntry, Passage, link
from faultlens.localize.index.selection import is_written_by_hand
from faultlens.localize.index.terms import terms
from faultlens.store.redaction.redactor import Redactor

PRODUCT = link("role", "product")
TEST = link("role", "test")


def file_passages(
    cache: Cache, recipe: str, redactor: Redactor, tree: Tree, files: Mapping[str, str]
) -> Iterator[tuple[Passage, list[Passage]]]:
    """Each file with its symbols. A blob is parsed once, wherever it stands."""
    paths = defaultdict(list)
    for path, blob in files.items():
        paths[blob + PurePosixPath(path).suffix].append(path)

    def parse(wanted: list[str]) -> dict[str, bytes]:
        tree.prefetch(paths[key][0] for key in wanted)
        contents = {key: tree.read(paths[key][0]) for key in wanted}
        split = {
            key: parts(paths[key][0], content) if is_written_by_hand(content) else {}
            for key, content in contents.items()
            if content is not None
        }
        texts = [[*found.values(), *(symbol.name for symbol in found)] for found in split.values()]
        return {
            key: zlib.compress(orjson.dumps(_parsed(paths[key][0], list(found), clean)), 1)
            for (key, found), clean in zip(split.items(), cleaned(redactor, texts), strict=True)
        }

    for key, value in cache.fetch(f"blob {recipe}", list(paths), parse):
        if parsed := orjson.loads(zlib.decompress(value)):
            yield from (_placed(storable(path), files[path], **parsed) for path in paths[key])


def parts(path: str, content: bytes) -> dict[Symbol, str]:
    """Each symbol's own lines. A class has those outside its members, and so has the module."""
    lines = decode_source(content).removesuffix("\n").split("\n")
    symbols, module = outline(path, content), Symbol(MODULE, 1, len(lines))
    owners = {MODULE: module}
    owned = defaultdict(list)
    for number, line in enumerate(lines, 1):
        symbol = symbols.at(number) or module
        if not (symbol.is_function or symbol.is_binding):
            symbol = owners.setdefault(symbol.name, symbol)
        owned[symbol].append(line)
    return {symbol: "\n".join(lines) for symbol, lines in owned.items()}


def placed_link(path: str) -> str:
    role = TEST if is_test_path(path) else PRODUCT if is_source(path) else ""
    return f"{link('in', path)} {role}"


def title_of(path: str, symbol: str) -> str:
    stem = path.rpartition("/")[2].partition(".")[0]
    return terms(f"{stem} {symbol.replace(MODULE, '')}")


def _parsed(path: str, found: list[Symbol], clean: list[str]) -> dict[str, Any] | None:
    """Of the path, only its suffix may have a bearing on this."""
    if not found:
        return None
    texts, names = clean[: len(found)], clean[len(found) :]
    whole = "\n".join(texts)
    if is_source(path):
        links = [link("imports", name) for name in references.imports(language_of(path), whole)]
    else:
        links = [link("key", key) for key in references.settings(PurePosixPath(path).suffix, whole)]
    symbols = [
        (name, symbol.first_line, symbol.last_line, _links(name, text), terms(text))
        for symbol, name, text in zip(found, names, texts, strict=True)
    ]
    return {"links": " ".join(sorted(set(links))), "symbols": symbols}


def _links(name: str, text: str) -> str:
    own = name.rpartition(".")[2]
    links = [
        *([link("defines", own)] if own.isidentifier() else []),
        *(link("calls", called) for called in references.calls(text) - {own}),
        *(link("key", key) for key in references.keys(text)),
    ]
    return " ".join(sorted(links))


def _placed(
    path: str, blob: str, links: str, symbols: list[tuple[str, int, int, str, str]]
) -> tuple[Passage, list[Passage]]:
    place = placed_link(path)
    file = Passage(
        IndexEntry("file", path, None, blob, links=f"{place} {links}"),
        terms(path.removesuffix(PurePosixPath(path).suffix)),
        " ".join(body for *_, body in symbols),
    )
    return file, [
        Passage(
            IndexEntry("symbol", path, name, blob, first, last, links=f"{place} {own}"),
            title_of(path, name),
            body,
        )
        for name, first, last, own, body in (symbols if is_source(path) else ())
        if body or name != MODULE
    ]
