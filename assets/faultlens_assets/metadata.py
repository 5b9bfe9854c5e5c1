"""What the Dagster UI shows of an asset. All of it comes from the store, so it is redacted."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby, islice
from typing import Any

import dagster as dg

import faultlens_sql
from faultlens.store.warehouse import Warehouse, as_dicts

Metadata = dict[str, Any]
ROW_COUNT = "dagster/row_count"
_ROWS_SHOWN = 50


def of_view(warehouse: Warehouse, view: str, case_id: str | None = None) -> Metadata:
    """Its schema, and its count and first rows: those of one case, if one is given."""
    condition, parameters = (
        ("case_id = $case_id", {"case_id": case_id}) if case_id else ("true", {})
    )
    query = faultlens_sql.query("first_rows").format(view=view, condition=condition)
    with warehouse.reading() as connection:
        cursor = connection.execute(query, {"most": _ROWS_SHOWN, **parameters})
        rows = as_dicts(cursor)
    shown = ({k: v for k, v in row.items() if k not in ("case_id", "total")} for row in rows)
    count = {ROW_COUNT: rows[0]["total"] if rows else 0}
    return count | schemas(warehouse, [view])[view] | table("rows", shown)


def schemas(warehouse: Warehouse, views: Sequence[str]) -> dict[str, Metadata]:
    return {
        view: {
            "dagster/table_name": view,
            "dagster/column_schema": dg.TableSchema(
                [dg.TableColumn(column["name"], column["type"]) for column in columns]
            ),
        }
        for view, columns in groupby(
            warehouse.rows("view_columns", views=views), lambda c: c["view"]
        )
    }


def table(name: str, rows: Iterable[Mapping[str, Any]]) -> Metadata:
    """The first of the rows. Nothing if there are none."""
    shown = [{key: _cell(value) for key, value in row.items()} for row in islice(rows, _ROWS_SHOWN)]
    if not shown:
        return {}
    # Left to infer them, Dagster would put the columns in the order of the alphabet.
    schema = dg.TableSchema([dg.TableColumn(column) for column in shown[0]])
    return {name: dg.MetadataValue.table(list(map(dg.TableRecord, shown)), schema)}


def _cell(value: object) -> str | float | None:
    if isinstance(value, list):
        return "; ".join(value)
    return value if value is None or isinstance(value, str | int | float) else str(value)
