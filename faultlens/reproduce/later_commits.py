"""Which commits can affect a failing test, and so may have broken it or fixed it for a while."""

import posixpath
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

from faultlens.core.errors import GitError
from faultlens.core.git.diffs import diff
from faultlens.core.scratch import Scratch
from faultlens.core.source.changed_symbols import changed_symbols
from faultlens.core.source.roles import is_prose, is_test_path
from faultlens.core.source.symbols import Symbol, is_source
from faultlens.execution.clone import ScratchClone, Version
from faultlens.reproduce.manifests import may_pin

# So many are simply all tried.
_FEW = 16


def last_name(symbol: Symbol) -> str:
    return symbol.name.rpartition(".")[2]


@dataclass(frozen=True)
class _Hunk:
    """One change to a file, with a line on either side."""

    path: str
    before: bytes
    after: bytes


@dataclass(frozen=True)
class LaterCommits:
    clone: ScratchClone
    # Newest first, each a parent of the one before it.
    commits: Sequence[str]
    # What was run at the newest, where the test fails.
    tip: Version
    passes: Callable[[Version], bool]
    # The project's files that the failing run read or asked for, if that was recorded.
    read: Collection[str] | None = None
    # Whether the second commit pins a package that the first one left open, to another version.
    pins_anew: Callable[[str, str], bool] = lambda _then, _later: False
    # By file, the last names of the functions that the test runs at a commit, if that is known.
    functions_run: Callable[[str], dict[str, set[str]]] = lambda _: {}
    # So many may be tried.
    most: int = 0
    note: Callable[[str], object] = lambda _: None
    # The position of a commit that is known to be good, beyond which nothing is searched.
    depth: int = 1 << 30
    # The folders that the failing run listed, if that was recorded.
    listed: Collection[str] | None = None
    # Whether the test comes out otherwise at a commit without these files.
    depends_on: Callable[[str, Collection[str]], bool] = lambda _commit, _paths: False
    # Files that matter, though the test was not seen to read them.
    also: frozenset[str] = frozenset()

    def to_try(self, good: int, bad: int) -> list[int]:
        """The positions, newer than `bad`, at which the test may have passed again.

        Those are all that change something it depends on. Of many, fewer will do once a run shows
        that the break still causes the failure: only those that lack some of its lines, or that pin
        a package with which those lines may work, and as many others as may be tried.
        """
        if own := self._hidden_causes(good, bad) - self.also:
            return replace(self, also=self.also | own).to_try(good, bad)
        changes = {at: self._changed(at) for at in range(1, bad)}
        relevant = [at for at, paths in changes.items() if any(map(self._matters, paths))]
        # Today's run shows neither what older code read, nor a page that is only measured.
        unread = {path for paths in changes.values() for path in paths if not self._matters(path)}
        if any(self.depends_on(self.commits[at], unread) for at in (good, bad)):
            return replace(self, also=self.also | unread).to_try(good, bad)
        if len(relevant) <= _FEW:
            return relevant
        every = [hunk for hunk in self._hunks(good, bad) if self._matters(hunk.path)]
        hunks = [hunk for hunk in every if self._stands(hunk, self.tip.tree)]
        hunks = [hunk for hunk in hunks if not is_test_path(hunk.path)] or hunks
        is_rewritten = not hunks or not self.passes(self._undone(hunks))
        if is_rewritten:
            hunks = [hunk for hunk in every if not is_test_path(hunk.path)]
            hunks = [hunk for hunk in hunks if is_source(hunk.path)] or hunks
            merged = self._merged_back(good, bad, {hunk.path for hunk in hunks})
            if merged.tree == self.tip.tree or not self.passes(merged):
                return self._in_what_it_runs(relevant, bad, changes)
        touched = {hunk.path for hunk in hunks}
        altering = {
            at
            for at in relevant
            if touched.intersection(changes[at])
            and not all(self._stands(hunk, self.commits[at]) for hunk in hunks)
        }
        # The merge has undone these commits' edits of those lines too, and one may be the cause.
        parents = {at + 1 for at in altering if is_rewritten and at + 1 < bad}
        pinning = {
            at
            for at in relevant
            if any(map(may_pin, changes[at]))
            and self.pins_anew(self.commits[bad], self.commits[at])
        }
        if is_rewritten and touched.intersection(self._changed(0)):
            parents.add(1)
        needed = altering | parents | pinning
        return sorted(needed | self._making_up_for_it(relevant, bad, changes, needed))

    def _hidden_causes(self, good: int, bad: int) -> set[str]:
        """A test can depend on a file that it never opens, by its name or its mode."""
        paths = self.clone.git.changed_paths(self.commits[good], self.commits[bad])
        if not any(map(self._matters, paths)):
            return {*paths, *self._shown_unopened(bad)}
        then, now = (self.clone.tree(self.commits[at]) for at in (good, bad))
        added_or_gone = (p for p in paths if is_prose(p) and (p in then) != (p in now))
        return {*added_or_gone, *self._shown_unopened(bad)}

    def _shown_unopened(self, bad: int) -> Iterator[str]:
        """What later commits gave another mode, or added to or took from a listed folder."""
        with suppress(GitError):
            for path, modes in chain.from_iterable(it.items() for it in self._changes[:bad]):
                is_listed = self.listed is None or posixpath.dirname(path) in self.listed
                is_shown = all(modes) or (is_prose(path) and is_listed)
                if len(set(modes)) > 1 and is_shown:
                    yield path

    def _making_up_for_it(
        self, relevant: list[int], bad: int, changes: dict[int, list[str]], needed: set[int]
    ) -> set[int]:
        """Commits elsewhere in what the test uses, which may have hidden the break for a while."""
        used = {*(self.read or ()), *self.also, *self.functions_run(self.commits[0])}
        near = [at for at in relevant if at not in needed and used.intersection(changes[at])]
        near = self._in_what_it_runs(near, bad, changes)
        room = max(self.most - len(needed), 0)
        if len(near) <= room:
            return set(near)
        self.note(
            f"Undoing the culprit fixes today's failure. Of {len(near)} later commits that change "
            f"other code which the test uses, {room} were tried, evenly spaced."
        )
        return {near[len(near) * number // room] for number in range(room)}

    def _in_what_it_runs(
        self, relevant: list[int], bad: int, changes: dict[int, list[str]]
    ) -> list[int]:
        """Without those that only edit functions which the test runs neither then nor today.

        A name counts in any file, since a new method can take the place of an inherited one.
        """
        then, today = (
            set().union(*self.functions_run(self.commits[at]).values()) for at in (bad, 0)
        )

        def may_show(at: int) -> bool:
            paths = set(filter(self._matters, changes[at]))
            if not then or not today or any(is_test_path(p) or not is_source(p) for p in paths):
                return True
            trees = (self.clone.tree(self.commits[side]) for side in (at + 1, at))
            return any(
                not symbol or not symbol.is_function or last_name(symbol) in then | today
                for path, symbol in changed_symbols(self.clone.git, *trees)
                if path in paths
            )

        return list(filter(may_show, relevant))

    @property
    def relevant(self) -> list[int]:
        """The positions that change a file which the failing run read, or one that is gone."""
        today = self.clone.tree(self.tip.tree)

        def is_used(path: str) -> bool:
            if self.read is None:
                return not is_prose(path)
            return path in self.read or may_pin(path) or (path not in today and not is_prose(path))

        try:
            return [at for at, paths in enumerate(self._changes) if any(map(is_used, paths))]
        except GitError:
            # A partial clone may lack old folders.
            return []

    @cached_property
    def _changes(self) -> list[dict[str, tuple[int, int]]]:
        return self.clone.git.changed_along(self.commits[: self.depth + 1])

    def _changed(self, position: int) -> list[str]:
        with suppress(GitError, IndexError):
            return list(self._changes[position])
        return self.clone.git.changed_paths(self.commits[position + 1], self.commits[position])

    def _matters(self, path: str) -> bool:
        """An older commit may have read source that today's does not, or files that are gone."""
        if path in self.also or (self.read and path in self.read):
            return True
        is_gone = path not in self.clone.tree(self.tip.tree)
        is_unread = self.read is not None and not is_gone and is_test_path(path) and is_source(path)
        return not is_prose(path) and not is_unread

    def _hunks(self, good: int, bad: int) -> list[_Hunk]:
        then, now = (self.clone.tree(self.commits[at]) for at in (good, bad))
        hunks = []
        for change in diff(self.clone.git, then.revision, now.revision):
            old = (then.read(change.old_path or change.path) or b"").splitlines(keepends=True)
            new = (now.read(change.path) or b"").splitlines(keepends=True)
            for hunk in change.hunks:
                # A side without lines is numbered by the line before it.
                was = hunk.old_start - bool(hunk.old_count)
                start = hunk.new_start - bool(hunk.new_count)
                end = start + hunk.new_count
                above, below = new[max(start - 1, 0) : start], new[end : end + 1]
                sides = old[was : was + hunk.old_count], new[start:end]
                hunks.append(_Hunk(change.path, *(b"".join([*above, *s, *below]) for s in sides)))
        return hunks

    def _stands(self, hunk: _Hunk, tree: str) -> bool:
        return bool(hunk.after) and self._content(tree, hunk.path).count(hunk.after) == 1

    def _undone(self, hunks: list[_Hunk]) -> Version:
        files = {hunk.path: self._content(self.tip.tree, hunk.path) for hunk in hunks}
        for hunk in hunks:
            files[hunk.path] = files[hunk.path].replace(hunk.after, hunk.before, 1)
        return self.clone.with_contents(self.tip, files)

    def _merged_back(self, good: int, bad: int, paths: Collection[str]) -> Version:
        """Today's files with the break undone. Where later edits conflict, the old lines win."""
        trees = self.tip.tree, self.commits[bad], self.commits[good]
        files = {}
        with Scratch() as scratch:
            sides = [scratch / name for name in ("today", "bad", "good")]
            for path in (p for p in paths if all(p in self.clone.tree(tree) for tree in trees)):
                for side, tree in zip(sides, trees, strict=True):
                    side.write_bytes(self._content(tree, path))
                merge = self.clone.git.attempt("merge-file", "-p", "--theirs", *map(str, sides))
                if not merge.returncode:
                    files[path] = merge.stdout
        return self.clone.with_contents(self.tip, files) if files else self.tip

    def _content(self, tree: str, path: str) -> bytes:
        return self.clone.tree(tree).read(path) or b""
