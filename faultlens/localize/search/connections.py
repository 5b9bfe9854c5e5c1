"""All the edges of one result, for a reader who wants to go on from it."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from faultlens.localize.index.building import Index
from faultlens.localize.index.edges import Edges
from faultlens.localize.index.entries import IndexEntry, link
from faultlens.store import bitmaps
from faultlens.store.warehouse import Warehouse

_EACH = 10


class Edge(NamedTuple):
    relation: str
    # `PATH::SYMBOL`, a path, a test, a key, a commit's id or a pull request's number.
    target: str


def edges_of(warehouse: Warehouse, edges: Edges, entry: IndexEntry) -> list[Edge]:
    found: dict[str, Iterable[str | None]] = {"pull_request": entry.linked("pull_request")}
    if entry.kind == "symbol":
        commits = list(dict.fromkeys(hunk.source for hunk in edges.hunks(entry)))[:_EACH]
        keys = entry.linked("key")
        found = {
            "may_call": (_name(callee) for _, its in edges.callees(entry) for callee in its),
            "may_be_called_by": map(_name, edges.callers(entry)),
            "covered_by": _covering(warehouse, edges.index, entry),
            "key": keys,
            "configured_in": (file.path for key in keys for file in edges.settings(key)),
            "written_in": commits,
            "pull_request": map(edges.pull_request, commits),
        }
    elif entry.kind == "file":
        keys = entry.linked("key")
        found = {
            "imports": sorted(edges.imported(entry.path or "")),
            "read_by": (_name(e) for key in keys for e in edges.namesakes(link("key", key))),
        }
    elif entry.kind in ("hunk", "commit", "pull_request"):
        hunks = [entry] if entry.kind == "hunk" else edges.hunks_of(entry.source)
        found = {
            "changes": entry.linked("changes"),
            "wrote": map(_name, filter(None, map(edges.landing, hunks))),
            "pull_request": [edges.pull_request(entry.source)],
        }
    return [
        Edge(relation, target)
        for relation, targets in found.items()
        for target in list(dict.fromkeys(filter(None, targets)))[:_EACH]
    ]


def _covering(warehouse: Warehouse, index: Index, symbol: IndexEntry) -> Iterator[str]:
    """The tests that cover a symbol, by the latest run at an ancestor with the same file."""
    repository, (first, last) = index.repository, symbol.lines
    for run in warehouse.rows("runs_covering", repo=repository.name, path=symbol.path):
        commit = run["commit_sha"]
        blob = repository.git.attempt("rev-parse", "--verify", f"{commit}:{symbol.path}").stdout
        if blob.decode().strip() == symbol.source and repository.is_ancestor(commit, index.commit):
            for row in warehouse.rows("tests_covering", run_id=run["run_id"], path=symbol.path):
                lines = bitmaps.unpack(row["lines"])
                if ((first <= lines) & (lines <= last)).any():
                    yield row["test_name"]
            return


def _name(entry: IndexEntry) -> str:
    return f"{entry.path}::{entry.symbol}"
