"""The commits that changed some files, each with its hunks against each parent."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from faultlens.core.decoding import decode
from faultlens.core.errors import GitError
from faultlens.core.git import diffs
from faultlens.core.git.command import Git

# How many times a file is followed to an earlier name.
_MAX_RENAMES = 3


@dataclass(frozen=True)
class FileEdit:
    old_path: str
    old_blob: str
    new_blob: str
    hunks: tuple[diffs.Hunk, ...]


@dataclass(frozen=True)
class FileRevision:
    """A commit that changed some of the files."""

    commit: str
    subject: str
    # The nearest ancestors that changed one of the files too.
    parents: list[str]
    # By path, for each parent in turn. Where there is none, against the commit's true parent; a
    # first commit, or the boundary of a shallow clone, has no edits.
    edits: list[dict[str, FileEdit]] = field(default_factory=list)


def lineage(
    git: Git, commit: str, since: str | None, paths: Collection[str], most: int
) -> list[FileRevision]:
    """Children before their parents. Costs two processes, and one more for each round of moves."""
    git, names = diffs.local(git), set(paths)
    span = [f"--max-count={most}", commit, *([f"^{since}"] if since else [])]
    for _ in range(1 + _MAX_RENAMES):
        revisions, earlier = _walk(git, span, names)
        if earlier <= names:
            break
        names |= earlier
    pairs = [(each, parent) for each in revisions for parent in each.parents or [""]]
    request = "".join(f"{each.commit} {parent}".strip() + "\n" for each, parent in pairs)
    options = ("--stdin", "-r", "--always", "--format=%x00", *diffs.WITH_HUNKS)
    output = git.stream("diff-tree", *options, "--", *sorted(names), stdin=request.encode())
    for (revision, _), lines in zip(pairs, _records(output), strict=False):
        revision.edits.append(dict(_edits(lines[1:])))
    return revisions


def _walk(git: Git, span: list[str], paths: set[str]) -> tuple[list[FileRevision], set[str]]:
    """With the names that the files had before they were moved."""
    options = (
        "--topo-order", "--parents", "--no-follow", "--no-notes",
        "--format=%x00%H %P%x09%s", "--full-diff", *diffs.FILES_ONLY, "--find-renames",
    )  # fmt: skip
    revisions, earlier = [], set()
    for header, *lines in _records(git.stream("log", *options, *span, "--", *sorted(paths))):
        commits, _, subject = decode(header[1:]).partition("\t")
        commit, *parents = commits.split()
        revisions.append(FileRevision(commit, subject.strip(), parents))
        earlier |= {
            f.old_path for f in diffs.parse_listing(lines) if f.old_path and f.path in paths
        }
    return revisions, earlier


def _records(output: Iterator[bytes]) -> Iterator[list[bytes]]:
    """Each begins with a NUL. Git stops at what a partial clone lacks, and the newer ones stand."""
    record: list[bytes] = []
    with suppress(GitError):
        for line in output:
            if line.startswith(b"\0") and record:
                yield record
                record = []
            record.append(line)
        if record:
            yield record


def _edits(lines: list[bytes]) -> Iterator[tuple[str, FileEdit]]:
    blobs = (line.split()[2:4] for line in lines if line.startswith(b":"))
    for change, (old, new) in zip(diffs.parse(lines), blobs, strict=True):
        old_path = change.old_path or change.path
        yield change.path, FileEdit(old_path, old.decode(), new.decode(), change.hunks)
