"""Ties telemetry to the commit that its sender runs.

No sender waits for a fetch. What names an unknown commit is stored at HEAD, and placed again if it
comes to a case.
"""

import dataclasses
import uuid
from contextlib import suppress
from typing import Any

from faultlens.cases.context import Context
from faultlens.core.stacks.models import Frame, Raised, Stack
from faultlens.ingest.evidence import Evidence, ReportedError
from faultlens.ingest.resolve import Resolver
from faultlens.ingest.traces.releases import deployed
from faultlens.service.intake.resolve_repo import UnreachableError, refresh, registered
from faultlens.service.intake.store_evidence import Place
from faultlens.store.columns import to_tables
from faultlens.store.registry import Registry

_Row = dict[str, Any]


def place_of(
    registry: Registry, repo: str | None, commit: str | None, version: str | None
) -> Place:
    if repo is None or repo not in registry.all():
        return Place()
    try:
        repository = registered(registry, repo)
    except UnreachableError:
        # To refuse would lose these errors, and those of the other services in the export.
        return Place()
    if found := deployed(repository, commit, version):
        return Place(repository, found)
    named = commit or version
    why = f"{repo} has no commit or tag {named:.80}" if named else "the service names none"
    return Place(repository, repository.find("HEAD"), f"that is HEAD, since {why}")


def place_again(ctx: Context, run_id: str) -> bool:
    """Fetches for a run whose commit is in doubt. Returns whether another run has replaced it."""
    store = ctx.store
    batch = store.batches.find(run_id)
    if not batch or not batch.manifest.warnings or not (repo := batch.manifest.repo):
        return False
    if ctx.cases.listed(run_id):
        return False
    tables = batch.tables()
    [sender] = next(t for t in tables.values() if "version" in t.column_names)[:1].to_pylist()
    # Errors matter most during an outage, which may be the forge's too.
    with suppress(UnreachableError):
        refresh(ctx.registry, repo, sender["commit_sha"])
    place = place_of(ctx.registry, repo, sender["commit_sha"], sender["version"])
    if not place.repository or not place.commit or place.commit == batch.manifest.commit_sha:
        return False
    rows: list[list[_Row]] = [
        tables[name].to_pylist() if name in tables else [] for name in ("errors", "frames")
    ]
    name = uuid.uuid4().hex
    resolver = Resolver(place.repository.tree(place.commit), store.redactor)
    manifest = dataclasses.replace(
        batch.manifest,
        batch_id=name,
        slot=name,
        run_id=name,
        commit_sha=place.commit,
        warnings=[place.doubt] if place.doubt else [],
        replaces=[run_id],
    )
    resolved = to_tables(resolver.rows(Evidence(errors=_as_reported(*rows)), name))
    store.batches.write(store.redacted(manifest), tables | resolved)
    return True


def _as_reported(exceptions: list[_Row], frames: list[_Row]) -> list[ReportedError]:
    stacks: dict[tuple[str, int], list[Frame]] = {}
    for row in frames:
        frame = Frame(row["reported_path"], row["line"], row["function"], row["code"])
        stacks.setdefault((row["error_id"], row["exception"]), []).append(frame)
    known = {field.name for field in dataclasses.fields(ReportedError)}
    errors: dict[str, ReportedError] = {}
    for row in exceptions:
        context = {name: value for name, value in row.items() if name in known}
        blank = ReportedError(Stack([], row["language"]), record_id=row["error_id"], **context)
        own = stacks.get((row["error_id"], row["exception"]), [])
        errors.setdefault(row["error_id"], blank).stack.exceptions.append(
            Raised(
                row["type"], row["message"], own, row["relation"], row["parent"], row["incomplete"]
            )
        )
    return list(errors.values())
