"""Reads the failures of a run back from the warehouse."""

from itertools import groupby
from typing import Any

from faultlens.cases.models import Failure
from faultlens.core.stacks.models import Frame, Raised, Stack
from faultlens.core.stacks.signature import Signature
from faultlens.store.warehouse import Warehouse

# The full text stays in `test_records`.
_DETAILS_KEPT = 6000


def failures_of(warehouse: Warehouse, run_id: str, *, or_handled: bool = True) -> list[Failure]:
    """The failing tests. Only for a run without tests, its distinct errors.

    The errors in the telemetry of a test run are often just what its tests set out to provoke.
    With `or_handled`, errors that were handled count if there are no others.
    """
    errors = [
        list(rows)
        for _, rows in groupby(
            warehouse.rows("run_exceptions", run_id=run_id), lambda row: row["error_id"]
        )
    ]
    if not warehouse.rows("run_outcomes", run_id=run_id):
        errors = [rows for rows in errors if not rows[0]["is_handled"]] or errors * or_handled
        distinct = {Signature.of(_stack(rows)).id: rows for rows in reversed(errors)}
        return [
            Failure(test=None, trace_id=rows[0]["trace_id"], stack=_stack(rows))
            for rows in reversed(distinct.values())
        ]
    stacks = {rows[0]["test_name"]: _stack(rows) for rows in reversed(errors)}
    return [
        Failure(
            test=row["test_name"],
            scope=row["scope"],
            classname=row["classname"],
            name=row["name"],
            path=row["path"],
            details=row["details"] and row["details"][-_DETAILS_KEPT:],
            trace_id=row["trace_id"],
            stack=stacks.get(row["test_name"]) or Stack([Raised(None, row["message"])]),
        )
        for row in warehouse.rows("run_failures", run_id=run_id)
    ]


def _stack(rows: list[dict[str, Any]]) -> Stack:
    exceptions = [
        Raised(
            row["type"],
            row["message"],
            [Frame(**frame) for frame in row["frames"] or ()],
            row["relation"],
            row["parent"],
            row["incomplete"],
        )
        for row in rows
    ]
    return Stack(exceptions, rows[0]["language"])
