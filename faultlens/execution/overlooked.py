"""The tracked files that a snapshot has otherwise than the user's checkout."""

from collections.abc import Callable, Iterator
from pathlib import Path

from faultlens.core.git.command import Git
from faultlens.core.git.repository import SUBMODULE_MODE, Repository, Tree


def overlooked(repository: Repository, tree: Tree, wanted: Callable[[str], bool]) -> Iterator[str]:
    """Those that a filter such as Git LFS rewrites, and hidden edits, and changes in a submodule.

    Only the `wanted` ones are compared, and only where the checkout is at the tree's version.
    """
    if repository.is_bare:
        return
    git = repository.git
    plain = set(git.using(GIT_LITERAL_PATHSPECS="0").names("ls-files", "-z", ":(attr:!filter)"))
    for line in git.names("ls-files", "-zvs"):
        about, path = line.split("\t", 1)
        flag, mode, blob, _ = about.split()
        file = repository.root / path
        if mode == SUBMODULE_MODE and path in tree.entries and (file / ".git").exists():
            edited = _edited(Git(file), tree.entries[path].object_id)
            yield from filter(wanted, (f"{path}/{name}" for name in edited))
        is_hidden = flag != "H" or path not in plain
        is_current = is_hidden and path in tree and tree.entries[path].object_id == blob
        if is_current and wanted(path) and file.is_file() and not is_as_committed(file, tree, path):
            yield path


def is_as_committed(file: Path, tree: Tree, path: str) -> bool:
    stored = tree.read(path) or b""
    return file.is_file() and file.stat().st_size == len(stored) and file.read_bytes() == stored


def _edited(submodule: Git, commit: str) -> list[str]:
    if submodule.attempt("rev-parse", "HEAD").stdout.decode().strip() != commit:
        return []
    lines = submodule.names("status", "-z", "--porcelain", "--no-renames", "--untracked-files=all")
    return [line[3:] for line in lines if not (submodule.folder / line[3:]).is_dir()]
