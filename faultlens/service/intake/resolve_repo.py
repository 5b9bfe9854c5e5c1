"""From the names in a request to a repository and a commit. A name is never a path or a URL."""

import re

from faultlens.core.errors import FaultlensError, GitError
from faultlens.core.git.repository import Repository
from faultlens.store.registry import Registry

# A commit id, a branch or a tag, and none of git's other ways to name a commit.
_REVISION = re.compile(r"\w[\w./+-]{0,254}", re.ASCII)
_WHOLE_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


class UnknownRepositoryError(FaultlensError):
    """The operator has registered no such repository."""


class UnreachableError(FaultlensError):
    """A mirror could not be brought up to date, so a later try may fare better."""


def registered(registry: Registry, name: str) -> Repository:
    if name not in registry.all():
        raise UnknownRepositoryError(
            f"no repository is registered as {name!r:.200}; see `faultlens repo add`"
        )
    try:
        return registry.named(name)
    except FaultlensError:
        raise UnreachableError(f"{name} is no longer where it was registered") from None


def commit_in(registry: Registry, repository: Repository, revision: str) -> str:
    if not _REVISION.fullmatch(revision):
        raise FaultlensError(f"commit: {revision!r:.200} is not a commit id, a branch or a tag")
    # A branch may have moved, but an id that we hold is the same everywhere.
    if not (_WHOLE_ID.fullmatch(revision) and repository.find(revision)):
        refresh(registry, repository.name, revision)
    if commit := repository.find(revision):
        return commit
    raise FaultlensError(f"commit: {repository.name} has no commit {revision!r}; push it first")


def refresh(registry: Registry, name: str, commit: str | None = None) -> None:
    try:
        registry.fetch(name, commit)
    except GitError:
        # Git's own words would name the forge's address and our folders.
        raise UnreachableError(f"{name} cannot be fetched just now") from None
