"""What earlier runs say of a test."""

from collections.abc import Sequence

from faultlens.core.git.repository import Repository
from faultlens.store.warehouse import Warehouse


def flakiness(warehouse: Warehouse, repo: str) -> dict[str, float]:
    """The share of each flaky test's recent results that were flakes, under each of its names."""
    return {row["test_name"]: row["flakiness"] for row in warehouse.rows("flakiness", repo=repo)}


def green_commits(
    warehouse: Warehouse, repo: str, sets: Sequence[Sequence[str]], job: str | None
) -> list[set[str]]:
    """For each set of tests, the commits at which one run passed all and no run failed any.

    Only runs of `job` count, or those of every job if it is None.
    """
    members = {(number, test): None for number, tests in enumerate(sets) for test in tests}
    asked = {"sets": [number for number, _ in members], "tests": [test for _, test in members]}
    green: list[set[str]] = [set() for _ in sets]
    for row in warehouse.rows("green_commits", repo=repo, job=job, **asked) if members else ():
        green[row["number"]].add(row["commit_sha"])
    return green


def last_greens(
    warehouse: Warehouse,
    repository: Repository,
    commit: str,
    sets: Sequence[Sequence[str]],
    job: str | None,
) -> list[str | None]:
    """For each set of tests, the nearest proper ancestor among its `green_commits`."""
    greens = green_commits(warehouse, repository.name, sets, job)
    # Children before their parents, even where a clock was wrong.
    ancestors = repository.ancestors(commit, 1 << 30, "--date-order")[1:] if any(greens) else []
    return [next(filter(green.__contains__, ancestors), None) for green in greens]
