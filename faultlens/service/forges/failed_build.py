"""The evidence of a failed build, for a user at their own checkout."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path

from faultlens.cases.context import Context
from faultlens.core.errors import FaultlensError
from faultlens.core.git.repository import Repository, path_list
from faultlens.core.text import quoted, short, some
from faultlens.service.forges.api import ForgeError
from faultlens.service.forges.downloads import download_build, tests_in
from faultlens.service.forges.forge import Build, Forge
from faultlens.service.forges.providers import open_forge
from faultlens.service.forges.remotes import build_at, connections_of, is_a_remote, logged_in
from faultlens.store.integrations import Connection
from faultlens.store.rows.tests import FAILING

_MOST_LISTED = 100


@dataclass(frozen=True)
class FailedBuild:
    evidence: Path
    commit: str
    # Its commit is a stranger's, and not one that the user has.
    is_a_forks: bool
    warnings: list[str]


def failed_build(ctx: Context, checkout: Path, url: str | None, scratch: Path) -> FailedBuild:
    """The one at `url`, or else the latest of the branch that is checked out."""
    repository = ctx.registry.at(checkout)
    entry = ctx.registry.all().get(repository.name)
    known = entry.forge if entry else None
    ctx.progress.doing("Asking the forge for the build")
    if url:
        connection, number = build_at(url, repository, known)
        with _opened(connection) as forge:
            if (build := forge.build(number)).passed is not False:
                state = "passed" if build.passed else "has not ended, or was skipped"
                raise FaultlensError(f"the build {number} {state}, so it has no failure to explain")
            # Anyone can fork the project, and have a build of their own there.
            if connection != known and not is_a_remote(connection, repository):
                build = replace(build, from_fork=True)
            return _downloaded(ctx, forge, [build], repository, scratch, [])
    branch, connections = _branch(repository), [known] if known else connections_of(repository)
    for connection in connections:
        with _opened(connection) as forge:
            builds, warnings = _latest_failed(forge, branch, repository)
            if builds:
                return _downloaded(ctx, forge, builds, repository, scratch, warnings)
    projects = some([connection.project for connection in connections])
    raise FaultlensError(f"no recent build of the branch {branch} has failed in {projects}")


@contextmanager
def _opened(connection: Connection) -> Iterator[Forge]:
    """A forge answers 404 for a private project too, if the token is not for it."""
    try:
        with open_forge(logged_in(connection)) as forge:
            yield forge
    except ForgeError as error:
        if error.status not in (401, 403, 404):
            raise
        hint = f"the build must exist, and your token must read the builds of {connection.project}"
        raise FaultlensError(f"{error}; {hint}") from None


def _branch(repository: Repository) -> str:
    """Its own name, since one that was begun from `origin/main` has that as its upstream."""
    git = repository.git
    if (found := git.attempt("symbolic-ref", "--quiet", "--short", "HEAD")).returncode:
        raise FaultlensError("no branch is checked out; give the build's URL after --ci")
    return found.stdout.decode().strip()


def _latest_failed(
    forge: Forge, branch: str, repository: Repository
) -> tuple[list[Build], list[str]]:
    """Those of the newest commit that has any, and what has happened since."""
    newer: dict[str, list[Build]] = {}
    failed: list[Build] = []
    for build in islice(forge.builds_of(branch), _MOST_LISTED):
        # A stranger's branch may have the same name.
        if build.from_fork and not _is_the_users(repository, build.commit, branch):
            continue
        if failed and build.commit != failed[0].commit:
            break
        was_superseded = build.name in newer and (build.is_cancelled or failed)
        if build.passed is False and not was_superseded:
            failed.append(build)
        newer.setdefault(build.name, []).append(build)
    ended = (next(it for it in newer[build.name] if it.passed is not None) for build in failed)
    since = (it for it in ended if it.passed)
    return failed, [f"{quoted(it.name)} has passed since, at {short(it.commit)}" for it in since]


def _downloaded(
    ctx: Context,
    forge: Forge,
    builds: list[Build],
    repository: Repository,
    scratch: Path,
    warnings: list[str],
) -> FailedBuild:
    """The first that names a failing test, since a linter may have failed beside the tests."""
    fetch, found = partial(_fetch, ctx, repository, forge.connection), []
    for build in builds:
        ctx.progress.doing(f"Downloading the evidence of {build.name}")
        is_a_forks = build.from_fork and not _is_the_users(repository, build.commit, build.branch)
        (folder := scratch / f"build-{build.id}").mkdir()
        got = download_build(forge, build, folder, repository, fetch)
        found.append((build, FailedBuild(folder, got.commit, is_a_forks, warnings + got.missing)))
        if names_a_test := any(test.outcome in FAILING for test in tests_in(folder)):
            found.reverse()
            break
    build, chosen = found[0]
    at = short(chosen.commit)
    if not repository.find(chosen.commit):
        by_hand = f"git fetch {forge.connection.git_url} {chosen.commit}"
        raise FaultlensError(f"the build's commit cannot be fetched; try `{by_hand}`")
    if chosen.is_a_forks and repository.git.attempt("merge-base", chosen.commit, "HEAD").returncode:
        raise FaultlensError(f"the build's commit, {at}, shares no history with this checkout")
    ctx.progress.found(f"Build {build.id}, {build.name}, failed at {at}")
    if not names_a_test:
        chosen.warnings.append(
            "the build failed, but what is left of its logs and artifacts names no failing test; "
            f"`faultlens investigate --commit {at}` runs the tests here"
        )
    return chosen


def _is_the_users(repository: Repository, commit: str, branch: str | None) -> bool:
    """On a branch of theirs, or on what they last pushed, which they may have amended since."""
    refs = ("refs/heads", f"refs/remotes/origin/{branch}")
    asked = ("for-each-ref", "--count=1", f"--contains={commit}", *refs)
    return bool(repository.git.attempt(*asked).stdout)


def _fetch(ctx: Context, repository: Repository, connection: Connection, commit: str) -> None:
    """Into the store's objects, so that the checkout is not written to."""
    # The store may have it from another clone, without what that clone had already.
    whole = (
        "rev-list",
        "--quiet",
        "--objects",
        "--missing=allow-promisor",
        commit,
        "--not",
        "--all",
    )
    if repository.git.attempt(*whole).returncode or not repository.find(commit):
        git = repository.git.using(
            GIT_OBJECT_DIRECTORY=str(ctx.store.home.snapshots),
            GIT_ALTERNATE_OBJECT_DIRECTORIES=path_list(repository.git_path("objects")),
            GIT_ALLOW_PROTOCOL="http:https:ssh",
            **connection.git_variables(),
        )
        # As a pack, since a prune takes loose objects for those of old snapshots.
        options = (
            "--quiet",
            "--keep",
            "--no-tags",
            "--no-write-fetch-head",
            "--no-recurse-submodules",
        )
        git.attempt("fetch", *options, "--", connection.git_url, commit)
