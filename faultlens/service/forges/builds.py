"""Loads a finished build: how it ended and, if it failed, its artifacts and its jobs' logs."""

import re
from fnmatch import fnmatchcase
from pathlib import Path

from faultlens.core.hashing import digest
from faultlens.core.scratch import Scratch
from faultlens.core.text import count, short
from faultlens.ingest.intake import Delivery, ingest
from faultlens.service.forges.api import ForgeError, TooLargeError
from faultlens.service.forges.forge import Build, Forge
from faultlens.store.batches import Manifest
from faultlens.store.registry import Registry
from faultlens.store.rows.forges import BuildRow
from faultlens.store.store import Store

_FILE_BYTES = 512 << 20
_BUILD_BYTES = 2048 << 20
_GONE = (404, 410)


def load_build(store: Store, repo: str, forge: Forge, number: int) -> list[str]:
    build = forge.build(number)
    key = digest("build", repo, build.id, build.attempt, length=32)
    if build.passed is None or store.batches.find(key):
        return []
    run_id, lines = None, [f"passed at {short(build.commit)}"]
    if not build.passed:
        run_id, lines = _load_evidence(store, repo, forge, build)
    # Written last, so that an attempt which is cut short is made again.
    manifest = Manifest(key, key, "build", repo=repo, commit_sha=build.commit, via="forge")
    store.write(manifest, [BuildRow(build.id, build.attempt, build.name, build.passed, run_id)])
    return lines


def _load_evidence(
    store: Store, repo: str, forge: Forge, build: Build
) -> tuple[str | None, list[str]]:
    """All the jobs make one run, so a sharded suite gives one case for each cause."""
    registry = Registry(store.home)
    registry.fetch(repo, build.commit)
    with Scratch() as folder:
        missing = _download(forge, build, folder)
        run_id = f"{repo}/{forge.name}-{build.id}-{build.attempt}"
        receipt = ingest(
            store, Delivery([folder], registry.named(repo), build.commit, run_id, via="forge")
        )
    loaded = f"red at {short(build.commit)}; {count(len(receipt.files), 'file')} of evidence"
    problems = [text.replace(f"{folder}/", "") for text in receipt.problems if receipt.files]
    return run_id if receipt.files else None, [loaded, *missing, *problems]


def _download(forge: Forge, build: Build, folder: Path) -> list[str]:
    """Returns what is not to be had. Any other refusal is raised, to be tried again."""
    missing, room = [], _BUILD_BYTES
    for file in forge.downloads(build):
        is_log = file.kind == "log"
        if not is_log and not any(fnmatchcase(file.name, g) for g in forge.connection.artifacts):
            continue
        name = re.sub(r"[^\w.-]+", "-", file.name, flags=re.ASCII)[:100]
        target = folder / f"{file.id}-{name}.{'log' if is_log else 'zip'}"
        try:
            forge.api.download(file.path, target, min(room, _FILE_BYTES))
            room -= target.stat().st_size
        except ForgeError as error:
            if error.status not in _GONE and not isinstance(error, TooLargeError):
                raise
            missing.append(f"the {file.kind} of {file.name} was left out: {error}")
    return missing
