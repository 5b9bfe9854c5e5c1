"""Keeps secrets out of the errors that Dagster stores of a failed step."""

import functools
import traceback
from collections.abc import Callable, Iterator
from inspect import isgeneratorfunction
from typing import ParamSpec, TypeVar, cast

from faultlens.cases.context import Context
from faultlens.core.errors import FaultlensError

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
    try:
        return work()
    except Exception as error:
        [ctx] = (it for it in arguments if isinstance(it, Context))
        redact, said = ctx.store.redactor.text, str(error)
        if redact(whole := "".join(traceback.format_exception(error))) == whole:
            raise
        expected = isinstance(error, FaultlensError)
        redacted = FaultlensError(redact(said)) if expected else RuntimeError(redact(whole))
    # Out here, so that it does not carry the original along as its context.
    raise redacted
