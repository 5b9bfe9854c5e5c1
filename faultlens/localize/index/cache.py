"""Results that depend on content alone. They can be asked for by hash, and never listed.

So homes may share one cache: whoever knows a key has the content that it was made from.
"""

import sqlite3
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from faultlens.core.errors import StoreError
from faultlens.core.hashing import digest
from faultlens.store.locks import locked

# Made and stored together, so that a killed process keeps most of its work.
_BATCH = 256
# An earlier release kept no ages, so what it made counts as old.
_IS_OLD = "key NOT IN (SELECT key FROM ages WHERE made_s >= ?)"


class Cache:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._file = folder / "content.sqlite"

    def known(self, recipe: str, hashes: Sequence[str]) -> dict[str, bytes]:
        """The values that are cached, by hash.

        `recipe` names all that a value depends on besides the content.
        """
        with self._connection() as connection:
            ask = "SELECT value FROM made WHERE key = ?"
            rows = ((h, connection.execute(ask, [_key(recipe, h)]).fetchone()) for h in hashes)
            return {hash_: row[0] for hash_, row in rows if row}

    def keep(self, recipe: str, values: Mapping[str, bytes]) -> None:
        with self._connection() as connection:
            rows = [(_key(recipe, hash_), value) for hash_, value in values.items()]
            connection.executemany("INSERT OR IGNORE INTO made VALUES (?, ?)", rows)
            now = int(time.time())
            ages = ((key, now) for key, _ in rows)
            connection.executemany("INSERT OR REPLACE INTO ages VALUES (?, ?)", ages)

    def fetch(
        self, recipe: str, hashes: Sequence[str], make: Callable[[list[str]], Mapping[str, bytes]]
    ) -> Iterator[tuple[str, bytes]]:
        """Each value, made now if need be. `make` leaves out those that it cannot make."""
        for start in range(0, len(hashes), _BATCH):
            batch = hashes[start : start + _BATCH]
            values = self.known(recipe, batch)
            if lacking := [hash_ for hash_ in dict.fromkeys(batch) if hash_ not in values]:
                made = make(lacking)
                self.keep(recipe, made)
                values |= made
            yield from ((hash_, values[hash_]) for hash_ in batch if hash_ in values)

    def older_than(self, cutoff_s: float) -> tuple[int, int]:
        """The number and the size of the values that were made before then."""
        if not self._file.exists():
            return 0, 0
        with self._connection() as connection:
            ask = f"SELECT count(*), total(length(value)) FROM made WHERE {_IS_OLD}"
            number, size = connection.execute(ask, [cutoff_s]).fetchone()
            return number, int(size)

    def forget(self, cutoff_s: float) -> None:
        with self._connection() as connection:
            connection.execute(f"DELETE FROM made WHERE {_IS_OLD}", [cutoff_s])
            connection.execute("DELETE FROM ages WHERE made_s < ?", [cutoff_s])
            connection.commit()
            connection.execute("VACUUM")

    def clear(self) -> None:
        with locked(self._folder, "content"):
            self._file.with_suffix(".sqlite-journal").unlink(missing_ok=True)
            self._file.unlink(missing_ok=True)

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        # SQLite's own lock gives up after a while, and would not keep out `clear`.
        try:
            with (
                locked(self._folder, "content"),
                closing(sqlite3.connect(self._file)) as connection,
                connection,
            ):
                connection.execute("CREATE TABLE IF NOT EXISTS made (key PRIMARY KEY, value)")
                connection.execute(
                    "CREATE TABLE IF NOT EXISTS ages (key PRIMARY KEY, made_s) WITHOUT ROWID"
                )
                yield connection
        except sqlite3.DatabaseError as error:
            raise StoreError(f"{self._file}: {error}; `faultlens rebuild` clears it") from None


def _key(recipe: str, hash_: str) -> bytes:
    return bytes.fromhex(digest(recipe, hash_, length=32))
