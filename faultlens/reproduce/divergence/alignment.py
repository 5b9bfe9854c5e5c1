"""Two runs side by side: which call and which statement of one is which of the other."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property
from typing import TypeVar

from faultlens.core.git.repository import Tree
from faultlens.core.source.symbols import outline
from faultlens.execution.recording import Call
from faultlens.reproduce.divergence.edits import Edit, edit_between
from faultlens.reproduce.divergence.frames import Frame, Moment
from faultlens.reproduce.divergence.syntax import code_lines

_Item = TypeVar("_Item")
# Matching takes the square of this.
_LONGEST_MATCH = 1000
_MAX_WRAPPERS = 5


class Alignment:
    def __init__(self, failing: Tree, passing: Tree, *, is_of_two_tests: bool = False) -> None:
        self.failing, self.passing, self.is_of_two_tests = failing, passing, is_of_two_tests
        # The calls that were matched from above their wrappers, and so are not theirs as well.
        self.adopted: set[Call | None] = set()
        self._edits: dict[object, Edit] = {}

    def edit(self, failing: Frame | None, passing: Frame | None) -> Edit:
        """With one side missing, the function's lines are looked for in the other version."""
        key = tuple(frame and (frame.call.path, frame.lines) for frame in (failing, passing))
        if key not in self._edits:
            new, old = _code(failing), _code(passing)
            if failing and not passing:
                old = _same_code(self.passing, failing)
            elif passing and not failing:
                new = _same_code(self.failing, passing)
            self._edits[key] = Edit() if new == old else edit_between(new, old)
        return self._edits[key]


class CallPair:
    """A call in both runs, or in one alone."""

    def __init__(
        self,
        alignment: Alignment,
        failing: Call | None,
        passing: Call | None,
        caller: "Pair | None" = None,
    ) -> None:
        self.alignment, self.caller = alignment, caller
        # Two different tests have no lines in common.
        self._are_two = bool(failing and passing and failing.symbol != passing.symbol)
        lines = all(call.has_lines for call in (failing, passing) if call) and not self._are_two
        self.failing = Frame(failing, alignment.failing, with_lines=lines) if failing else None
        self.passing = Frame(passing, alignment.passing, with_lines=lines) if passing else None

    @property
    def edit(self) -> Edit:
        return Edit() if self._are_two else self.alignment.edit(self.failing, self.passing)

    @cached_property
    def pairs(self) -> list["Pair"]:
        """Statements match by their line and by the turn of each loop around them."""
        failing, passing = (
            frame.moments if frame else [] for frame in (self.failing, self.passing)
        )
        matches = [(0, 0)]
        if not failing or not passing:
            matches = []
        elif failing[0].frame.has_lines:
            theirs = {key: at for at, key in enumerate(_indexes(passing, self.edit.moved))}
            ours = enumerate(_indexes(failing, lambda line: line))
            matches = [(at, theirs[key]) for at, key in ours if key in theirs]
        merged = _merged(failing, passing, matches)
        return [Pair(self, position, *sides) for position, sides in enumerate(merged)]

    @property
    def is_of_one_version(self) -> bool:
        """Whether the function was added or removed, and not just called in one run alone."""
        frame = self.failing or self.passing
        assert frame
        other, path = (
            self.alignment.passing if self.failing else self.alignment.failing,
            frame.call.path,
        )
        own = outline(path, frame.tree.read(path)).at(frame.call.line)
        return bool(own) and all(
            own and one.name != own.name for one in outline(path, other.read(path)).symbols
        )

    @property
    def end(self) -> "Pair":
        """The statement at which the failing call returned or raised."""
        frame = self.failing or self.passing
        assert frame
        return next(p for p in reversed(self.pairs) if frame.last in (p.failing, p.passing))

    def walk(self) -> Iterator["Pair"]:
        """All statements under it, each before those of its calls."""
        waiting = self.pairs[::-1]
        while waiting:
            yield (pair := waiting.pop())
            waiting += reversed([inner for call in pair.calls for inner in call.pairs])


@dataclass(eq=False)
class Pair:
    """A statement in both runs, or in one alone."""

    owner: CallPair
    position: int
    failing: Moment | None
    passing: Moment | None

    @cached_property
    def calls(self) -> list[CallPair]:
        failing, passing = (
            moment.calls if moment else [] for moment in (self.failing, self.passing)
        )
        adopted = self.owner.alignment.adopted
        failing, passing = ([c for c in calls if c not in adopted] for calls in (failing, passing))
        matches = _matches([call.symbol for call in failing], [call.symbol for call in passing])
        if not self.owner.caller and self.owner.alignment.is_of_two_tests:
            matches = _with_the_tests(matches, failing, passing)
        merged = list(_merged(failing, passing, matches))
        inner = _through_wrappers(merged)
        adopted.update(call for calls in inner for call in calls)
        merged = [sides for sides in merged if adopted.isdisjoint(sides)] + [*inner]
        return [CallPair(self.owner.alignment, *sides, self) for sides in merged]

    @property
    def moment(self) -> Moment:
        """The failing run's, if that has it."""
        moment = self.failing or self.passing
        assert moment
        return moment

    @property
    def is_in_both(self) -> bool:
        return bool(self.failing and self.passing)

    @property
    def is_edited(self) -> bool:
        edit = self.owner.edit
        sides = (self.failing, edit.new), (self.passing, edit.old)
        return any(moment and not lines.isdisjoint(moment.syntax.lines) for moment, lines in sides)


def _code(frame: Frame | None) -> dict[int, str]:
    if not frame or not frame.call.path:
        return {}
    text = code_lines(frame.call.path, frame.tree.read(frame.call.path))
    return {line: text[line - 1] for line in frame.lines if line in frame.syntax}


def _same_code(other: Tree, frame: Frame) -> dict[int, str]:
    """The frame's lines, if the other version has them all in the same file."""
    code, path = _code(frame), frame.call.path
    there = set(code_lines(path, other.read(path)))
    return {line: text for line, text in code.items() if text in there}


def _indexes(moments: Sequence[Moment], moved: Callable[[int], int]) -> Iterator[Hashable]:
    turns: dict[int, int] = {}
    seen = Counter[Hashable]()
    for moment in moments:
        syntax = moment.syntax
        turns = {loop: turns.get(loop, 0) for loop in syntax.loops}
        if syntax.is_loop:
            turns[syntax.line] += 1
        key = (*((moved(loop), turn) for loop, turn in turns.items()), moved(syntax.line))
        seen[key] += 1
        yield key, seen[key]


def _matches(failing: list[str], passing: list[str]) -> list[tuple[int, int]]:
    both = enumerate(zip(failing, passing, strict=False))
    same = next((at for at, (ours, theirs) in both if ours != theirs), None)
    if same is None:
        return [(at, at) for at in range(min(len(failing), len(passing)))]
    ours, theirs = (names[same : same + _LONGEST_MATCH] for names in (failing, passing))
    blocks = SequenceMatcher(None, ours, theirs, autojunk=False).get_matching_blocks()
    rest = [(same + at + n, same + to + n) for at, to, size in blocks for n in range(size)]
    return [*((at, at) for at in range(same)), *rest]


def _through_wrappers(merged: list[tuple[Call | None, Call | None]]) -> list[tuple[Call, Call]]:
    """Calls that one version makes directly, and the other through a helper or a decorator."""
    ours = [call for call, other in merged if call and not other][:_MAX_WRAPPERS]
    theirs = [call for other, call in merged if call and not other][:_MAX_WRAPPERS]
    if not ours or not theirs:
        return []

    def near(calls: list[Call]) -> dict[str, Call]:
        inner = (one for call in calls for step in call.steps for one in step.calls)
        return {call.symbol: call for call in [*inner, *calls]}

    mine, yours = near(ours), near(theirs)
    both = [(call, yours[symbol]) for symbol, call in mine.items() if symbol in yours]
    both = [(call, other) for call, other in both if call in ours or other in theirs]
    return sorted(both, key=lambda calls: calls[0].time)


def _with_the_tests(
    matches: list[tuple[int, int]], failing: list[Call], passing: list[Call]
) -> list[tuple[int, int]]:
    """The function of one test stands for that of another, whatever their names."""

    def likeliest(calls: list[Call], matched: set[int]) -> int | None:
        left = sorted(set(range(len(calls))) - matched)
        return max(left, key=lambda at: (calls[at].raised, len([*calls[at].walk()])), default=None)

    ours, theirs = (
        likeliest(failing, {at for at, _ in matches}),
        likeliest(passing, {to for _, to in matches}),
    )
    return matches if ours is None or theirs is None else sorted([*matches, (ours, theirs)])


def _merged(
    failing: Sequence[_Item], passing: Sequence[_Item], matches: list[tuple[int, int]]
) -> Iterator[tuple[_Item | None, _Item | None]]:
    """Between two matches, what only the passing run did comes first."""
    ours = theirs = 0
    for at, to in [*matches, (len(failing), len(passing))]:
        if to >= theirs:
            yield from ((None, item) for item in passing[theirs:to])
            yield from ((item, None) for item in failing[ours:at])
            yield from zip(failing[at : at + 1], passing[to : to + 1], strict=False)
            ours, theirs = at + 1, to + 1
