"""Delta debugging of a request: its headers, its query, its flags and each level of its body."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from faultlens.core.ddmin import minimize
from faultlens.execution.plans.models import Request

# The keys and indexes that lead to a part.
_Place = tuple[Any, ...]


@dataclass(frozen=True)
class ReplayInput:
    request: Request
    # The environment variables that carry flags.
    flags: Mapping[str, str]

    @property
    def size(self) -> int:
        """The number of headers, parameters, flags and values of the body."""
        return sum(1 for _ in _places(_as_tree(self), ())) - len(_as_tree(self))


def shrink(whole: ReplayInput, suffices: Callable[[ReplayInput], bool]) -> ReplayInput:
    """An input from which no one part can be dropped. The whole must suffice."""
    tree = _as_tree(whole)
    dropped: set[_Place] = set()
    answers: dict[str, bool] = {}

    def without(places: set[_Place]) -> ReplayInput:
        return _as_input(_pruned(tree, (), places), whole.request)

    def enough(level: list[_Place], kept: list[_Place]) -> bool:
        trial = without(dropped | (set(level) - set(kept)))
        if repr(trial) not in answers:
            answers[repr(trial)] = suffices(trial)
        return answers[repr(trial)]

    # Outermost first, so that what stands inside a dropped part is never tried.
    depth = 2
    while level := [
        place
        for place in _places(tree, ())
        if len(place) == depth and not any(place[:end] in dropped for end in range(depth))
    ]:
        kept = [] if enough(level, []) else minimize(level, lambda some: enough(level, some))
        dropped |= set(level) - set(kept)
        depth += 1
    return without(dropped)


def _as_tree(given: ReplayInput) -> dict[str, Any]:
    request = given.request
    query = [part for part in request.target.partition("?")[2].split("&") if part]
    headers = {name: v for name, v in request.headers.items() if name.lower() != "content-type"}
    return {"headers": headers, "query": query, "flags": dict(given.flags), "body": request.body}


def _as_input(tree: dict[str, Any], like: Request) -> ReplayInput:
    """The content type stays, since it says how the body is written."""
    line = "?".join(filter(None, [like.request.partition("?")[0], "&".join(tree["query"])]))
    headers = {
        name: value
        for name, value in like.headers.items()
        if name in tree["headers"] or name.lower() == "content-type"
    }
    changes = {"request": line, "headers": headers, "body": tree["body"]}
    return ReplayInput(like.model_copy(update=changes), tree["flags"])


def _members(value: Any) -> list[tuple[Any, Any]]:
    if isinstance(value, dict):
        return list(value.items())
    return list(enumerate(value)) if isinstance(value, list) else []


def _places(value: Any, place: _Place) -> Iterator[_Place]:
    for key, member in _members(value):
        yield (*place, key)
        yield from _places(member, (*place, key))


def _pruned(value: Any, place: _Place, dropped: set[_Place]) -> Any:
    kept = {
        key: _pruned(member, (*place, key), dropped)
        for key, member in _members(value)
        if (*place, key) not in dropped
    }
    if isinstance(value, dict):
        return kept
    return list(kept.values()) if isinstance(value, list) else value
