"""What changed between two trees: files and line numbers, never the text."""

import codecs
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from faultlens.core.errors import GitError
from faultlens.core.git.command import Git
from faultlens.core.git.repository import SUBMODULE_MODE

Status = Literal["added", "modified", "deleted", "renamed"]
Content = Literal["text", "binary", "submodule", "missing"]

# Each of these overrides a setting that would change what git prints, or make it run a program.
_FIXED = (
    "--raw",
    "--no-abbrev",
    "--no-color",
    "--no-ext-diff",
    "--no-textconv",
    "--no-relative",
    "--ignore-submodules=none",
    f"-O{os.devnull}",
    "-l1000",
)
# Needs no file's content, and so sees only the renames that changed nothing.
FILES_ONLY = (*_FIXED, "--find-renames=100%")
WITH_HUNKS = (
    *_FIXED,
    "--find-renames",
    "--unified=0",
    "--inter-hunk-context=0",
    "--diff-algorithm=myers",
    "--indent-heuristic",
    "--submodule=short",
    "--src-prefix=a/",
    "--dst-prefix=b/",
)

_STATUSES: dict[str, Status] = {"A": "added", "D": "deleted", "R": "renamed"}
_HUNK = re.compile(rb"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")


@dataclass(frozen=True)
class Hunk:
    """The line ranges of one change. A side of 0 lines starts at the line before the gap."""

    old_start: int
    old_count: int
    new_start: int
    new_count: int


@dataclass(frozen=True)
class FileDiff:
    # The old path for a deletion.
    path: str
    # Only for a rename.
    old_path: str | None
    status: Status
    # "missing" where the clone lacks either version of the file. Only text has hunks.
    content: Content
    hunks: tuple[Hunk, ...] = ()


@dataclass(frozen=True)
class ListedFile:
    """A line of `--raw` output."""

    path: str
    old_path: str | None
    status: Status
    is_submodule: bool
    objects: frozenset[str]

    def as_diff(self, content: Content, hunks: Iterable[Hunk] = ()) -> FileDiff:
        content = "submodule" if self.is_submodule else content
        kept = tuple(hunks) if content == "text" else ()
        return FileDiff(self.path, self.old_path, self.status, content, kept)


def diff(git: Git, old: str, new: str) -> list[FileDiff]:
    """The changes between two commits or trees, in order of path."""
    try:
        return parse(_diff_tree(git, WITH_HUNKS, old, new))
    except GitError:
        if missing := missing_objects(git, [old, new]):
            return diff_around(git, old, new, missing)
        raise


def diff_around(git: Git, old: str, new: str, missing: set[str]) -> list[FileDiff]:
    """The changes between two trees, without hunks for the files that need a `missing` object."""
    files = parse_listing(_diff_tree(git, FILES_ONLY, old, new))
    changes = [file.as_diff("missing") for file in files if file.objects & missing]
    if len(changes) < len(files):
        paths = [path for change in changes for path in (change.path, change.old_path) if path]
        changes += parse(_diff_tree(git, WITH_HUNKS, old, new, without=paths))
    return sorted(changes, key=lambda change: os.fsencode(change.path))


def local(git: Git) -> Git:
    """Git that reads only what is there. A partial clone would fetch, and so be written to."""
    return git.using(
        GIT_NO_LAZY_FETCH="1",
        # For releases that do not know the variable above.
        GIT_ALLOW_PROTOCOL="",
        # It would overrule `--unified`.
        GIT_DIFF_OPTS="",
        # Only the project's own attributes may call a file binary. This is how git hands on `-c`.
        GIT_CONFIG_PARAMETERS=f"'core.attributesFile={os.devnull}'",
        GIT_ATTR_NOSYSTEM="1",
    )


def missing_objects(git: Git, revisions: Iterable[str]) -> set[str]:
    """The ids of the files and folders of these commits or trees that the clone lacks."""
    options = ("--objects", "--no-object-names", "--no-walk", "--missing=print", "--stdin")
    listing = local(git).stream("rev-list", *options, stdin="\n".join([*revisions, ""]).encode())
    return {line[1:].strip().decode() for line in listing if line.startswith(b"?")}


def parse_listing(lines: Iterable[bytes]) -> list[ListedFile]:
    """Read the output of `FILES_ONLY`."""
    return [_listed(line) for line in lines if line.startswith(b":")]


def parse(lines: Iterable[bytes]) -> list[FileDiff]:
    """Read the output of `WITH_HUNKS`: a list of files, then their patches in the same order.

    Paths come from the list, since a patch's header is ambiguous when they have spaces. A file's
    own text always follows a `+` or `-`, so it cannot pass for any line that is read here.
    """
    files: list[ListedFile] = []
    patches: list[list[Hunk]] = []
    binary: set[int] = set()
    header = b""
    for line in lines:
        if line[:1] in b"+-":
            continue
        if hunk := _HUNK.match(line):
            patches[-1].append(Hunk(*map(int, hunk.groups(b"1"))))
        elif line.startswith(b":"):
            files.append(_listed(line))
        # A file that became a link has two patches under one header.
        elif line.startswith(b"diff --git ") and line != header:
            header = line
            patches.append([])
        elif line.startswith(b"Binary files "):
            binary.add(len(patches) - 1)
    return [
        file.as_diff("binary" if index in binary else "text", hunks)
        for index, (file, hunks) in enumerate(zip(files, patches, strict=True))
    ]


def _diff_tree(
    git: Git, options: Iterable[str], old: str, new: str, without: Iterable[str] = ()
) -> Iterator[bytes]:
    others = (f":(top,exclude,literal){path}" for path in without)
    git = local(git).using(GIT_LITERAL_PATHSPECS="0")
    return git.stream("diff-tree", "-r", *options, "--end-of-options", old, new, "--", *others)


def _listed(line: bytes) -> ListedFile:
    head, *names = line[1:].removesuffix(b"\n").split(b"\t")
    old_mode, new_mode, old_id, new_id, letter = head.decode().split()
    return ListedFile(
        path=unquoted(names[-1]),
        old_path=unquoted(names[0]) if len(names) > 1 else None,
        status=_STATUSES.get(letter[0], "modified"),
        is_submodule=SUBMODULE_MODE in (old_mode, new_mode),
        objects=frozenset((old_id, new_id)),
    )


def unquoted(name: bytes) -> str:
    """Git writes a name with quotes, backslashes or control characters as C would."""
    if name.startswith(b'"'):
        name = codecs.decode(name[1:-1], "unicode_escape").encode("latin-1")
    return os.fsdecode(name)
