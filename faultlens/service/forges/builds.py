"""Loads a finished build: how it ended and, if it failed or may close cases, its files."""

from functools import partial

from faultlens.core.hashing import digest
from faultlens.core.scratch import Scratch
from faultlens.core.text import count, short
from faultlens.ingest.intake import Delivery, ingest
from faultlens.service.forges.downloads import download_build, tests_in
from faultlens.service.forges.forge import Build, Forge
from faultlens.store.batches import Manifest
from faultlens.store.registry import Registry
from faultlens.store.rows.forges import BuildRow
from faultlens.store.rows.tests import FAILING
from faultlens.store.store import Store


def load_build(store: Store, repo: str, forge: Forge, number: int) -> list[str]:
    build = forge.build(number)
    key = digest("build", repo, build.id, build.attempt, length=32)
    if build.passed is None or store.batches.find(key):
        return []
    run_id, lines = None, [f"passed at {short(build.commit)}"]
    awaited = {"repo": repo, "build": build.name, "branch": build.branch}
    if not build.passed or store.warehouse.rows("cases_awaiting_build", **awaited):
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
    repository, run_id = registry.named(repo), f"{repo}/{forge.name}-{build.id}-{build.attempt}"
    with Scratch() as folder:
        got = download_build(forge, build, folder, repository, partial(registry.fetch, repo))
        outcomes = {test.outcome for test in tests_in(folder)} if build.passed else set()
        # A failure that the build allowed must open no case.
        if build.passed and ("passed" not in outcomes or outcomes.intersection(FAILING)):
            return None, [f"passed at {short(got.commit)}"]
        receipt = ingest(store, Delivery([folder], repository, got.commit, run_id, via="forge"))
    files = [file for file in receipt.files if got.is_of_the_build(file.name)]
    ending = "passed" if build.passed else "red"
    loaded = f"{ending} at {short(got.commit)}; {count(len(files), 'file')} of evidence"
    problems = [text.replace(f"{folder}/", "") for text in receipt.problems]
    return run_id if files else None, [loaded, *got.missing, *problems]
