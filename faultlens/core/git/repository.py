"""A repository of the user's, and the files of its commits."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path, PurePosixPath

from faultlens.core.decoding import decode, decode_source
from faultlens.core.errors import GitError, InputError
from faultlens.core.git.command import Git

SUBMODULE_MODE = "160000"
_OBJECT_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


@dataclass(frozen=True)
class TreeEntry:
    mode: str
    object_id: str


class Repository:
    def __init__(self, root: Path, name: str, extra_objects: Path | None = None) -> None:
        self.root = root
        self.name = name
        is_bare = (root / "HEAD").is_file() and not os.path.lexists(root / ".git")
        git = Git.bare(root) if is_bare else Git(root)
        # A partial clone would fetch what it lacks, and so be written to. Older releases of git
        # know only the second variable.
        self.git = git.using(GIT_NO_LAZY_FETCH="1", GIT_ALLOW_PROTOCOL="")
        self._trees = lru_cache(maxsize=4)(lambda revision: Tree(self.git, revision))
        if extra_objects:
            extra_objects.mkdir(parents=True, exist_ok=True)
            self.git = self.git.using(GIT_ALTERNATE_OBJECT_DIRECTORIES=path_list(extra_objects))

    @staticmethod
    def find_root(folder: Path) -> Path:
        """The top of the checkout that holds `folder`, or the folder of a bare repository."""
        if not folder.is_dir():
            raise InputError(folder, "no such folder")
        git = Git(folder)
        bare = git.attempt("rev-parse", "--is-bare-repository")
        if bare.returncode:
            cause = decode(bare.stderr).strip().removeprefix("fatal: ")
            if cause.startswith("not a git repository"):
                cause = "not a git repository; run `git init` and commit, or name one with --repo"
            raise InputError(folder.resolve(), cause)
        top = "--absolute-git-dir" if bare.stdout.startswith(b"true") else "--show-toplevel"
        return Path(git.text("rev-parse", top)).resolve()

    @cached_property
    def is_bare(self) -> bool:
        return self.git.text("rev-parse", "--is-bare-repository") == "true"

    @cached_property
    def boundary(self) -> frozenset[str]:
        """The commits at which a shallow clone's history is cut off."""
        listing = self.git_path("shallow")
        return frozenset(listing.read_text().split() if listing.exists() else ())

    def git_path(self, name: str) -> Path:
        return self.root / self.git.text("rev-parse", "--git-path", name)

    def find(self, revision: str) -> str | None:
        wanted = f"{revision}^{{commit}}"
        found = self.git.attempt("rev-parse", "--verify", "--quiet", "--end-of-options", wanted)
        return found.stdout.decode().strip() if found.returncode == 0 else None

    def resolve(self, revision: str) -> str:
        if commit := self.find(revision):
            return commit
        if revision == "HEAD":
            raise InputError(self.root, "this repository has no commits yet")
        hint = "; this clone is shallow, so try `git fetch --unshallow`" if self.boundary else ""
        raise InputError(self.root, f"no commit named {revision!r}{hint}")

    def is_ancestor(self, older: str, newer: str) -> bool:
        return self.git.attempt("merge-base", "--is-ancestor", older, newer).returncode == 0

    def parents(self, commit: str) -> list[str]:
        return self.git.text("rev-parse", f"{commit}^@").split()

    def ancestors(self, commit: str, limit: int, *options: str) -> list[str]:
        """The commit itself, then what came before it."""
        return self.git.text("rev-list", f"--max-count={limit}", *options, commit, "--").split()

    def tree(self, revision: str) -> "Tree":
        """What an id stands for never changes, so its files are read once."""
        return self._trees(revision) if _OBJECT_ID.fullmatch(revision) else Tree(self.git, revision)


class Tree:
    """The files of one commit."""

    def __init__(self, git: Git, revision: str) -> None:
        self._git = git
        self.checkout = git.folder
        self.revision = revision
        self._contents: dict[str, bytes | None] = {}
        self._lines: dict[str, list[str]] = {}

    @cached_property
    def entries(self) -> dict[str, TreeEntry]:
        # GitPython's `Tree` cannot read a SHA-256 repository.
        entries = {}
        for line in self._git.names("ls-tree", "-r", "-z", "--full-tree", self.revision):
            head, path = line.split("\t", 1)
            mode, _, object_id = head.split()
            entries[path] = TreeEntry(mode, object_id)
        return entries

    def __contains__(self, path: str) -> bool:
        return path in self.entries

    def entry_holding(self, path: str) -> TreeEntry | None:
        """A file's own entry, or that of the submodule which it is in."""
        above = (self.entries.get(str(folder)) for folder in PurePosixPath(path).parents)
        submodules = (entry for entry in above if entry and entry.mode == SUBMODULE_MODE)
        return self.entries.get(path) or next(submodules, None)

    def read(self, path: str) -> bytes | None:
        """A file's content.

        None where the commit has no such file, or the clone lacks its content.
        """
        if path not in self._contents:
            self.prefetch([path])
        return self._contents.get(path)

    def text(self, path: str) -> str:
        """The file's text, to parse or to show. Empty where `read` gives None."""
        return decode_source(self.read(path))

    def lines(self, path: str) -> list[str]:
        """The lines of `text`, as git and compilers count them. Callers share the list."""
        if path not in self._lines:
            self._lines[path] = self.text(path).removesuffix("\n").split("\n")
        return self._lines[path]

    def prefetch(self, paths: Iterable[str]) -> None:
        """Read many files with one process."""
        wanted = [path for path in paths if path in self and path not in self._contents]
        blobs = read_blobs(self._git, (self.entries[path].object_id for path in wanted))
        self._contents |= {path: blobs.get(self.entries[path].object_id) for path in wanted}


def read_blobs(git: Git, object_ids: Iterable[str]) -> dict[str, bytes]:
    """The content of each blob, by id. What the clone lacks, or is no file, is left out."""
    if not (wanted := dict.fromkeys(object_ids)):
        return {}
    from faultlens.core.git.cat_file import cat_file

    with cat_file(git) as objects:
        return {id_: blob for id_ in wanted if (blob := objects.blob(id_)) is not None}


def path_list(folder: Path) -> str:
    """One entry of a colon-separated list in git's environment, quoted as git asks."""
    text = os.fspath(folder)
    if "\n" in text:
        raise GitError(f"{text!r}: git cannot use a folder with a line break in its name")
    return '"{}"'.format(text.replace("\\", "\\\\").replace('"', '\\"'))
