"""Turns commits into passages: one for the message, and one for each hunk."""

import re
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import orjson
from more_itertools import chunked
from unidiff.patch import Hunk

from faultlens.core.decoding import decode
from faultlens.core.git import diffs
from faultlens.core.git.patches import parse_patch
from faultlens.core.git.repository import Repository
from faultlens.core.hashing import digest
from faultlens.ingest.git_history.commits import Logged, read_commits
from faultlens.ingest.git_history.paths import storable
from faultlens.localize.index import references
from faultlens.localize.index.cache import Cache
from faultlens.localize.index.cleaning import cleaned
from faultlens.localize.index.entries import EntryKind, IndexEntry, Passage, link
from faultlens.localize.index.selection import is_wanted
from faultlens.localize.index.terms import terms
from faultlens.store.redaction.redactor import Redactor

MESSAGE = link("role", "message")
HUNK = link("role", "hunk")
# Between the lines that a hunk removes and those that it adds.
_THEN = "\n\x1f\n"
# A larger commit is an import or a sweep, whose hunks say nothing of any one matter.
_MOST_FILES = 40
_MOST_HUNKS = 100
_MOST_LINES = 2000
_HUNK_CHARACTERS = 4000
_NS_PER_S = 10**9


def commit_passages(
    cache: Cache, recipe: str, redactor: Redactor, repository: Repository, shas: Sequence[str]
) -> Iterator[Passage]:
    # What another clone could read in full must not be cached in part.
    partial: dict[str, bytes] = {}

    def read(wanted: list[str]) -> dict[str, bytes]:
        logged = read_commits(repository, wanted)
        texts = _hunk_texts(repository, [entry.commit.sha for entry in logged if _is_plain(entry)])
        merged = _merged_paths(repository, logged)
        drafts = [
            _Draft(entry, texts.get(entry.commit.sha, []), merged[entry.commit.sha])
            for entry in logged
        ]
        clean = cleaned(redactor, [draft.texts for draft in drafts])
        whole: dict[str, bytes] = {}
        for entry, draft, parts in zip(logged, drafts, clean, strict=True):
            rows = orjson.dumps([tuple(passage) for passage in draft.passages(*parts)])
            (whole if _is_whole(entry) else partial)[entry.commit.sha] = zlib.compress(rows, 1)
        return whole

    for _, value in cache.fetch(f"commit {recipe}", shas, read):
        yield from _unpacked(value)
    for value in partial.values():
        yield from _unpacked(value)


def mark_of(line: str) -> str:
    """A short hash that identifies a line which a hunk added, wherever it has moved since."""
    return digest(line.strip(), length=10)


def _unpacked(value: bytes) -> Iterator[Passage]:
    rows: list[tuple[dict[str, Any], str, str]] = orjson.loads(zlib.decompress(value))
    return (Passage(IndexEntry(**entry), title, body) for entry, title, body in rows)


class _Draft:
    """A commit on its way through redaction."""

    def __init__(self, logged: Logged, hunk_texts: list[str], merged: list[str]) -> None:
        self._commit, changes = logged.commit, logged.changes or []
        paths = merged or [change.path for change in changes]
        self._paths = [storable(p) for p in paths if is_wanted(p) and len(paths) <= _MOST_FILES]
        places = [(storable(c.path), hunk) for c in changes for hunk in c.hunks if hunk_texts]
        hunks = {
            place: text
            for place, text in zip(places, hunk_texts, strict=True)
            if place[0] in self._paths
        }
        self._places = list(hunks)
        self.texts = [self._commit.subject, self._commit.body, *self._paths, *hunks.values()]

    def passages(self, subject: str, body: str, *rest: str) -> Iterator[Passage]:
        """Takes `texts`, redacted."""
        sha, committed = self._commit.sha, self._commit.committed_ns
        time = committed and committed // _NS_PER_S
        paths = [path for path, clean in zip(self._paths, rest, strict=False) if path == clean]
        own = link("commit", sha)
        if number := references.pull_request(f"{subject}\n{body}"):
            own += f" {link('pull_request', number)}"
            if subject.startswith("Merge ") and body:
                # A forge puts the title of what it merged below a subject of its own.
                subject, _, body = body.partition("\n")
        title = terms(subject)
        links = " ".join([own, MESSAGE, *(link("changes", path) for path in paths)])
        kind: EntryKind = "pull_request" if number else "commit"
        entry = IndexEntry(kind, None, None, sha, time=time, links=links, summary=subject)
        yield Passage(entry, title, f"{title} {terms(body)}")

        for (path, hunk), text in zip(self._places, rest[len(self._paths) :], strict=True):
            if path in paths:
                added = map(str.strip, text.rpartition(_THEN)[2].split("\n"))
                longest = max(added, key=len, default="")
                mark = link("adds", mark_of(longest)) if longest else ""
                lines = hunk.new_start, hunk.new_start + max(hunk.new_count - 1, 0)
                links = f"{own} {HUNK} {link('in', path)} {mark}"
                entry = IndexEntry("hunk", path, None, sha, *lines, time, links, subject)
                yield Passage(entry, title, terms(text[:_HUNK_CHARACTERS]))


def _is_whole(logged: Logged) -> bool:
    return logged.changes is not None and all(c.content != "missing" for c in logged.changes)


def _is_plain(logged: Logged) -> bool:
    changes = logged.changes or []
    hunks = [hunk for change in changes for hunk in change.hunks]
    return (
        _is_whole(logged)
        and all(change.content != "submodule" for change in changes)
        and len(changes) <= _MOST_FILES
        and 0 < len(hunks) <= _MOST_HUNKS
        and sum(hunk.old_count + hunk.new_count for hunk in hunks) <= _MOST_LINES
    )


def _hunk_texts(repository: Repository, shas: list[str]) -> dict[str, list[str]]:
    """The changed lines of each hunk, in the order in which `read_commits` lists the hunks."""
    output = b"".join(_diffs(repository, shas, "--root", *diffs.WITH_HUNKS))
    records = re.split(r"(?m)^\0(\w+)\n", decode(output))[1:]
    return {
        sha: [_unsigned(hunk) for file in parse_patch(diff) for hunk in file]
        for sha, diff in chunked(records, 2)
    }


def _unsigned(hunk: Hunk) -> str:
    """The removed and the added lines. With its sign, a key's line would escape the redactor."""
    sides = ("".join(line.value for line in hunk if line.line_type == sign) for sign in "-+")
    return _THEN.join(sides)


def _merged_paths(repository: Repository, logged: list[Logged]) -> dict[str, list[str]]:
    """What each merge of a pull request brought in. Only folders need to be in the clone."""
    commits = (entry.commit for entry in logged if entry.changes is not None)
    merges = [
        f"{commit.sha} {commit.parents.split()[0]}"
        for commit in commits
        if " " in commit.parents and references.pull_request(f"{commit.subject}\n{commit.body}")
    ]
    paths: dict[str, list[str]] = defaultdict(list)
    sha = ""
    for line in _diffs(repository, merges, *diffs.FILES_ONLY):
        if line.startswith(b"\0"):
            sha = line[1:].strip().decode()
        paths[sha] += (file.path for file in diffs.parse_listing([line]))
    return paths


def _diffs(repository: Repository, requests: list[str], *options: str) -> Iterator[bytes]:
    if requests:
        yield from diffs.local(repository.git).stream(
            "diff-tree", "--stdin", "-r", "--format=%x00%H", *options,
            stdin="\n".join([*requests, ""]).encode(),
        )  # fmt: skip
