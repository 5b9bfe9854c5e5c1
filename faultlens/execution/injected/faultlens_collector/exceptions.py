"""Describes an exception, and those chained to or grouped in it, as JSON."""

from __future__ import annotations

import linecache
import traceback
from pathlib import Path
from typing import Any, Callable

_MAX_EXCEPTIONS = 20
_MAX_FRAMES = 200
_MAX_MESSAGE = 20_000
_HERE = str(Path(__file__).parent)


def describe(error: BaseException, locate: Callable[[str], str | None]) -> list[dict[str, Any]]:
    described: list[dict[str, Any]] = []
    waiting: list[tuple[BaseException, str, int | None]] = [(error, "raised", None)]
    seen = set()
    while waiting and len(described) < _MAX_EXCEPTIONS:
        error, relation, parent = waiting.pop(0)
        if id(error) in seen:
            continue
        seen.add(id(error))
        index = len(described)
        described.append(
            {
                "type": type(error).__name__,
                "message": _message(error),
                "frames": _frames(error, locate),
                "relation": relation,
                "parent": parent,
            }
        )
        if error.__cause__:
            waiting.append((error.__cause__, "cause", index))
        elif error.__context__ and not error.__suppress_context__:
            waiting.append((error.__context__, "context", index))
        if any(kind.__name__ == "BaseExceptionGroup" for kind in type(error).__mro__):
            waiting += [(member, "member", index) for member in getattr(error, "exceptions", ())]
    return described


def _message(error: BaseException) -> str:
    try:
        return str(error.msg if isinstance(error, SyntaxError) else error)[:_MAX_MESSAGE]
    except Exception:
        return "<the exception's __str__ failed>"


def _frames(error: BaseException, locate: Callable[[str], str | None]) -> list[dict[str, Any]]:
    places: list[tuple[str, int | None, str | None]] = [
        (frame.f_code.co_filename, line, frame.f_code.co_name)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if not frame.f_code.co_filename.startswith(_HERE)
        and not frame.f_locals.get("__tracebackhide__")
        and "__unittest" not in frame.f_globals
    ]
    if isinstance(error, SyntaxError) and error.filename:
        places.append((error.filename, error.lineno, None))
    # Outside the project's outermost frame there is only the test runner.
    first = next((index for index, place in enumerate(places) if locate(place[0])), 0)
    return [
        {
            "path": locate(file) or file,
            "in_repo": locate(file) is not None,
            "line": line,
            "function": function,
            "code": linecache.getline(file, line or 0).strip()[:1000] or None,
        }
        for file, line, function in places[first:][::-1][:_MAX_FRAMES]
    ]
