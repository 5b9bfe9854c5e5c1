"""Decides which of the store's git objects for uncommitted work and fetched builds can go."""

from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from faultlens.core.errors import GitError, InputError
from faultlens.core.home import Home
from faultlens.execution.new_files import why_private
from faultlens.store.registry import Registry


@dataclass
class Needed:
    objects: set[str] = field(default_factory=set)
    # Repositories that cannot be read, so that nobody knows what their snapshots need.
    unreadable: list[str] = field(default_factory=list)

    def lacks(self, file: Path) -> bool:
        """Of a loose object, or of the index of a pack that was fetched for a build."""
        if file.suffix != ".idx":
            return file.parent.name + file.name not in self.objects
        # An index has the ids as they are, and its name tells how long they are.
        index, length = file.read_bytes(), len(file.stem.removeprefix("pack-"))
        return not any(bytes.fromhex(it) in index for it in self.objects if len(it) == length)


def with_its_pack(file: Path) -> list[Path]:
    """The index goes last, so that a prune which is cut short can be done again."""
    others = file.parent.glob(f"{file.stem}.*") if file.suffix == ".idx" else ()
    return [*(other for other in others if other != file), file]


def needed_by(home: Home, snapshots: Collection[tuple[str, str]]) -> Needed:
    """`snapshots` holds pairs of a repository and a commit."""
    needed = Needed()
    listing = ("rev-list", "--objects", "--no-object-names", "--missing=allow-any")
    for repo, commit in sorted(snapshots):
        try:
            git = Registry(home).named(repo).git
            needed.objects.update(git.text(*listing, f"{commit}^!").split())
        except (GitError, InputError):
            needed.unreadable.append(repo)
    return needed


def scrub_snapshots(home: Home, snapshots: Collection[tuple[str, str]]) -> list[str]:
    """Keeps only these snapshots, less the files that a new one would leave out.

    Returns what the user must know.
    """
    needed = needed_by(home, snapshots)
    notes = [
        f"{repo} cannot be read, so the snapshots of its uncommitted work were not checked"
        for repo in dict.fromkeys(needed.unreadable)
    ]
    for file in () if notes else filter(needed.lacks, list(home.snapshots.glob("??/*"))):
        file.unlink()
    for repo, commit in sorted(snapshots):
        if repo not in needed.unreadable and (paths := _remove_private_files(home, repo, commit)):
            notes.append(f"removed {', '.join(paths)} from a snapshot of {repo}")
    return notes


def _remove_private_files(home: Home, repo: str, commit: str) -> list[str]:
    git, removed = Registry(home).named(repo).git, []
    fields = git.names(
        "diff-tree", "-r", "-z", "--no-renames", "--diff-filter=A", f"{commit}^", commit
    )
    for change, path in zip(fields[::2], fields[1::2], strict=True):
        blob = change.split()[3]
        file = home.snapshots / blob[:2] / blob[2:]
        if file.exists() and why_private(path, git.run("cat-file", "blob", blob)):
            file.unlink()
            removed.append(path)
    return removed
