"""Stores the files that a CI job has uploaded."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import astuple, dataclass
from pathlib import Path

from faultlens.cases.context import Context
from faultlens.core.errors import FaultlensError
from faultlens.core.hashing import digest
from faultlens.ingest.intake import Delivery, Receipt, ingest
from faultlens.ingest.limits import Limit
from faultlens.service.intake.resolve_repo import commit_in, refresh, registered
from faultlens.service.outcomes.closing import close_by_run
from faultlens.store.batches import Manifest
from faultlens.store.locks import locked
from faultlens.store.rows.runs import OWN_JOB, RunMetadata
from faultlens.store.rows.service import Shard
from faultlens.store.store import Store

_RUN_ID = re.compile(r"[^\x00-\x1f\x7f]{1,200}")
_SHARD = re.compile(r"([0-9]{1,4})/([0-9]{1,4})")


class RunTakenError(FaultlensError):
    """The run's id stands for another commit of the same repository."""


@dataclass(frozen=True)
class Upload:
    repo: str
    # Where each file was put, and what its sender calls it.
    files: Mapping[Path, str]
    commit: str | None = None
    run_id: str | None = None
    # Such as "2/4".
    shard: str | None = None
    branch: str | None = None
    pull_request: int | None = None
    job: str | None = None


def store_upload(ctx: Context, upload: Upload) -> Receipt:
    """When it returns, what could be read is on disk, redacted, and has closed its cases."""
    store, registry = ctx.store, ctx.registry
    repository, shard = registered(registry, upload.repo), _shard(upload)
    if upload.run_id and not _RUN_ID.fullmatch(upload.run_id):
        raise FaultlensError("run_id: it may have at most 200 characters, and no control codes")
    # An id is stored as it is, since it must still match.
    if upload.run_id and store.redactor.holds_secret(upload.run_id):
        raise FaultlensError("run_id: it looks like a secret")
    if upload.job == OWN_JOB:
        raise FaultlensError(f"job: {OWN_JOB!r} stands for the runs that Faultlens makes itself")
    branch = upload.branch and upload.branch.removeprefix("refs/heads/")
    stated = RunMetadata(branch=branch, pull_request=upload.pull_request, job=upload.job)
    is_stated = stated != RunMetadata()
    if not upload.commit:
        refresh(registry, upload.repo)
    commit = upload.commit and commit_in(registry, repository, upload.commit)
    unpacked = Limit(ctx.settings.service.max_unpacked_mb << 20, "bytes unpacked in all")

    # Two first uploads under one id must not both find it free. A few locks serve all ids.
    stripe = digest((upload.run_id or "").rpartition("/")[2], length=1)
    with locked(store.home.locks, f"upload-{stripe}", exclusive=bool(upload.run_id)):
        run_id = upload.run_id and _own_run_id(ctx, upload.repo, upload.run_id, commit)
        if is_stated and not run_id:
            # Two jobs or branches may well send the same bytes, and are two runs all the same.
            tested = commit or repository.resolve("HEAD")
            run_id = digest(upload.repo, tested, repr(stated), *sorted(map(_hash, upload.files)))
        delivery = Delivery(
            list(upload.files),
            repository,
            commit,
            run_id,
            via="http",
            names=upload.files,
            unpacked=unpacked,
        )
        try:
            receipt = ingest(store, delivery)
        except FaultlensError as error:
            error.args = (str(error).replace(str(repository.root), repository.name),)
            raise
        if is_stated and receipt.files:
            add_to_run(store, receipt, stated)
        if shard and receipt.files:
            add_to_run(store, receipt, shard)
    if receipt.rows["test_records"]:
        close_by_run(ctx, receipt.run_id)
    return receipt


def _hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _shard(upload: Upload) -> Shard | None:
    if not upload.shard:
        return None
    found = _SHARD.fullmatch(upload.shard)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise FaultlensError(f"shard: {upload.shard!r:.50} is not like 2/4, counted from 1")
    if not upload.run_id:
        raise FaultlensError("shard: it needs the run_id that all the shards share")
    return Shard(int(found[1]), int(found[2]))


def _own_run_id(ctx: Context, repo: str, run_id: str, commit: str | None) -> str:
    """Build numbers repeat between repositories, and must never lead into another's run."""
    while runs := ctx.store.warehouse.rows("run", run_id=run_id):
        if runs[0]["repo"] != repo:
            run_id = f"{repo}/{run_id}"
        elif commit and runs[0]["commit_sha"] != commit:
            raise RunTakenError(
                f"run_id: {run_id!r} holds evidence of commit {runs[0]['commit_sha']}; "
                "give this run another"
            )
        else:
            break
    return run_id


def add_to_run(store: Store, receipt: Receipt, row: Shard | RunMetadata) -> None:
    """Stores what the sender said of a run, beside its files."""
    kind = "shard" if isinstance(row, Shard) else "stated"
    name = digest(kind, receipt.run_id, *astuple(row), length=32)
    if not store.redelivered(name):
        manifest = Manifest(
            name,
            name,
            kind,
            run_id=receipt.run_id,
            repo=receipt.repo,
            commit_sha=receipt.commit,
            origin="ingest",
        )
        store.write(manifest, [row])
