"""Finds a project among the operator's git mirrors, and reads a fix out of it."""

from pathlib import Path

from faultlens.core.errors import InputError
from faultlens.core.git.repository import SUBMODULE_MODE, Repository
from faultlens.core.source.roles import is_test_path
from faultlens.evaluation.bugs import Files, NotSetUpError


class Mirrors:
    """A folder of clones, bare or not, each named `project` or `project.git`."""

    def __init__(self, folder: Path) -> None:
        if not folder.is_dir():
            raise InputError(folder, "no such folder of git mirrors")
        self._folder = folder

    def of(self, *names: str) -> Repository:
        """The mirror of the first of these names that has one, ignoring case."""
        present = {p.name.lower().removesuffix(".git"): p for p in sorted(self._folder.iterdir())}
        for name in names:
            if path := present.get(name.lower()):
                return Repository(Repository.find_root(path), name)
        raise NotSetUpError(f"the mirrors folder has no clone named {' or '.join(names)}")


def commit_in(repository: Repository, revision: str) -> str:
    if commit := repository.find(revision):
        return commit
    raise NotSetUpError(f"the mirror of {repository.name} lacks commit {revision[:12]}")


def tests_and_fix(repository: Repository, buggy: str, fixed: str) -> tuple[Files, Files]:
    """What changed between two commits: all that belongs to the tests, and the rest."""
    before, after = repository.tree(buggy), repository.tree(fixed)
    paths = [
        path
        for path in repository.git.changed_paths(buggy, fixed)
        if not any(path in t and t.entries[path].mode == SUBMODULE_MODE for t in (before, after))
    ]
    after.prefetch(paths)
    if lacking := [path for path in paths if path in after and after.read(path) is None]:
        raise NotSetUpError(f"the mirror of {repository.name} lacks the content of {lacking[0]}")
    return (
        {path: after.read(path) for path in paths if is_test_path(path)},
        {path: after.read(path) for path in paths if not is_test_path(path)},
    )
