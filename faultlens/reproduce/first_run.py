"""The run of a whole suite that an investigation without evidence starts from."""

import uuid
from collections.abc import Callable

from faultlens.cases.context import Context
from faultlens.cases.models import Subject
from faultlens.core.errors import CannotRunError
from faultlens.reproduce.collect import Collected, collect
from faultlens.reproduce.inheriting import executor_as_in_the_shell


def first_run(
    ctx: Context, subject: Subject, meanwhile: Callable[[], object] = lambda: None
) -> Collected:
    """`meanwhile` is called once, when there is nothing left to do but wait for the tests."""
    ctx.progress.doing("Running the tests")
    try:
        try:
            ctx.executor(subject)
        finally:
            meanwhile()
        return collect(ctx.store, executor_as_in_the_shell(ctx, subject))
    except CannotRunError as error:
        return Collected(uuid.uuid4().hex[:16], {}, ctx.store.redactor.text(str(error)))
