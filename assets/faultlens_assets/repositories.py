"""Does one piece of work for each registered repository, so that a broken one stops no other."""

from collections.abc import Callable
from typing import TypeVar

import dagster as dg

from faultlens.cases.context import Context
from faultlens.store.problems import clear_problem, report_problem

_Result = TypeVar("_Result")


def for_each_repository(ctx: Context, work: str, do: Callable[[str], _Result]) -> list[_Result]:
    """A failure goes to the run's log and the front page. `work` follows "Could not"."""
    store, results = ctx.store, []
    for name in ctx.registry.all():
        try:
            results.append(do(name))
        except Exception as error:
            text = store.redactor.text(f"Could not {work} of {name}: {error}")
            dg.get_dagster_logger().warning("%s", text)
            report_problem(store, work, name, text)
        else:
            clear_problem(store, work, name)
    return results
