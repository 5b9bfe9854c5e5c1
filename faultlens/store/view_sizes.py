"""The true number of rows in each view of evidence, at a cost that grows only with what is new."""

from faultlens.store.warehouse import Warehouse

# For more runs than this, one pass over all of them is quicker.
_ONE_BY_ONE = 30
_COUNTED = ("test_results", "covered_lines")


def view_sizes(warehouse: Warehouse) -> dict[str, int]:
    if stale := {row["run_id"]: row["last_batch"] for row in warehouse.rows("uncounted_runs")}:
        asked = [None] if len(stale) > _ONE_BY_ONE else list(stale)
        counted = {
            row["run_id"]: row for run in asked for row in warehouse.rows("count_runs", run_id=run)
        }
        sizes = {view: [counted.get(run, {}).get(view, 0) for run in stale] for view in _COUNTED}
        warehouse.change(
            "keep_run_sizes", run_id=list(stale), last_batch=list(stale.values()), **sizes
        )
    return warehouse.rows("view_sizes")[0]
