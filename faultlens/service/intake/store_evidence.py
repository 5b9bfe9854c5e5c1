"""Stores evidence that came in a request, and not in a file, as a run of its own."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from faultlens.core.git.repository import Repository, Tree
from faultlens.core.hashing import digest
from faultlens.ingest.evidence import Evidence
from faultlens.ingest.resolve import Resolver
from faultlens.store.batches import Manifest
from faultlens.store.store import Store


@dataclass(frozen=True)
class Place:
    repository: Repository | None = None
    commit: str | None = None
    # Why the commit may be the wrong one.
    doubt: str | None = None


def keep(
    store: Store, evidence: Evidence, place: Place, *, kind: str, origin: str, identity: object
) -> str:
    """Returns the id of the run and of its one batch. The same `identity` is stored once."""
    repository = place.repository
    repo = repository.name if repository else None
    run_id = digest(kind, repo, identity, store.redactor.keeps_request_bodies, length=32)
    if store.redelivered(run_id):
        return run_id
    tree = _tree(repository.root, place.commit) if repository and place.commit else None
    rows = Resolver(tree, store.redactor).rows(evidence, run_id)
    manifest = Manifest(
        run_id,
        run_id,
        kind,
        run_id=run_id,
        repo=repo,
        commit_sha=place.commit,
        origin=origin,
        via="http",
        warnings=[place.doubt] if place.doubt else [],
        problems=evidence.problems,
    )
    store.write(manifest, rows)
    return run_id


# A service exports every few seconds, and always of the same commit.
@lru_cache(maxsize=8)
def _tree(root: Path, commit: str) -> Tree:
    return Repository(root, str(root)).tree(commit)
