"""The passing cases of a large JUnit report, which go into Arrow without a record each."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from faultlens.ingest.formats.reports import values
from faultlens.store.rows.tests import TestRecord

if TYPE_CHECKING:
    from faultlens.store.columns import Tables

_OF_THE_SUITE = ("outcome", "scope", "suite", "time_ns", "runner", "host", "attempts", "retried")


@dataclass
class PlainCases:
    """Cases with a class, a name and a time, and nothing else. Each is `classname::name`."""

    classnames: list[str] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    times: list[str] = field(default_factory=list)
    positions: list[int] = field(default_factory=list)
    # For each stretch of cases from one suite: its start, and a record with what they share.
    stretches: dict[int, TestRecord] = field(default_factory=dict)

    def tables(self, taken: Collection[str]) -> "Tables | None":
        """None if a name is repeated or `taken`, since only records can tell what that means."""
        import numpy as np
        import pyarrow as pa
        import pyarrow.compute as pc

        from faultlens.store.columns import table_of, to_tables

        text = pa.large_string()
        classnames, names = pa.array(self.classnames, text), pa.array(self.names, text)
        ids = pc.binary_join_element_wise(classnames, names, pa.scalar("::", text))
        others = pa.array(set(taken), text)
        if len(pc.unique(pa.concat_arrays([ids, others]))) < len(ids) + len(others):
            return None
        lengths = np.diff([*self.stretches, len(ids)])
        shared = to_tables(self.stretches.values())[TestRecord.table].select(_OF_THE_SUITE)
        shared = shared.take(np.repeat(np.arange(len(lengths)), lengths))
        columns = {
            "test_name": ids,
            "classname": classnames,
            "name": names,
            "duration_s": pa.array(map(values.duration, self.times), pa.float64()),
            "position": pa.array(self.positions, pa.int64()),
        }
        return table_of(TestRecord, pa.table(columns | {it: shared[it] for it in _OF_THE_SUITE}))
