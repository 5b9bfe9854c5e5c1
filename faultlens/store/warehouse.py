"""The DuckDB file. Every connection is short and holds a file lock."""

import shutil
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import duckdb

import faultlens_sql
from faultlens.core.errors import FaultlensError
from faultlens.core.home import Home
from faultlens.store import schema
from faultlens.store.batches import Batches
from faultlens.store.connections import Connections, fetch_interruptibly, is_of_the_file
from faultlens.store.lingering import Lingering
from faultlens.store.locks import locked

if TYPE_CHECKING:
    import polars as pl


def rows_of(
    connection: duckdb.DuckDBPyConnection, query: str, /, **parameters: object
) -> list[dict[str, Any]]:
    return as_dicts(connection.execute(faultlens_sql.query(query), parameters))


def as_dicts(cursor: duckdb.DuckDBPyConnection) -> list[dict[str, Any]]:
    names = [column[0] for column in cursor.description]
    return [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]


class Warehouse:
    def __init__(self, home: Home, batches: Batches) -> None:
        self._home = home
        self._batches = batches
        self._connections = Connections(home.warehouse)
        self._lingering: Lingering[duckdb.DuckDBPyConnection] | None = None

    @contextmanager
    def busy(self) -> Iterator[None]:
        """For work that reads many times in a row."""
        outer, self._lingering = self._lingering, (own := self._lingering or Lingering())
        try:
            yield
        finally:
            self._lingering = outer
            own.close()

    def refresh(self) -> int:
        """Migrate if need be, and load the new batches in one transaction. Returns their count."""
        with self._writing():
            return self._refresh()

    def rebuild(self) -> int:
        """Make the file anew from the batches, so that nothing deleted lingers in it."""
        with self._writing():
            # The file may hold the last whole copy of a batch that is damaged.
            self._batches.check()
            self._remove_file()
            return self._refresh()

    def drop(self, choose: Callable[[duckdb.DuckDBPyConnection], Collection[str]]) -> None:
        """Delete the batches that `choose` names, all or none, and make the file anew.

        Nothing is loaded between the choice and the deletion. Deleting rows would give no space
        back, and would lose a record that a batch which stays has delivered too.
        """
        with self._writing():
            self._refresh()
            with self._connections.open(read_only=True) as connection:
                chosen = choose(connection)
            if chosen:
                self._batches.check(but=chosen)
                self._batches.doom(chosen)
                self._refresh()

    def rows(self, query: str, /, **parameters: object) -> list[dict[str, Any]]:
        """Run one of `faultlens_sql`'s queries."""
        with self.reading() as connection:
            return rows_of(connection, query, **parameters)

    def change(self, query: str, /, **parameters: object) -> None:
        """Run a statement on a table that is derived from the others, and so is in no batch."""
        with self._writing():
            self._refresh()
            with self._connections.open(read_only=False) as connection:
                connection.execute(faultlens_sql.query(query), parameters)

    def frame(self, query: str, /, **parameters: object) -> "pl.DataFrame":
        import polars as pl

        with self.reading() as connection:
            relation = connection.sql(faultlens_sql.query(query), params=parameters)
            return pl.DataFrame(relation.to_arrow_table())

    def ask(self, sql: str) -> tuple[list[str], list[tuple[Any, ...]]]:
        """Run a user's read-only statement. Returns its column names and rows."""
        with self.reading(apart=True) as connection:
            try:
                if len(connection.extract_statements(sql)) != 1:
                    raise FaultlensError("give exactly one SQL statement")
                rows = fetch_interruptibly(connection, sql)
                return [column[0] for column in connection.description], rows
            except duckdb.Error as error:
                if is_of_the_file(error):
                    raise
                raise FaultlensError(f"the query failed: {error}") from None

    def export(self, target: Path) -> None:
        with self.reading():
            shutil.copyfile(self._home.warehouse, target)

    def reading(self, *, apart: bool = False) -> AbstractContextManager[duckdb.DuckDBPyConnection]:
        """A read-only connection that sees every batch written so far."""
        if (lingering := self._lingering) and (apart or self._is_stale()):
            lingering.close()
        if lingering and not apart:
            return lingering.connection(self._reading)
        return self._reading(apart)

    @contextmanager
    def _reading(self, apart: bool = False) -> Iterator[duckdb.DuckDBPyConnection]:
        stale = self._is_stale()
        while True:
            if stale:
                self.refresh()
            with locked(self._home.locks, "warehouse", exclusive=False):
                if self._home.warehouse.exists():
                    with self._connections.open(read_only=True, apart=apart) as connection:
                        if schema.is_current(connection):
                            yield connection
                            return
            stale = True

    def _writing(self) -> AbstractContextManager[None]:
        if self._lingering:
            self._lingering.close()
        return locked(self._home.locks, "warehouse")

    def _is_stale(self) -> bool:
        return self._batches.any_new() or bool(self._batches.doomed())

    def _remove_file(self) -> None:
        # The file first: without its log it would pass for whole, and lack the last batches.
        self._home.warehouse.unlink(missing_ok=True)
        self._home.warehouse.with_suffix(".duckdb.wal").unlink(missing_ok=True)

    def _refresh(self) -> int:
        doomed = self._batches.doomed()
        if doomed or not self._home.warehouse.exists():
            self._remove_file()
        if doomed:
            self._batches.discard_doomed()
        with self._connections.open(read_only=False) as connection:
            new = self._batches.new()
            # An empty or outdated file is checked against every batch, not only the new ones.
            batches = new if schema.is_current(connection) else self._batches.loaded() + new
            connection.begin()
            schema.migrate(connection)
            replaced: set[str] = set()
            if batches:
                # Imported late: it brings Arrow, which reading commands do without.
                from faultlens.store.loader import load

                replaced = load(connection, batches)
            connection.commit()
        # First, so that after a kill the batch that replaces them is still new, and says so again.
        for batch_id in replaced:
            self._batches.discard(batch_id)
        for batch_id in (b.manifest.batch_id for b in new if b.manifest.batch_id not in replaced):
            self._batches.mark_loaded(batch_id)
        return len(batches)
