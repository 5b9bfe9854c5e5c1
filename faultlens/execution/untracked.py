"""Sorts the files of a checkout that git does not track.

Some are the user's new work, and belong in a snapshot. Some are the environment that the tests
need, and are mounted in the sandbox read-only. All the rest stays out of both.
"""

from collections.abc import Sequence
from fnmatch import fnmatch
from pathlib import Path, PurePosixPath

from faultlens.core.git.repository import Repository
from faultlens.execution.sensitive import is_sensitive

# Made by installing or building the project, so a fresh clone would lack them.
_ENVIRONMENT = (
    "node_modules", "*.egg-info", "*.dist-info", ".pnp.*", ".yarn", "yarn.lock",
    "_version.py", "version.py", "__version__.py", "*_pb2.py", "*_pb2_grpc.py", "*.so",
)  # fmt: skip

# Folders in which a tool keeps several environments.
MANAGED = (".tox", ".nox", ".hatch")


def is_virtualenv(folder: Path) -> bool:
    return (folder / "pyvenv.cfg").is_file() or (folder / "conda-meta").is_dir()


def environment(repository: Repository, also: Sequence[str]) -> list[str]:
    """Untracked files and folders that the tests may see. `also` holds the user's own patterns."""
    if repository.is_bare:
        return []
    root = repository.root
    found = [
        path.rstrip("/") for path in repository.git.names("ls-files", "-z", "-o", "--directory")
    ]
    needed = [
        path
        for path in found
        if is_virtualenv(root / path)
        or any(fnmatch(path.rpartition("/")[2], pattern) for pattern in _ENVIRONMENT)
        or PurePosixPath(path).parent.name == ".yarn"
    ]
    # Only the environments within: the tools write their logs and locks beside them.
    for folder in (path for path in found if PurePosixPath(path).name in MANAGED):
        inner = filter(is_virtualenv, (root / folder).glob("*"))
        # tox builds the project's package in this one, and locks it even to read its settings.
        needed += (f"{folder}/{path.name}" for path in inner if not path.name.startswith(".pkg"))
    for pattern in also:
        matches = (match.relative_to(root).as_posix() for match in root.glob(pattern.rstrip("/")))
        needed += (
            match for match in matches if any(f"{match}/".startswith(f"{path}/") for path in found)
        )
    return sorted({path for path in needed if not is_sensitive(path)})
