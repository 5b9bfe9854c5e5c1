"""A scratch clone that holds only the ancestors of one commit."""

import copy
import hashlib
import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from faultlens.core.decoding import decode
from faultlens.core.errors import GitError
from faultlens.core.git.command import Git
from faultlens.core.git.repository import SUBMODULE_MODE, Repository, Tree, TreeEntry, path_list
from faultlens.execution.bytecode import Bytecode
from faultlens.execution.packages.overlay import Overlay

# Without it, git would download into the user's repository whatever a partial clone lacks.
_NO_FETCH = "--missing=allow-any"
_ALTERNATES = "GIT_ALTERNATE_OBJECT_DIRECTORIES"
_REGULAR_FILE = "100644"
# Git heads a hunk with some earlier line of the file. A secret there would cost the whole patch.
_QUOTING_HEADER = re.compile(rb"""^(@@ [^@]+ @@) .*["'`].*$""", re.MULTILINE)


def without_quoted_headers(diff: bytes) -> bytes:
    return _QUOTING_HEADER.sub(rb"\1", diff)


@dataclass(frozen=True)
class Version:
    """A state of the files: those of a commit, or those of a commit with changes on top."""

    commit: str
    tree: str
    # Where it runs with other packages than the installed ones. Derived versions start without.
    overlay: Overlay = field(default_factory=Overlay)


class ScratchClone:
    def __init__(self, repository: Repository, commit: str, scratch: Path) -> None:
        self._source = repository
        self._scratch = scratch
        self.root = scratch / "clone"
        self.root.mkdir()
        # None of the user's filters or line-end conversions: the files are the commit's own.
        self.git = Git(self.root, {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"})
        self.tree = lru_cache(maxsize=16)(lambda tree: Tree(self.git, tree))
        self._present: Version | None = None
        self._submodules: dict[str, str] = {}
        self._bytecode = Bytecode(self.git)
        # A checkout whose bytecode fits the paths at which the tests see the clone.
        self.compiled_in: Path | None = None
        self.objects = self.root / ".git" / "objects"
        self._copy_history(commit)
        self.head = self.version(commit)

    def copied(self, scratch: Path) -> "ScratchClone":
        """Another working copy, with the same objects."""
        other = copy.copy(self)
        other._scratch, other.root = scratch, scratch / "clone"
        unshared = shutil.ignore_patterns("objects", "index", "*.lock")
        shutil.copytree(self.root / ".git", other.root / ".git", ignore=unshared)
        (other.root / ".git" / "objects").mkdir()
        other.git = Git(other.root, {**self.git.env, "GIT_OBJECT_DIRECTORY": str(self.objects)})
        other._present, other._submodules, other._bytecode = None, {}, Bytecode(other.git)
        return other

    def version(self, commit: str) -> Version:
        return Version(commit, self.git.text("rev-parse", f"{commit}^{{tree}}"))

    def store(self, content: bytes) -> str:
        return self.git.text("hash-object", "-w", "--no-filters", "--stdin", stdin=content)

    def with_files(self, base: Version, files: Mapping[str, TreeEntry | None]) -> Version:
        """A version with these files put in. None removes a file."""
        absent = TreeEntry("0", "0" * len(base.tree))
        listing = "".join(
            f"{(entry or absent).mode} {(entry or absent).object_id}\t{path}\0"
            for path, entry in files.items()
        )
        return self._derive(base, "update-index", "-z", "--index-info", stdin=os.fsencode(listing))

    def with_contents(self, base: Version, files: Mapping[str, bytes]) -> Version:
        known = self.tree(base.tree).entries
        entries = {
            path: TreeEntry(
                known[path].mode if path in known else _REGULAR_FILE, self.store(content)
            )
            for path, content in files.items()
        }
        return self.with_files(base, entries)

    def with_patch(self, base: Version, diff: bytes) -> Version:
        return self._derive(base, "apply", "--cached", "--whitespace=nowarn", stdin=diff)

    def changed_paths(self, old: Version, new: Version) -> list[str]:
        return self.git.changed_paths(old.tree, new.tree)

    def diff(self, old: Version, new: Version) -> str:
        """A patch for `git apply`. Where a file is not UTF-8 it is binary, so that it is text."""
        command = ("diff-tree", "-p", "--binary", "-M", old.tree, new.tree)
        try:
            return without_quoted_headers(self.git.run(*command)).decode()
        except UnicodeDecodeError:
            attributes = self.root / ".git" / "info" / "attributes"
            attributes.parent.mkdir(exist_ok=True)
            attributes.write_text("* -diff\n")
            try:
                return decode(self.git.run(*command))
            finally:
                attributes.unlink()

    def readable_diff(self, old: Version, new: Version) -> str:
        """A patch to inspect and not to apply: it has the lines of files that are not UTF-8 too."""
        return decode(self.git.run("diff-tree", "-p", "-M", old.tree, new.tree))

    def check_out(self, version: Version, kept: Iterable[str] = ()) -> None:
        """Leave exactly this version's files, and nothing that an earlier run wrote."""
        patterns = ["__pycache__", *("/" + re.sub(r"[*?[\\ ]", r"\\\g<0>", path) for path in kept)]
        last, clean = self._present, ("clean", "-ffdxq", *(f"--exclude={it}" for it in patterns))
        if self.git.attempt(*clean).returncode:
            subprocess.run(["chmod", "-R", "u+rwX", self.root], check=False)
            self.git.run(*clean)
        if version != last:
            self._change_submodules(self.tree(version.tree))
        if last and version != last:
            sources, changed = self.tree(version.tree).entries, self.changed_paths(last, version)
            self._bytecode.keep_for(sources, set(changed), trust=last == self.head)
        elif last:
            self._bytecode.remove_strays(self.tree(version.tree).entries)
        if self.git.attempt("read-tree", "--reset", "-u", version.tree).returncode:
            # A partial clone lacks some files' content. The tests may well not need them.
            self.git.run("read-tree", "--reset", version.tree)
            self.git.attempt("checkout-index", "--all", "--force", "--index")
        if not last and self.compiled_in:
            self._bytecode.copy_from(self.compiled_in, self.tree(version.tree).entries)
        if version != last:
            self.git.run("update-ref", "--no-deref", "HEAD", version.commit)
        for path, commit in self._submodules.items():
            self._fill_submodule(path, commit)
        self._present = version

    def _derive(self, base: Version, *command: str, stdin: bytes) -> Version:
        git = self.git.using(GIT_INDEX_FILE=str(self._scratch / "index"))
        git.run("read-tree", base.tree)
        git.run(*command, stdin=stdin)
        return Version(base.commit, git.text("write-tree", "--missing-ok"))

    def _copy_history(self, commit: str) -> None:
        source = self._source.git
        object_format = source.text("rev-parse", "--show-object-format")
        self.git.run("init", "--quiet", "--template=", f"--object-format={object_format}")
        # Tags come along because some projects take their version from `git describe`.
        listing = "--format=%(objectname) %(refname)"
        tags = source.text("for-each-ref", f"--merged={commit}", listing, "refs/tags").splitlines()
        wanted = "\n".join([commit, *(tag.split()[0] for tag in tags), ""])
        try:
            self._copy_objects(wanted.encode(), "--revs", _NO_FETCH)
        except GitError:
            # A partial clone may lack old folders too, which only this slower walk passes over.
            present = source.run(
                "rev-list", "--objects", _NO_FETCH, "--stdin", stdin=wanted.encode()
            )
            self._copy_objects(present)
        if self._source.boundary:
            (self.root / ".git" / "shallow").write_text("\n".join([*self._source.boundary, ""]))
        created = "".join(
            f"create {name} {target}\n" for target, name in (t.split(" ") for t in tags)
        )
        self.git.run("update-ref", "--stdin", stdin=os.fsencode(created))

    def _copy_objects(self, wanted: bytes, *options: str) -> None:
        """Git writes a pack's index too, but only among the objects that it takes for its own."""
        source, theirs = self._source.git, path_list(self._source.git_path("objects"))
        theirs = os.pathsep.join(filter(None, [theirs, source.env.get(_ALTERNATES)]))
        git = source.using(GIT_OBJECT_DIRECTORY=str(self.objects), **{_ALTERNATES: theirs})
        pack = str(self.objects / "pack" / "pack")
        git.run("pack-objects", "--quiet", "--delta-base-offset", *options, pack, stdin=wanted)

    def _change_submodules(self, tree: Tree) -> None:
        wanted = {p: e.object_id for p, e in tree.entries.items() if e.mode == SUBMODULE_MODE}
        for path, _ in self._submodules.items() - wanted.items():
            if (target := self.root / path).resolve() == target:
                shutil.rmtree(target, ignore_errors=True)
        self._submodules = wanted

    def _fill_submodule(self, path: str, commit: str) -> None:
        """From the user's own checkout of it. One that they lack stays empty."""
        target, source = self.root / path, self._source.root / path / ".git"
        if not source.exists() or target.resolve() != target:
            return
        target.mkdir(parents=True, exist_ok=True)
        # An index of its own, so that only what a run has changed is written again.
        index = self._scratch / f"index-{hashlib.sha256(os.fsencode(path)).hexdigest()}"
        git = Git(target, self.git.env).using(
            GIT_DIR=str(source), GIT_WORK_TREE=str(target), GIT_INDEX_FILE=str(index)
        )
        if git.attempt("read-tree", "--reset", "-u", commit).returncode == 0:
            git.attempt("clean", "-ffdxq")
