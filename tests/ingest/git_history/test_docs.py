import re
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[3] / "docs/reference"


@pytest.mark.slow
def test_every_query_finds_something(shop):
    queries = re.findall(r"```sql\n(.*?)```", (DOCS / "queries.md").read_text(), re.DOTALL)
    assert len(queries) == 10
    for query in queries:
        assert shop.store.warehouse.ask(query)[1], query


def test_the_schema_lists_every_view_and_column(sql):
    documented = {}
    tables = re.findall(r"^\| View .*\n.*\n((?:\|.*\n)+)", (DOCS / "views.md").read_text(), re.M)
    for view, cell in re.findall(r"^\| `(\w+)` \| .* \| (.+) \|$", "".join(tables), re.M):
        quoted = re.findall(r"`(.+?)`", cell)
        inherited = documented[quoted.pop(0)] if cell.startswith("those of") else set()
        documented[view] = inherited.union(*(names.split(", ") for names in quoted))

    existing = sql(
        "SELECT table_name, list(column_name) FROM duckdb_columns() "
        "WHERE schema_name = 'main' AND NOT internal GROUP BY table_name"
    )
    assert documented == {view: set(columns) for view, columns in existing}
