"""How much each file of a commit has been changing."""

import uuid
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import polars as pl

from faultlens.core.git.diffs import diff
from faultlens.core.git.repository import Repository
from faultlens.core.hashing import digest
from faultlens.core.settings import Settings
from faultlens.ingest.git_history.commits import nanoseconds
from faultlens.ingest.git_history.paths import storable
from faultlens.store.batches import Manifest
from faultlens.store.rows.scoring import ChurnScore
from faultlens.store.store import Store
from faultlens.store.warehouse import Warehouse

_NS_PER_DAY = 86_400 * 10**9


@dataclass(frozen=True)
class _Change:
    path: str
    old_path: str | None
    status: str
    # None for a change that only says where a file went.
    weight: float | None


def store_churn(store: Store, settings: Settings, repository: Repository, commit: str) -> None:
    """It replaces the repository's earlier scores."""
    files = churn(store.warehouse, repository, commit, *_terms(settings))
    name = digest(repository.name, commit, _terms(settings)) + uuid.uuid4().hex[:16]
    slot = f"churn-{digest(repository.name)}"
    manifest = Manifest(name, slot, "churn", repo=repository.name, commit_sha=commit)
    store.write(manifest, (ChurnScore(*row) for row in files.iter_rows()))


def churn_at(store: Store, settings: Settings, repository: Repository, commit: str) -> pl.DataFrame:
    """The stored scores if they are of this commit. Another commit's would mislead."""
    inputs = digest(repository.name, commit, _terms(settings))
    if (stored := store.warehouse.frame("stored_churn", inputs=inputs)).height:
        return stored
    return churn(store.warehouse, repository, commit, *_terms(settings))


def _terms(settings: Settings) -> tuple[int, float]:
    return settings.history.depth, settings.ranking.half_life_days


def churn(
    warehouse: Warehouse, repository: Repository, commit: str, depth: int, half_life_days: float
) -> pl.DataFrame:
    """One row per file of `commit` that a stored ancestor changed, highest `churn` first.

    A change as old as `commit` weighs 1, and half as much for each `half_life_days` before that.
    """
    commit = repository.resolve(commit)
    weights = _follow_renames(_changes(warehouse, repository, commit, depth, half_life_days))
    paths = map(storable, repository.tree(commit).entries)
    frame = pl.DataFrame(
        [(path, sum(found), len(found)) for path in paths if (found := weights.get(path))],
        schema={"path": pl.String, "churn": pl.Float64, "commits": pl.Int64},
        orient="row",
    )
    return frame.sort("churn", "path", descending=[True, False])


def _changes(
    warehouse: Warehouse, repository: Repository, commit: str, depth: int, half_life_days: float
) -> list[_Change]:
    """Oldest first, and never a commit before its parent, whatever their dates say."""
    ancestors = repository.ancestors(commit, depth, "--date-order")
    rows = warehouse.rows("changes_of_commits", repo=repository.name, commits=ancestors)
    stated = repository.git.text("rev-list", "--max-count=1", "--timestamp", commit, "--")
    dates = [row["committed_ns"] for row in rows if row["committed_ns"]]
    now = nanoseconds(stated.split()[0]) or max(dates, default=0)

    changes = []
    for row in rows:
        age_days = max(now - (row["committed_ns"] or 0), 0) / _NS_PER_DAY
        weight = 0.5 ** (age_days / half_life_days)
        changes.append(_Change(row["path"], row["old_path"], row["status"], weight))
    parents = repository.parents(commit)
    if len(parents) == 1 and not any(row["commit_sha"] == commit for row in rows):
        # Uncommitted work is no part of history, but it may have moved a file.
        changes += (
            _Change(storable(change.path), storable(change.old_path), change.status, None)
            for change in diff(repository.git, parents[0], commit)
            if change.old_path
        )
    return changes


def _follow_renames(changes: Iterable[_Change]) -> dict[str, list[float]]:
    """The weights of each path's changes, with those made under its earlier names."""
    weights: defaultdict[str, list[float]] = defaultdict(list)
    vacated: set[str] = set()
    for change in changes:
        if change.old_path:
            # Both names share one list: a branch that is merged later may still use the old one.
            weights[change.path] = weights[change.old_path]
            vacated.add(change.old_path)
            vacated.discard(change.path)
        elif change.status == "added" and change.path in vacated:
            weights[change.path] = []
            vacated.remove(change.path)
        if change.weight is not None:
            weights[change.path].append(change.weight)
    return weights
