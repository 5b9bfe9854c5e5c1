"""The one door into the store. Nothing passes it unredacted."""

import dataclasses
from collections import Counter
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING

from faultlens.core.errors import StoreError
from faultlens.core.home import Home
from faultlens.core.settings import Redaction
from faultlens.store import schema
from faultlens.store.batches import Batch, Batches, Manifest
from faultlens.store.locks import locked
from faultlens.store.replica import Replica
from faultlens.store.rows import Row
from faultlens.store.warehouse import Warehouse

if TYPE_CHECKING:
    from faultlens.store.redaction.redactor import Redactor
    from faultlens.store.spool import Spool

# So many rows are held as Python objects, or uncompressed, at a time.
PART_ROWS = 16_384


class Store:
    def __init__(self, home: Home, redaction: Redaction) -> None:
        self.home = home
        self._redaction = redaction
        try:
            home.make_private()
            schema.claim(home)
            self.batches = Batches(home.batches)
        except OSError as error:
            raise StoreError(
                f"{home.root}: cannot keep a store here ({error.strerror}); set FAULTLENS_HOME"
            ) from None
        self.warehouse = (Replica if home.replica else Warehouse)(home, self.batches)

    @cached_property
    def redactor(self) -> "Redactor":
        # Imported late, here and below: commands that only read should start quickly.
        from faultlens.store.redaction.redactor import Redactor

        return Redactor.for_home(self.home, self._redaction)

    def write(
        self, manifest: Manifest, rows: Iterable[Row], spool: "Spool | None" = None
    ) -> dict[str, int]:
        """Redact the rows and write them as a batch, after those that `spool` has been given.

        Returns the number of rows by table.
        """
        from faultlens.store.columns import to_tables
        from faultlens.store.spool import Spool

        spool, left = spool or Spool(self.redactor), iter(rows)
        while len(part := list(islice(left, PART_ROWS))) == PART_ROWS:
            spool.add(to_tables(part))
        files, sizes = spool.finish(to_tables(part))
        self.batches.write(self.redacted(manifest), files)
        return sizes

    def write_each(self, batches: Sequence[tuple[Manifest, Sequence[Row]]]) -> None:
        """As `write` for each. Many small ones are searched for secrets as one."""
        from faultlens.store.columns import to_tables
        from faultlens.store.redact_tables import redact_tables

        tables = to_tables(row for _, rows in batches for row in rows) if len(batches) > 1 else {}
        if not tables or redact_tables(tables, self.redactor) is not tables:
            for batch in batches:
                self.write(*batch)
            return
        taken, parts = Counter[str](), []
        for manifest, rows in batches:
            sizes = Counter(row.table for row in rows)
            own = {name: tables[name].slice(taken[name], size) for name, size in sizes.items()}
            parts.append((self.redacted(manifest), own))
            taken += sizes
        # Most of the time goes to waiting for the disk.
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(lambda part: self.batches.write(*part), parts))

    def redelivered(self, batch_id: str) -> Batch | None:
        """The batch, if it is held already. Retention then counts from now."""
        if not self.batches.find(batch_id):
            return None
        # A prune that has chosen it holds this lock until it is gone.
        with locked(self.home.locks, "warehouse", exclusive=False):
            batch = self.batches.find(batch_id)
            if not batch or batch_id in self.batches.doomed():
                return None
            batch.renew()
            return batch

    def redacted(self, manifest: Manifest) -> Manifest:
        redact = self.redactor.text
        return dataclasses.replace(
            manifest,
            source=manifest.source and redact(manifest.source),
            warnings=list(map(redact, manifest.warnings)),
            problems=list(map(redact, manifest.problems)),
        )
