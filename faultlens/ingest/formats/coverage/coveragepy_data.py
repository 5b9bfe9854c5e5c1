"""coverage.py's data file, `.coverage`. SQLite reads it many times faster than that library."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from functools import lru_cache

import numpy as np

from faultlens.core.errors import InputError
from faultlens.ingest import limits
from faultlens.ingest.evidence import Evidence, Format
from faultlens.ingest.formats.coverage.contexts import evidence_of, tests_of
from faultlens.ingest.formats.coverage.hits import Hits, expecting
from faultlens.ingest.sources import Source

# Unchanged since coverage.py 5.0.
_SCHEMA = 7
_TABLES = {"coverage_schema", "file", "context", "line_bits", "arc"}
# Its bitmaps count from the least significant bit of a byte, and ours from the most.
_MIRROR = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))
_ARCS = """
    SELECT file_id, context_id, group_concat(fromno), group_concat(tono)
    FROM arc GROUP BY file_id, context_id
"""


def _recognizes(source: Source) -> bool:
    return source.magic.startswith(b"SQLite format 3\0") and b"coverage_schema" in source.magic


def _read(source: Source) -> Evidence:
    # Immutable: nothing is locked or written beside the user's file.
    address = f"{source.path.resolve().as_uri()}?mode=ro&immutable=1"
    try:
        with (
            closing(sqlite3.connect(address, uri=True)) as database,
            expecting(source, "coverage.py data"),
        ):
            _check_schema(source, database)
            paths = {key: str(path) for key, path in database.execute("SELECT id, path FROM file")}
            contexts = dict(database.execute("SELECT id, context FROM context"))
            tests = tests_of(contexts.values())
            hits, unseen = Hits(source), dict(paths)
            for file, context, bitmap in _bitmaps(source, database):
                hits.add_bitmap(tests[contexts[context]], paths[file], bitmap)
                unseen.pop(file, None)
    except sqlite3.Error as error:
        raise InputError(source.name, f"a damaged or cut-off coverage file: {error}") from None
    for path in unseen.values():
        hits.add(None, path, ())
    return evidence_of(hits, tests)


def _check_schema(source: Source, database: sqlite3.Connection) -> None:
    # A view under one of these names could run for ever.
    tables = {name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE rootpage")}
    if missing := _TABLES - tables:
        raise InputError(source.name, f"not coverage.py data: it has no table {min(missing)}")
    [(version,)] = database.execute("SELECT max(version) FROM coverage_schema")
    if version != _SCHEMA:
        raise InputError(
            source.name,
            f"coverage.py schema {version} is unknown; use `coverage json --show-contexts`",
        )


def _bitmaps(source: Source, database: sqlite3.Connection) -> Iterator[tuple[int, int, bytes]]:
    for file, context, bits in database.execute(
        "SELECT file_id, context_id, numbits FROM line_bits"
    ):
        if bits and bits[0] & 1:  # An empty module runs "line 0".
            bits = bytes([bits[0] - 1]) + bits[1:]
        bitmap = bits.rstrip(b"\0").translate(_MIRROR)
        limits.LINE_NUMBER.check(source.name, 8 * (len(bitmap) - 1))
        yield file, context, bitmap

    # With branch coverage there are only arcs. Many tests take the same way through a file.
    @lru_cache(maxsize=4096)
    def ends(starts: str, targets: str) -> bytes:
        lines = np.fromstring(f"{starts},{targets}", dtype=np.int64, sep=",")
        lines = lines[lines > 0]  # The others are a function's entry and exit.
        limits.LINE_NUMBER.check(source.name, lines.max(initial=0))
        return np.packbits(np.bincount(lines)).tobytes()

    for file, context, starts, targets in database.execute(_ARCS):
        yield file, context, ends(starts, targets)


FORMAT = Format("coverage.py", 1, _recognizes, _read)
