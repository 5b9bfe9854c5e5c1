"""What earlier runs say of a test."""

from collections.abc import Sequence

from faultlens.core.git.repository import Repository
from faultlens.store.warehouse import Warehouse


def flakiness(warehouse: Warehouse, repo: str) -> dict[str, float]:
    """The share of each flaky test's recent results that were flakes, under each of its names."""
    return {row["test_name"]: row["flakiness"] for row in warehouse.rows("flakiness", repo=repo)}


def last_green(
    warehouse: Warehouse, repository: Repository, commit: str, tests: Sequence[str], job: str | None
) -> str | None:
    """The nearest proper ancestor at which one run passed all of `tests` and no run failed any.

    Only runs of `job` count, or those of every job if it is None.
    """
    rows = warehouse.rows("green_commits", repo=repository.name, tests=sorted(set(tests)), job=job)
    green = {row["commit_sha"] for row in rows}
    if not green:
        return None
    # Children before their parents, even where a clock was wrong.
    ancestors = repository.git.text("rev-list", "--date-order", commit, "--").split()[1:]
    return next((ancestor for ancestor in ancestors if ancestor in green), None)
