"""Short connections to a DuckDB file.

Starting an engine takes longer than most of our queries. So one without a file is kept, and the
file is attached to it for just as long as it is needed.
"""

import errno
import os
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

import duckdb
from duckdb import DuckDBPyConnection as Connection

from faultlens.core.errors import StoreError

_CONFIG: dict[str, Any] = {
    # Users open exports with DuckDB 1.x.
    "storage_compatibility_version": "v1.4.0",
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
}

_FILE_ERRORS = (
    duckdb.IOException,
    duckdb.SerializationException,
    duckdb.TransactionException,
    duckdb.FatalException,
    duckdb.InternalException,
)
_FULL = "Nothing is lost. Make room, for instance with `faultlens prune`, and try again."
_REMEDY = (
    "If another program has it open, close that and use `faultlens export` for a copy. "
    "If it is damaged, run `faultlens rebuild`."
)


def is_of_the_file(error: duckdb.Error) -> bool:
    """And not of the query. A wrong checksum has no class of its own."""
    return isinstance(error, _FILE_ERRORS) or "Corrupt database file" in str(error)


def fetch_interruptibly(connection: Connection, sql: str) -> list[tuple[Any, ...]]:
    """For a query of any length. While it waits for its threads, DuckDB may heed no signal."""
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(lambda: connection.execute(sql).fetchall())
        try:
            return future.result()
        finally:
            # Again and again, since a query that has not begun yet would miss it.
            while not future.done():
                connection.interrupt()
                wait([future], 0.05)


@lru_cache(maxsize=2)
def _idle_engines(_path: Path, _process: int) -> list[Connection]:
    """Each serves one thread at a time. They outlast a store, which each sensor opens anew."""
    return []


class Connections:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._idle = _idle_engines(path, os.getpid())

    @contextmanager
    def open(self, *, read_only: bool, apart: bool = False) -> Iterator[Connection]:
        """`apart` is for a user's statement, which can then touch no other file or connection."""
        try:
            with (self._alone if apart else self._attached)(read_only) as connection:
                connection.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
                yield connection
        except duckdb.Error as error:
            if not is_of_the_file(error):
                raise
            cause = str(error).partition("Stack Trace")[0].strip()
            is_full = os.strerror(errno.ENOSPC) in str(error)
            raise StoreError(f"{self._path}: {cause}\n{_FULL if is_full else _REMEDY}") from None
        except RuntimeError as error:
            # DuckDB drops what a signal's handler raised, and raises this in its place.
            if str(error) == "Query interrupted":
                raise KeyboardInterrupt from None
            raise

    def _alone(self, read_only: bool) -> AbstractContextManager[Connection]:
        return duckdb.connect(self._path, read_only, _CONFIG | {"enable_external_access": False})

    @contextmanager
    def _attached(self, read_only: bool) -> Iterator[Connection]:
        try:
            engine = self._idle.pop()
        except IndexError:
            # By default a query that outgrows memory would spill into the current folder.
            spill = f"{self._path}.{uuid.uuid4().hex}.tmp"
            engine = duckdb.connect(config=_CONFIG | {"temp_directory": spill})
        path = str(self._path).replace("'", "''")
        try:
            engine.execute(f"ATTACH '{path}' AS warehouse (TYPE duckdb, READ_ONLY {read_only})")
            with engine.cursor() as connection:
                yield connection.execute("USE warehouse")
            engine.execute("DETACH warehouse")
        except BaseException:
            engine.close()
            raise
        self._idle.append(engine)
