"""Stores the files that a CI job has uploaded."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from faultlens.cases.context import Context
from faultlens.core.errors import FaultlensError
from faultlens.core.hashing import digest
from faultlens.ingest.intake import Delivery, Receipt, ingest
from faultlens.ingest.limits import Limit
from faultlens.service.intake.resolve_repo import commit_in, refresh, registered
from faultlens.store.batches import Manifest
from faultlens.store.locks import locked
from faultlens.store.rows.service import Shard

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


def store_upload(ctx: Context, upload: Upload) -> Receipt:
    """When it returns, what could be read is on disk, redacted."""
    store, registry = ctx.store, ctx.registry
    repository, shard = registered(registry, upload.repo), _shard(upload)
    if upload.run_id and not _RUN_ID.fullmatch(upload.run_id):
        raise FaultlensError("run_id: it may have at most 200 characters, and no control codes")
    # An id is stored as it is, since it must still match.
    if upload.run_id and store.redactor.holds_secret(upload.run_id):
        raise FaultlensError("run_id: it looks like a secret")
    if not upload.commit:
        refresh(registry, upload.repo)
    commit = upload.commit and commit_in(registry, repository, upload.commit)
    unpacked = Limit(ctx.settings.service.max_unpacked_mb << 20, "bytes unpacked in all")

    # Two first uploads under one id must not both find it free. A few locks serve all ids.
    stripe = digest((upload.run_id or "").rpartition("/")[2], length=1)
    with locked(store.home.locks, f"upload-{stripe}", exclusive=bool(upload.run_id)):
        run_id = upload.run_id and _own_run_id(ctx, upload.repo, upload.run_id, commit)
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
        if shard and receipt.files:
            _announce(ctx, receipt, shard)
    return receipt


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


def _announce(ctx: Context, receipt: Receipt, shard: Shard) -> None:
    name = digest("shard", receipt.run_id, shard.number, shard.total, length=32)
    if not ctx.store.redelivered(name):
        manifest = Manifest(
            name,
            name,
            "shard",
            run_id=receipt.run_id,
            repo=receipt.repo,
            commit_sha=receipt.commit,
            origin="ingest",
        )
        ctx.store.write(manifest, [shard])
