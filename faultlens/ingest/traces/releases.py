"""The commit behind what a service says of its release."""

import re

from faultlens.core.git.repository import Repository

_COMMIT = re.compile(r"[0-9a-f]{7,64}")
_TAG = re.compile(r"\w[\w./+-]*", re.ASCII)


def deployed(repository: Repository, commit: str | None, version: str | None) -> str | None:
    """The commit that it names, or else the one that its version is or is the tag of."""
    names = [name for name in (commit, version) if name and _COMMIT.fullmatch(name)]
    if not commit and version and _TAG.fullmatch(tag := version.rpartition("@")[2]):
        names += [f"refs/tags/{tag}", f"refs/tags/v{tag}"]
    return next(filter(None, map(repository.find, names)), None)
