"""Puts what the agent recorded, which goes by the names in class files, in terms of the source."""

import dataclasses
import re
from functools import cache
from typing import Any

from faultlens.core.git.repository import Tree
from faultlens.core.source.paths import PathMatcher
from faultlens.core.source.symbols import outline
from faultlens.execution.recording import FrameValues, Recording
from faultlens.execution.results import TestResult
from faultlens.execution.runners.recordings import ANONYMOUS, Unwinding, failure_values


def with_recording(
    result: TestResult, recorded: dict[str, Any], tree: Tree, matcher: PathMatcher
) -> TestResult:
    @cache
    def place(file: str, owner: str, method: str, line: int) -> tuple[str, str, int] | None:
        path = matcher.match(file)
        return (path, *_symbol(tree, path, owner, method, line)) if path else None

    events: list[list[Any]] = []
    # Generated classes are not in the repository. What they call falls to their callers.
    callers: dict[int | None, int | None] = {}
    for kind, *facts in recorded["events"]:
        if kind == "call":
            number, caller, method, arguments = facts
            caller = callers.get(caller, caller)
            if found := place(*method):
                events.append([kind, number, caller, *found, arguments])
            else:
                callers[number] = caller
        elif kind == "skip":
            events += [[kind, *found[:2]]] if (found := place(*facts[0])) else []
        elif kind == "end" or facts[0] not in callers:
            events.append([kind, *facts])
    unwindings = [
        Unwinding(
            one["error"],
            [
                FrameValues(found[0], line, found[1], variables)
                for method, line, variables in one["frames"]
                if (found := place(*method))
            ],
        )
        for one in recorded["unwindings"]
    ]
    recording = Recording(events)
    values = failure_values(result.stack, unwindings, recording)
    return dataclasses.replace(result, recording=recording, values=values)


def _symbol(tree: Tree, path: str, owner: str, method: str, line: int) -> tuple[str, int]:
    """The name and the first line of the method whose code begins on `line`."""
    own_class = owner.rpartition("/")[2].replace("$", ".")
    name = own_class.rpartition(".")[2] if method == "<init>" else method
    symbols = outline(path, tree.read(path)).symbols
    around = [s for s in reversed(symbols) if s.first_line <= line <= s.last_line]
    if named := [s for s in around if s.is_function and f".{s.name}".endswith(f".{name}")]:
        return named[0].name, named[0].first_line
    if not method.startswith("lambda$") or not around:
        # The compiler made it, or its language has no outline.
        return f"{own_class}.{name}", line
    # A lambda may have a name of its own, such as that of the variable that holds it.
    holder = re.sub(r"^new$", own_class.rpartition(".")[2], method.split("$")[1])
    if around[0].is_function and not around[0].name.endswith(f".{holder}"):
        return around[0].name, around[0].first_line
    return f"{around[0].name}.{ANONYMOUS}", line
