"""Brings the store's copy of a repository's history up to date."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from faultlens.core.git.repository import Repository
from faultlens.core.hashing import digest
from faultlens.ingest.git_history.commits import Logged, read_commits
from faultlens.store.batches import Manifest
from faultlens.store.rows import Row
from faultlens.store.rows.history import FileChange, HunkRow
from faultlens.store.store import Store

_WITHOUT_HUNKS = {
    "binary": "binary files",
    "submodule": "submodules",
    "missing": "files missing from the clone",
}
_WITHOUT_TREES = "commits whose files are missing from the clone"


@dataclass
class HistoryReceipt:
    # Those that this call added.
    commits: int = 0
    # What those commits hold that has no line numbers or no date in the store, by kind.
    skipped: dict[str, int] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


def ingest_history(store: Store, repository: Repository, commit: str, depth: int) -> HistoryReceipt:
    """Store whichever of the newest `depth` commits, up to and with `commit`, the store lacks."""
    wanted = repository.ancestors(commit, depth)
    stored = store.warehouse.rows("stored_commits", repo=repository.name, commits=wanted)
    # What was stored as the boundary of a shallow clone is read again once the clone is deeper.
    known = {
        row["commit_sha"]
        for row in stored
        if not row["is_boundary"] or row["commit_sha"] in repository.boundary
    }
    new = [sha for sha in wanted if sha not in known]
    cut = [sha for sha in wanted if sha in repository.boundary]
    logged = read_commits(repository, new)
    if logged:
        positions = {sha: position for position, sha in enumerate(new)}
        for entry in logged:
            entry.commit.position = positions[entry.commit.sha]
        batch_id = digest("git", repository.name, new, cut, length=32)
        manifest = Manifest(batch_id, slot=batch_id, kind="git", repo=repository.name)
        store.write(manifest, (row for entry in logged for row in _rows(entry)))

    skipped = Counter(kind for entry in logged for kind in _skipped(entry))
    receipt = HistoryReceipt(len(logged), dict(skipped))
    if cut:
        receipt.warnings.append(
            f"this clone is shallow: its history ends at {cut[-1][:10]}, and what that commit "
            "changed is unknown. For more, run `git fetch --unshallow`, or set `fetch-depth: 0` "
            "for actions/checkout"
        )
    if skipped[_WITHOUT_HUNKS["missing"]] or skipped[_WITHOUT_TREES]:
        receipt.warnings.append(
            "this clone lacks some old versions of files, so the lines that changed in them are "
            "unknown. A clone made without `--filter` has them all"
        )
    return receipt


def _rows(entry: Logged) -> Iterator[Row]:
    sha = entry.commit.sha
    yield entry.commit
    for change in entry.changes or ():
        yield FileChange(
            sha,
            change.path,
            change.old_path,
            change.status,
            change.content,
            added=sum(hunk.new_count for hunk in change.hunks),
            removed=sum(hunk.old_count for hunk in change.hunks),
        )
        for hunk in change.hunks:
            yield HunkRow(sha, change.path, **vars(hunk))


def _skipped(entry: Logged) -> Iterator[str]:
    commit = entry.commit
    if commit.is_boundary:
        yield "shallow boundaries"
    elif " " in commit.parents:
        yield "merges"
    elif entry.changes is None:
        yield _WITHOUT_TREES
    if commit.authored_ns is None or commit.committed_ns is None:
        yield "impossible dates"
    for change in entry.changes or ():
        if change.content in _WITHOUT_HUNKS:
            yield _WITHOUT_HUNKS[change.content]
