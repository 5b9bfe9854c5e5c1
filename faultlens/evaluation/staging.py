"""Builds the repository that the product is shown, and apart from it the one that has the fix."""

import os
from dataclasses import dataclass
from pathlib import Path

from faultlens.core.git.command import Git
from faultlens.core.git.repository import Repository
from faultlens.core.source.roles import is_test_path
from faultlens.core.source.symbols import is_source
from faultlens.evaluation.bugs import Bug, Files
from faultlens.execution.clone import ScratchClone

_AUTHOR = "Faultlens"


@dataclass(frozen=True)
class ReferenceRepo:
    """The repository with a bug's buggy and fixed versions, which the product never sees."""

    repository: Repository
    buggy: str
    # A commit without a parent, since running its tests needs no history.
    fixed: str


def build_reference(
    bug: Bug, overlay: Files, depth: int, snapshots: Path, folder: Path
) -> ReferenceRepo:
    """Builds the repository, with no refs and with the mirror and snapshots as alternates."""
    source = Repository(Repository.find_root(bug.repository), "")
    folder.mkdir()
    object_format = source.git.text("rev-parse", "--show-object-format")
    Git(folder).run("init", "--quiet", "--bare", "--template=", f"--object-format={object_format}")
    alternates = [source.git_path("objects").resolve(), snapshots]
    (folder / "objects" / "info" / "alternates").write_bytes(
        b"".join(os.fsencode(path) + b"\n" for path in alternates if path.is_dir())
    )
    (folder / "shallow").write_text("".join(f"{commit}\n" for commit in source.boundary))
    git = Git.bare(folder)
    base = git.text("rev-parse", "--verify", "--end-of-options", f"{bug.base}^{{commit}}")
    base_tree, when = git.text("log", "-1", "--format=%T %ct", base).split()
    tree = _tree(git, base, {**bug.changes, **overlay})
    changed = bug.changes.keys() & git.changed_paths(base_tree, tree)
    if any(_gives_away(path, bug) for path in changed):
        buggy = _commit(git, tree, int(when))
    else:
        buggy = base if tree == base_tree else _commit(git, tree, int(when), base)
        # The way back to a good commit must stay whole, however long it is.
        if not bug.good:
            _cut_history(git, base, depth)
    fixed = _commit(git, _tree(git, buggy, {**bug.fix, **overlay}), int(when))
    return ReferenceRepo(Repository(folder, "reference"), buggy, fixed)


def stage(reference: ReferenceRepo, folder: Path) -> Path:
    """A checkout with the buggy commit and its ancestors, and no other object or ref."""
    clone = ScratchClone(reference.repository, reference.buggy, folder)
    clone.check_out(clone.version(reference.buggy))
    return clone.root


def _gives_away(path: str, bug: Bug) -> bool:
    """Whether the last commit, if it showed this file changing, would point at the answer."""
    return path in bug.fix or (is_source(path) and not is_test_path(path))


def _tree(git: Git, commit: str, files: Files) -> str:
    git = git.using(GIT_INDEX_FILE=str(git.folder / "index"))
    entries = Repository(git.folder, "").tree(commit).entries
    listing = []
    for path, content in files.items():
        if content is None:
            listing.append(f"0 {'0' * len(commit)}\t{path}\0")
        else:
            blob = git.text("hash-object", "-w", "--no-filters", "--stdin", stdin=content)
            listing.append(f"{entries[path].mode if path in entries else 100644} {blob}\t{path}\0")
    git.run("read-tree", commit)
    git.run("update-index", "-z", "--index-info", stdin=os.fsencode("".join(listing)))
    return git.text("write-tree", "--missing-ok")


def _commit(git: Git, tree: str, when: int, parent: str | None = None) -> str:
    options = ("-p", parent, "-m", "Update the tests") if parent else ("-m", "The project")
    return git.committing_as(_AUTHOR, when).text("commit-tree", "--no-gpg-sign", *options, tree)


def _cut_history(git: Git, commit: str, depth: int) -> None:
    """Makes the history shallow at `depth`, beyond which the product reads nothing."""
    listing = git.text("rev-list", "--parents", f"--max-count={depth + 1}", commit)
    parents = {first: rest for first, *rest in map(str.split, listing.splitlines())}
    ends = [child for child, its in parents.items() if any(p not in parents for p in its)]
    with (git.folder / "shallow").open("a") as shallow:
        shallow.writelines(f"{end}\n" for end in ends)
