"""The rules and variables of a Makefile, read without running it."""

import re
from collections import defaultdict
from collections.abc import Collection
from typing import Self

from faultlens.core.git.repository import Tree

_NAMES = ("GNUmakefile", "makefile", "Makefile")
_ASSIGNMENT = re.compile(r"(?:(?:export|override)\s+)*([\w.-]+)\s*(?::{0,2}|[?+!])=\s*")
_REFERENCE = re.compile(r"\$[({]([\w.-]+)[)}]")
_MOST_NESTING = 5


class Makefile:
    """Conditions are ignored, so both of their branches count."""

    def __init__(self, source: str) -> None:
        self.recipes = defaultdict[str, list[str]](list)
        self.prerequisites = defaultdict[str, list[str]](list)
        # The whole lines that assign to each variable.
        self.assignments = defaultdict[str, list[str]](list)
        current: list[str] = []
        for line in re.sub(r"\\\r?\n", " ", source).splitlines():
            words = " ".join(line.split())
            if not words or words.startswith("#"):
                continue
            if line.startswith("\t"):
                for target in current:
                    self.recipes[target].append(words)
            elif assigned := _ASSIGNMENT.match(words):
                self.assignments[assigned[1]].append(words)
            elif ":" in words:
                head, _, recipe = words.partition(";")
                targets, _, prerequisites = head.partition(":")
                for target in (current := targets.split()):
                    self.prerequisites[target] += prerequisites.partition("#")[0].split()
                    self.recipes[target] += filter(None, [recipe.strip()])

    @classmethod
    def of(cls, tree: Tree, folder: str) -> Self:
        """The one that `make` reads in a folder. Empty if there is none."""
        paths = (f"{folder}/{name}".removeprefix("./") for name in _NAMES)
        return cls(next((tree.text(path) for path in paths if path in tree), ""))

    @property
    def test_target(self) -> str | None:
        return next((name for name in ("test", "tests", "check") if name in self.recipes), None)

    @property
    def exported(self) -> dict[str, str]:
        """The variables that every recipe gets, of those whose values are plain text."""
        names = (name for name, lines in self.assignments.items() if lines[0].startswith("export"))
        values = {name: self.expanded(f"$({name})") for name in names}
        return {name: value for name, value in values.items() if "$" not in value}

    def made_for(self, goals: Collection[str]) -> list[str]:
        """The targets that making these goals leads to. With no known goal, the first is made."""
        known = self.prerequisites
        first = [target for target in known if not target.startswith(".")][:1]
        wanted = [goal for goal in known if goal in goals] or first
        for target in wanted:
            steps = self.recipes[target]
            called = [word for step in steps if "$(MAKE)" in step for word in step.split()]
            wanted += sorted(known.keys() & {*known[target], *called} - set(wanted))
        return wanted

    def commands(self, goals: Collection[str]) -> list[str]:
        """The lines that making these goals runs, with plain variables expanded."""
        steps = (step for target in self.made_for(goals) for step in self.recipes[target])
        return [self.expanded(step).lstrip("@-+ ") for step in steps]

    def expanded(self, text: str) -> str:
        def value(reference: re.Match[str]) -> str:
            lines = self.assignments.get(reference[1])
            return _ASSIGNMENT.sub("", lines[0], count=1) if lines else reference[0]

        for _ in range(_MOST_NESTING):
            text = _REFERENCE.sub(value, text)
        return text
