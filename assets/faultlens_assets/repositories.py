"""The repositories that an asset works on: those that it is given, or all that are registered."""

from collections.abc import Callable
from typing import TypeVar

import dagster as dg

from faultlens.cases.context import Context
from faultlens.store.problems import clear_problem, report_problem

_Result = TypeVar("_Result")


class Revision(dg.Config):
    repo: str
    commit: str = "HEAD"
    # The commit is a snapshot of a working tree.
    uncommitted: bool = False


class Revisions(dg.Config):
    # By default the head of each registered repository.
    revisions: list[Revision] | None = None


def for_each_revision(
    ctx: Context, config: Revisions, work: str, do: Callable[[Revision], _Result]
) -> list[_Result]:
    """A registered repository that is broken stops no other: it goes to the log and the front page.

    `work` follows "Could not".
    """
    if config.revisions is not None:
        return list(map(do, config.revisions))
    store, results = ctx.store, []
    for name in ctx.registry.all():
        try:
            results.append(do(Revision(repo=name)))
        except Exception as error:
            text = store.redactor.text(f"Could not {work} of {name}: {error}")
            dg.get_dagster_logger().warning("%s", text)
            report_problem(store, work, name, text)
        else:
            clear_problem(store, work, name)
    return results
