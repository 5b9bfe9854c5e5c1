"""A worker's own warehouse, made from the shared batches, which it leaves where they are."""

from duckdb import DuckDBPyConnection as Connection

from faultlens.core.home import Home
from faultlens.store import schema
from faultlens.store.batches import Batch, Batches
from faultlens.store.locks import locked
from faultlens.store.warehouse import Warehouse, rows_of

# Between so many, the store's own loader gets its turn.
_AT_ONCE = 500


class Replica(Warehouse):
    def __init__(self, home: Home, batches: Batches) -> None:
        assert home.replica
        super().__init__(Home(home.replica), batches)
        self._shared_locks = home.locks
        self._seen: set[str] | None = None

    def _is_stale(self) -> bool:
        return self._batches.ids() != self._seen

    def _refresh(self) -> int:
        ids = self._batches.ids()
        with self._connections.open(read_only=False) as connection:
            loaded = self._catch_up(connection, ids)
            has_pruned = not _held(connection) <= ids
        if has_pruned:
            self._remove_file()
            return self._refresh()
        self._seen = ids
        return loaded

    def _catch_up(self, connection: Connection, ids: set[str]) -> int:
        from faultlens.store.loader import load

        connection.begin()
        schema.migrate(connection)
        found = self._found(sorted(ids - _held(connection)))
        missing = [b.manifest.batch_id for b in sorted(found, key=lambda b: b.manifest.written_ns)]
        for start in range(0, len(missing), _AT_ONCE):
            # Batches are moved and deleted only under this lock.
            with locked(self._shared_locks, "warehouse", exclusive=False):
                load(connection, self._found(missing[start : start + _AT_ONCE]))
        connection.commit()
        return len(missing)

    def _found(self, ids: list[str]) -> list[Batch]:
        return list(filter(None, map(self._batches.find, ids)))


def _held(connection: Connection) -> set[str]:
    return {row["batch_id"] for row in rows_of(connection, "batch_ids")}
