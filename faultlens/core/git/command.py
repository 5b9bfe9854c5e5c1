"""Runs git so that the user's configuration changes neither its output nor what it executes."""

import os
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import IO, NamedTuple

from faultlens.core.decoding import decode
from faultlens.core.errors import GitError

_CONFIG = (
    "core.fsmonitor=false",
    "core.hooksPath=/dev/null",
    "core.quotePath=false",
    "core.splitIndex=false",
    "diff.suppressBlankEmpty=false",
    "gc.auto=0",
    "i18n.logOutputEncoding=UTF-8",
    "log.showRoot=true",
    "log.showSignature=false",
    "maintenance.auto=false",
)
# Git sets these for its hooks. Inherited, they would point every command at another repository.
_LOCATION = frozenset(
    f"GIT_{name}"
    for name in ("DIR", "WORK_TREE", "INDEX_FILE", "OBJECT_DIRECTORY", "COMMON_DIR", "PREFIX")
)


class CommitInfo(NamedTuple):
    tree: str
    author: str
    # The two dates are `YYYY-MM-DD`, in the commit's own time zone.
    author_date: str
    commit_date: str
    # Seconds since 1970, or 0 for a time that git cannot read.
    commit_time: int
    subject: str
    body: str


@dataclass(frozen=True)
class Git:
    """The `git` command, in one folder and with further variables."""

    folder: Path
    env: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def bare(cls, folder: Path) -> "Git":
        """Git in a bare repository, which with `safe.bareRepository` it would not find itself."""
        return cls(folder, {"GIT_DIR": str(folder.absolute())})

    def using(self, **env: str) -> "Git":
        return Git(self.folder, {**self.env, **env})

    def committing_as(self, name: str, when: int) -> "Git":
        """Git with a fixed identity and time, so the same files always give the same commit."""
        fields = {"NAME": name, "EMAIL": "none", "DATE": f"@{when} +0000"}
        roles = ("AUTHOR", "COMMITTER")
        return self.using(
            **{f"GIT_{r}_{key}": value for r in roles for key, value in fields.items()}
        )

    def run(self, *arguments: str, stdin: bytes = b"") -> bytes:
        done = self.attempt(*arguments, stdin=stdin)
        if done.returncode:
            raise self._failure(arguments, done.stderr)
        return done.stdout

    def text(self, *arguments: str, stdin: bytes = b"") -> str:
        return os.fsdecode(self.run(*arguments, stdin=stdin)).removesuffix("\n")

    def names(self, *arguments: str) -> list[str]:
        """The fields of a command that was given `-z`."""
        return os.fsdecode(self.run(*arguments)).split("\0")[:-1]

    def files_matching(self, revision: str, *options: str, within: str | None = None) -> list[str]:
        """The text files in which `git grep` with these options finds something."""
        found = self.attempt("grep", "-Ilz", *options, revision, "--", *filter(None, [within]))
        names = found.stdout.decode(errors="replace").split("\0")
        return [name.partition(":")[2] for name in names if name]

    def describe(self, commit: str) -> CommitInfo:
        fields = "--format=%T%x00%an%x00%as%x00%cs%x00%ct%x00%s%x00%b"
        output = decode(self.run("log", "-1", fields, commit, "--"))
        tree, author, authored, committed, time, subject, body = output.split("\0", 6)
        return CommitInfo(tree, author, authored, committed, int(time or 0), subject, body.strip())

    def changed_paths(self, old: str, new: str) -> list[str]:
        return self.names("diff-tree", "-r", "-z", "--name-only", "--no-renames", old, new)

    def changed_along(self, commits: Sequence[str]) -> list[dict[str, tuple[int, int]]]:
        """For each commit but the last, the paths in which it differs from the next.

        Each has its two modes, of which that of an absent file is 0.
        """
        pairs = "".join(f"{new} {old}\n" for new, old in pairwise(commits)).encode()
        options = ("--stdin", "--always", "-r", "-z", "--raw", "--no-renames")
        fields = iter(os.fsdecode(self.run("diff-tree", *options, stdin=pairs)).split("\0")[:-1])
        changed: list[dict[str, tuple[int, int]]] = []
        for field_ in fields:
            if field_.startswith(":"):
                old, new = field_[1:].split()[:2]
                changed[-1][next(fields)] = int(old, 8), int(new, 8)
            else:
                changed.append({})
        return changed

    def attempt(self, *arguments: str, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        """Runs a command whose exit status is the answer, and so does not raise if it fails."""
        try:
            return subprocess.run(
                self._argv(arguments), input=stdin, capture_output=True, env=self._environment()
            )
        except FileNotFoundError:
            raise GitError("git is not installed, or not on PATH") from None

    def stream(self, *arguments: str, stdin: bytes = b"") -> Iterator[bytes]:
        """The output line by line, for commands that print more than should sit in memory."""
        with tempfile.TemporaryFile() as source:
            source.write(stdin)
            source.seek(0)
            with self.start(*arguments, stdin=source) as process:
                yield from process.stdout or ()

    @contextmanager
    def start(self, *arguments: str, stdin: IO[bytes] | int) -> Iterator[subprocess.Popen[bytes]]:
        """A running command. Leaving the block waits for it, and raises if it failed."""
        argv, env = self._argv(arguments), self._environment()
        with tempfile.TemporaryFile() as errors:
            try:
                with subprocess.Popen(
                    argv, stdin=stdin, stdout=subprocess.PIPE, stderr=errors, env=env
                ) as process:
                    yield process
            except BrokenPipeError:
                if not process.returncode:
                    raise
            if process.returncode:
                errors.seek(0)
                raise self._failure(arguments, errors.read())

    def _argv(self, arguments: tuple[str, ...]) -> list[str]:
        config = [part for setting in _CONFIG for part in ("-c", setting)]
        return ["git", "-C", str(self.folder), *config, *arguments]

    def _environment(self) -> dict[str, str]:
        inherited = {name: value for name, value in os.environ.items() if name not in _LOCATION}
        fixed = {
            "LC_ALL": "C",
            "GIT_LITERAL_PATHSPECS": "1",
            "GIT_OPTIONAL_LOCKS": "0",
            "GIT_TERMINAL_PROMPT": "0",
        }
        return {**inherited, **fixed, **self.env}

    def _failure(self, arguments: tuple[str, ...], error: bytes) -> GitError:
        cause = decode(error).strip()
        return GitError(f"{self.folder}: git {arguments[0]} failed: {cause}")
