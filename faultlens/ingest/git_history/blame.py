"""Which commit wrote each line last. Git is asked once per commit and file."""

import re
from collections import defaultdict
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from faultlens.core.decoding import decode
from faultlens.core.git.diffs import local
from faultlens.core.git.repository import SUBMODULE_MODE, Repository
from faultlens.core.hashing import digest
from faultlens.ingest.git_history.commits import nanoseconds
from faultlens.ingest.git_history.paths import storable
from faultlens.store.batches import Manifest
from faultlens.store.rows.history import BlameRange
from faultlens.store.store import Store

_OPTIONS = (
    "--incremental",
    "--no-textconv",
    "--no-ignore-revs-file",
    "--diff-algorithm=myers",
    "--indent-heuristic",
)
_RANGE = re.compile(r"([0-9a-f]{40,64}) \d+ (\d+) (\d+)")


def blame(
    store: Store, repository: Repository, commit: str, paths: Iterable[str]
) -> list[BlameRange]:
    """The ranges of each path, top to bottom.

    A path has none if it is no file of the commit, is empty, or the clone lacks its old versions.
    """
    commit = repository.resolve(commit)
    entries = repository.tree(commit).entries
    files = [p for p in dict.fromkeys(paths) if p in entries and entries[p].mode != SUBMODULE_MODE]
    ranges = _stored(store, repository, commit, files)
    new = [path for path in files if path not in ranges]
    with ThreadPoolExecutor(max_workers=4) as pool:
        ranges |= zip(new, pool.map(partial(_ask_git, repository, commit), new), strict=True)
    if rows := [found for path in new for found in ranges[path]]:
        cut = sorted(repository.boundary)
        batch_id = digest("blame", repository.name, commit, sorted(new), cut, length=32)
        store.write(
            Manifest(batch_id, batch_id, kind="blame", repo=repository.name, commit_sha=commit),
            rows,
        )
    return [found for path in files for found in ranges[path]]


def _stored(
    store: Store, repository: Repository, commit: str, paths: list[str]
) -> dict[str, list[BlameRange]]:
    """Leaves out a file whose blame stopped at a boundary that the clone has since passed."""
    real = {store.redactor.text(storable(path)): path for path in paths}
    ranges = defaultdict(list)
    for row in store.warehouse.rows("blame", repo=repository.name, commit=commit, paths=list(real)):
        path = real[row.pop("path")]
        ranges[path].append(BlameRange(path, **row))
    current = {None, *repository.boundary}
    return {
        path: found
        for path, found in ranges.items()
        if all(each.hidden_by in current for each in found)
    }


def _ask_git(repository: Repository, commit: str, path: str) -> list[BlameRange]:
    # GitPython's `blame_incremental` cannot read a SHA-256 repository.
    done = local(repository.git).attempt("blame", *_OPTIONS, commit, "--", path)
    if done.returncode:
        return []
    spans: list[tuple[int, int, str]] = []
    times: dict[str, int | None] = {}
    for line in decode(done.stdout).split("\n"):
        if span := _RANGE.fullmatch(line):
            first = int(span[2])
            spans.append((first, first + int(span[3]) - 1, span[1]))
        elif line.startswith("committer-time "):
            # Git prints 0 here for a date that it cannot read.
            times[spans[-1][2]] = nanoseconds(line.split()[-1]) or None
    return [
        BlameRange(path, first, last, None, None, hidden_by=sha)
        if sha in repository.boundary
        else BlameRange(path, first, last, sha, times[sha])
        for first, last, sha in sorted(spans)
    ]
