"""Reads commits, with what they changed, from a streamed `git log`."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby

from faultlens.core.decoding import decode
from faultlens.core.errors import GitError
from faultlens.core.git import diffs
from faultlens.core.git.command import Git
from faultlens.core.git.repository import Repository
from faultlens.store.rows.history import Commit

# Git never prints a NUL of a commit's own, so no message can pass for the start of the next commit.
_FIELDS = ("%H", "%P", "%an", "%at", "%ct", "%s", "%b")
_LOG = (
    "log",
    "--no-walk=unsorted",
    "--stdin",
    "--no-notes",
    "--no-color",
    "--format=" + "%x00".join(("", *_FIELDS, "")),
)
_NS_PER_S = 10**9


@dataclass(frozen=True)
class Logged:
    commit: Commit
    # Empty for a merge. None where the clone lacks the commit's parent or its folders.
    changes: list[diffs.FileDiff] | None


def read_commits(repository: Repository, shas: Sequence[str]) -> list[Logged]:
    git = diffs.local(repository.git)
    # Git would show these as adding every file, which they did not.
    cut = [sha for sha in shas if sha in repository.boundary]
    logged = [Logged(commit, None) for commit, _ in _log(git, cut, is_boundary=True)]
    whole = [sha for sha in shas if sha not in repository.boundary]
    try:
        return logged + _with_hunks(git, whole)
    except GitError:
        return logged + _around_missing_objects(git, whole)


def nanoseconds(seconds: str) -> int | None:
    """A date of git's. None for one that is malformed, or too late to be stored (after 2262)."""
    value = int(seconds) * _NS_PER_S if seconds.isdecimal() and len(seconds) < 20 else None
    return value if value is not None and value < 2**63 else None


def _with_hunks(git: Git, shas: Sequence[str]) -> list[Logged]:
    log = _log(git, shas, *diffs.WITH_HUNKS)
    return [Logged(commit, diffs.parse(lines)) for commit, lines in log]


def _around_missing_objects(git: Git, shas: Sequence[str]) -> list[Logged]:
    """Git stops at the first object that a partial clone lacks, so sort the commits beforehand."""
    commits = [commit for commit, _ in _log(git, shas)]
    parents = {parent for commit in commits for parent in commit.parents.split()}
    missing = diffs.missing_objects(git, {*shas, *parents})
    listings = {}
    # Where folders are missing too, git lists the files of the newest few commits at most.
    with suppress(GitError):
        for commit, lines in _log(git, shas, *diffs.FILES_ONLY):
            listings[commit.sha] = diffs.parse_listing(lines)
    logged, whole = [], []
    for commit in commits:
        files = listings.get(commit.sha)
        if files is None:
            logged.append(Logged(commit, None))
        elif not any(file.objects & missing for file in files):
            whole.append(commit.sha)
        elif all(file.objects & missing for file in files):
            logged.append(Logged(commit, [file.as_diff("missing") for file in files]))
        else:
            before = commit.parents or git.text("hash-object", "-t", "tree", "--stdin")
            logged.append(Logged(commit, diffs.diff_around(git, before, commit.sha, missing)))
    return logged + _with_hunks(git, whole)


def _log(
    git: Git, shas: Sequence[str], *options: str, is_boundary: bool = False
) -> Iterator[tuple[Commit, Iterator[bytes]]]:
    """Each commit, with the lines that follow its message. Use those before taking the next."""
    if not shas:
        # Given no commit, git would show HEAD.
        return
    output = git.stream(*_LOG, *options, stdin="\n".join([*shas, ""]).encode())
    commit = None

    def owner(line: bytes) -> Commit | None:
        nonlocal commit
        if line.startswith(b"\0"):
            parts, separators = [line], line.count(0)
            while separators <= len(_FIELDS):
                parts.append(next(output))
                separators += parts[-1].count(0)
            commit = _commit(b"".join(parts), is_boundary)
        return commit

    yield from ((key, lines) for key, lines in groupby(output, owner) if key)


def _commit(header: bytes, is_boundary: bool) -> Commit:
    fields = decode(header).split("\0")[1:-1]
    sha, parents, author, authored, committed, subject, body = fields
    return Commit(
        sha=sha,
        parents=parents,
        author=author,
        authored_ns=nanoseconds(authored),
        committed_ns=nanoseconds(committed),
        subject=subject,
        body=body.strip(),
        is_boundary=is_boundary,
    )
