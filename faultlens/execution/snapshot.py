"""Makes a commit of a working tree as it stands, outside its repository."""

import os
import shutil
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from faultlens.core.errors import InputError
from faultlens.core.git.command import Git
from faultlens.core.git.repository import Repository, path_list
from faultlens.core.home import Home
from faultlens.core.scratch import Scratch
from faultlens.execution.new_files import new_files

_MOST_LISTED = 20


def snapshot(
    repository: Repository,
    home: Home,
    leave_out: Sequence[Path] = (),
    warn: Callable[[str], object] | None = None,
) -> str:
    """HEAD if nothing has changed. The same changes always give the same commit.

    `warn` is told of the private and large files that stay out.
    """
    head = repository.resolve("HEAD")
    if repository.is_bare:
        return head
    if repository.git.run("ls-files", "--unmerged"):
        raise InputError(repository.root, "a merge has conflicts; settle them, or give --commit")
    new = new_files(repository, [home.root, *(path.resolve() for path in leave_out)])
    if warn and new.left_out:
        warn(_describe(new.left_out))
    with Scratch() as scratch:
        index = scratch / "index"
        reader = repository.git.using(GIT_INDEX_FILE=str(index))
        # A copy of the user's index, with its time, lets git skip the files that are unchanged.
        if repository.git_path("index").exists():
            shutil.copy2(repository.git_path("index"), index)
        else:
            reader.run("read-tree", head)
        _copy_needed(reader, head, repository.git_path("objects"), scratch / "objects")
        git = reader.using(
            GIT_OBJECT_DIRECTORY=str(home.snapshots),
            GIT_ALTERNATE_OBJECT_DIRECTORIES=path_list(scratch / "objects"),
            # Git LFS would keep its copy of an edited file in the user's `.git`.
            **_configured({"lfs.storage": str(scratch / "lfs"), "core.safecrlf": "false"}),
        )
        # In a new checkout it would store every file that is no older than the index.
        if reader.run("diff-files", "--name-only", "--ignore-submodules=dirty"):
            git.run("add", "--update")
        listing = b"".join(os.fsencode(path) + b"\0" for path in new.work)
        git.run("update-index", "--add", "-z", "--stdin", stdin=listing)
        tree = git.text("write-tree", "--missing-ok")
        last = repository.git.describe(head)
        if tree == last.tree:
            return head
        return git.committing_as("Faultlens", last.commit_time).text(
            "commit-tree", "--no-gpg-sign", "-p", head, "-m", "Uncommitted changes", tree
        )


def _copy_needed(git: Git, head: str, objects: Path, copy: Path) -> None:
    """Copies the objects that a snapshot reads, or would otherwise store again.

    Asked to write an object that it has, git renews the time of that object's file. So the commands
    that write must not see the user's objects.
    """
    wanted = [head, f"{head}^{{tree}}"]
    wanted += (line.split()[2] for line in git.names("ls-tree", "-r", "-d", "-z", head))
    # How a file's line ends are stored depends on the attributes, and on how they were stored.
    touched = set(git.names("diff-files", "-z", "--name-only", "--ignore-submodules"))
    for line in git.names("ls-files", "-z", "--stage"):
        entry, _, path = line.partition("\t")
        if path in touched or path.endswith(".gitattributes"):
            wanted.append(entry.split()[1])
    # A partial clone lacks some.
    found = git.text("cat-file", "--batch-check=%(objectname)", stdin="\n".join(wanted).encode())
    present = "".join(f"{line}\n" for line in found.splitlines() if " " not in line)
    (copy / "pack").mkdir(parents=True)
    git.using(
        GIT_OBJECT_DIRECTORY=str(copy), GIT_ALTERNATE_OBJECT_DIRECTORIES=path_list(objects)
    ).run("pack-objects", "-q", "--window=0", str(copy / "pack" / "pack"), stdin=present.encode())


def _describe(left_out: Mapping[str, str]) -> str:
    listed = [f"{path} ({reason})" for path, reason in sorted(left_out.items())]
    more = f", and {len(listed) - _MOST_LISTED:,} more" if len(listed) > _MOST_LISTED else ""
    return (
        f"untracked files were left out of the snapshot: {', '.join(listed[:_MOST_LISTED])}{more}; "
        "`--allow` gives one to the tests without storing it"
    )


def _configured(settings: Mapping[str, str]) -> dict[str, str]:
    """Variables that add to git's settings, after those that the user gives the same way."""
    first = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    variables = {"GIT_CONFIG_COUNT": str(first + len(settings))}
    for number, (key, value) in enumerate(settings.items(), first):
        variables |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return variables
