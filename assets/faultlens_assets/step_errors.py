"""Keeps secrets out of the errors that Dagster stores of a failed step."""

import functools
from collections.abc import Callable, Iterator
from inspect import isgeneratorfunction
from typing import ParamSpec, TypeVar, cast

from faultlens.cases.context import Context
from faultlens.store.redaction.errors import with_errors_redacted

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


def redacting_errors(step: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """For a step that handles evidence or a project's output, which any error may quote."""

    @functools.wraps(step)
    def run(*arguments: Parameters.args, **named: Parameters.kwargs) -> Result:
        return _redacted(lambda: step(*arguments, **named), [*arguments, *named.values()])

    @functools.wraps(step)
    def generate(*arguments: Parameters.args, **named: Parameters.kwargs) -> Iterator[object]:
        def results() -> list[object]:
            return list(cast(Iterator[object], step(*arguments, **named)))

        yield from _redacted(results, [*arguments, *named.values()])

    return cast(Callable[Parameters, Result], generate) if isgeneratorfunction(step) else run


def _redacted(work: Callable[[], Result], arguments: list[object]) -> Result:
    [ctx] = (it for it in arguments if isinstance(it, Context))
    return with_errors_redacted(work, ctx.store.redactor)
