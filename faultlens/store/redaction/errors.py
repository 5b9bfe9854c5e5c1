"""Keeps secrets out of the errors of work on evidence or a project's output."""

import traceback
from collections.abc import Callable
from typing import TypeVar

from faultlens.core.errors import FaultlensError
from faultlens.store.redaction.redactor import Redactor

Result = TypeVar("Result")


def with_errors_redacted(work: Callable[[], Result], redactor: Redactor) -> Result:
    try:
        return work()
    except Exception as error:
        redact, said = redactor.text, str(error)
        if redact(whole := "".join(traceback.format_exception(error))) == whole:
            raise
        expected = isinstance(error, FaultlensError)
        redacted = FaultlensError(redact(said)) if expected else RuntimeError(redact(whole))
    # Out here, so that it does not carry the original along as its context.
    raise redacted
