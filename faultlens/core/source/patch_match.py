"""Finds a patch in other commits by its lines, which a squash or a rebase leaves as they are."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Literal

from faultlens.core.errors import GitError
from faultlens.core.git.repository import Repository, Tree, path_list, read_blobs
from faultlens.core.scratch import Scratch
from faultlens.core.source.roles import is_test_path

# What stands where the patch goes. "gone" is for a file that is no longer under its name.
State = Literal["patched", "partly", "faulty", "other", "gone"]
_Lines = list[bytes]
_Range = tuple[int, int]


@dataclass(frozen=True)
class ChangedLines:
    """A file's content before and after a patch. None where there is no such file."""

    before: bytes | None
    after: bytes | None


@dataclass(frozen=True)
class PatchMatch:
    commit: str
    state: State
    # The ids of the patch's files there.
    blobs: tuple[str | None, ...]


def changes_of(repository: Repository, commit: str, diff: str) -> dict[str, ChangedLines]:
    """What a patch makes of each file, by path. Nothing is written to the repository."""
    git = repository.git
    borrowed = [path_list(repository.git_path("objects"))]
    borrowed += filter(None, [git.env.get("GIT_ALTERNATE_OBJECT_DIRECTORIES")])
    with Scratch() as scratch:
        git = git.using(
            GIT_INDEX_FILE=str(scratch / "index"),
            GIT_OBJECT_DIRECTORY=str(scratch),
            GIT_ALTERNATE_OBJECT_DIRECTORIES=os.pathsep.join(borrowed),
        )
        git.run("read-tree", commit)
        git.run("apply", "--cached", "--whitespace=nowarn", stdin=diff.encode())
        old, new = Tree(git, commit), Tree(git, git.text("write-tree", "--missing-ok"))
        paths = git.changed_paths(commit, new.revision)
        return {path: ChangedLines(old.read(path), new.read(path)) for path in paths}


class PatchMatcher:
    """Tells whether other commits hold a patch."""

    def __init__(self, repository: Repository, commit: str, diff: str) -> None:
        self._git = repository.git
        changes = changes_of(repository, commit, diff)
        if any("\n" in path for path in changes):
            raise GitError("git cannot look up a file with a line break in its name")
        # A test that comes with a fix is often moved or reworded, and is not the fix.
        self.changes = {p: c for p, c in changes.items() if not is_test_path(p)} or changes

    def along(self, commits: Sequence[str]) -> list[PatchMatch]:
        """The first commit, and each in which the patch's files differ from the one before."""
        asked = "".join(f"{commit}:{path}\n" for commit in commits for path in self.changes)
        answer = self._git.text("cat-file", "--batch-check=%(objectname)", stdin=os.fsencode(asked))
        ids = (None if line.endswith(" missing") else line for line in answer.split("\n"))
        outcomes: list[PatchMatch] = []
        for commit in commits:
            blobs = tuple(next(ids) for _ in self.changes)
            if not outcomes or blobs != outcomes[-1].blobs:
                outcomes.append(PatchMatch(commit, self._state(blobs), blobs))
        return outcomes

    def _state(self, blobs: Sequence[str | None]) -> State:
        contents = read_blobs(self._git, filter(None, blobs))
        states = {
            state
            for change, blob in zip(self.changes.values(), blobs, strict=True)
            for state in _states(change, contents.get(blob or ""))
        }
        if "gone" in states:
            return "gone"
        if len(states) == 1:
            return states.pop()
        return "partly" if "patched" in states else "other"


def _states(change: ChangedLines, content: bytes | None) -> Iterator[State]:
    """One for each place that the patch changes in this file."""
    if content is None:
        yield "faulty" if change.before is None else "patched" if change.after is None else "gone"
        return
    before, after, now = map(_lines, (change.before, change.after, content))
    if change.before is None or change.after is None or before == after:
        whole: dict[bytes | None, State] = {change.after: "patched", change.before: "faulty"}
        yield whole.get(content, "other")
        return
    from_before, from_after = _differences(before, now), _differences(after, now)
    for old, new in _differences(before, after):
        is_faulty = not any(_touches(changed, old) for changed, _ in from_before)
        is_patched = not any(_touches(changed, new) for changed, _ in from_after)
        if is_faulty and is_patched:
            # Among equal lines a diff may put an insertion anywhere.
            is_patched = _size(from_after) < _size(from_before)
        yield "patched" if is_patched else "faulty" if is_faulty else "other"


def _lines(content: bytes | None) -> _Lines:
    return [line.rstrip() for line in (content or b"").splitlines()]


def _differences(old: _Lines, new: _Lines) -> list[tuple[_Range, _Range]]:
    # The matcher is quadratic, and most of a file is the same.
    start = _shared(old, new)
    end = _shared(old[start:][::-1], new[start:][::-1])
    old, new = (lines[start : len(lines) - end] for lines in (old, new))
    return [
        ((start + i, start + j), (start + k, start + m))
        for tag, i, j, k, m in SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
        if tag != "equal"
    ]


def _shared(old: _Lines, new: _Lines) -> int:
    pairs = enumerate(zip(old, new, strict=False))
    return next((at for at, (a, b) in pairs if a != b), min(len(old), len(new)))


def _touches(changed: _Range, place: _Range) -> bool:
    if place[0] == place[1]:
        # A gap between two lines.
        return changed[0] <= place[0] <= changed[1]
    return changed[0] < place[1] and place[0] < changed[1]


def _size(differences: list[tuple[_Range, _Range]]) -> int:
    return sum(end - start for ranges in differences for start, end in ranges)
