"""A batch in the making, whose rows come in parts.

A part is redacted and compressed while the next is read. All stays in memory, since a later part
may give away a secret that stands bare in an earlier one.
"""

from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import pyarrow as pa
import pyarrow.parquet as pq

from faultlens.store.columns import Tables
from faultlens.store.redact_tables import Sweep
from faultlens.store.redaction.redactor import Redactor


class Spool:
    def __init__(self, redactor: Redactor) -> None:
        self._sweep, self._files = Sweep(redactor), _Files()
        self._thread = ThreadPoolExecutor(1)
        self._busy: Future[None] | None = None

    def add(self, part: Tables) -> None:
        self._wait()
        self._busy = self._thread.submit(lambda: self._files.add(self._sweep.apply_rules(part)))

    def finish(self, last: Tables) -> tuple[dict[str, pa.Buffer], dict[str, int]]:
        """By table, its Parquet file and the number of its rows."""
        self._wait()
        self._thread.shutdown()
        sweep, files = self._sweep, self._files
        sweep.spare_joined(last := sweep.apply_rules(last))
        if sweep.secrets:
            earlier, files = files.close(), _Files()
            for part in _parts(earlier):
                sweep.spare_joined(part)
            for part in _parts(earlier):
                files.add(sweep.remove_repeats(part))
        files.add(sweep.remove_repeats(last))
        files.add(sweep.removals())
        return files.close(), files.sizes

    def _wait(self) -> None:
        if self._busy:
            self._busy.result()


class _Files:
    def __init__(self) -> None:
        self.sizes: dict[str, int] = {}
        self._open: dict[str, tuple[pq.ParquetWriter, pa.BufferOutputStream]] = {}

    def add(self, part: Tables) -> None:
        for name, table in part.items():
            if name not in self._open:
                sink = pa.BufferOutputStream()
                self._open[name] = pq.ParquetWriter(sink, table.schema, compression="zstd"), sink
            self._open[name][0].write_table(table)
            self.sizes[name] = self.sizes.get(name, 0) + len(table)

    def close(self) -> dict[str, pa.Buffer]:
        for writer, _ in self._open.values():
            writer.close()
        return {name: sink.getvalue() for name, (_, sink) in self._open.items()}


def _parts(files: dict[str, pa.Buffer]) -> Iterator[Tables]:
    for name, content in files.items():
        file = pq.ParquetFile(content)
        yield from ({name: file.read_row_group(n)} for n in range(file.num_row_groups))
