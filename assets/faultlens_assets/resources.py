"""The one resource: the library's context."""

from collections.abc import Iterator
from contextlib import nullcontext

import dagster as dg

from faultlens.cases.context import Context
from faultlens.core.home import Home
from faultlens.core.progress import Progress
from faultlens_assets.run_traces import trace_run

ContextParam = dg.ResourceParam[Context]


class _LoggedProgress(Progress):
    def found(self, text: str) -> None:
        dg.get_dagster_logger().info("%s", text)


def context_resource(shared: Context | None) -> dg.ResourceDefinition:
    """Without a shared context, each run opens its own."""

    @dg.resource(description="The store under $FAULTLENS_HOME, its settings, and scratch clones.")
    def ctx(context: dg.InitResourceContext) -> Iterator[Context]:
        opened = (
            nullcontext(shared) if shared else Context(Home.locate(), progress=_LoggedProgress())
        )
        with opened as ready:
            yield ready
        # Every job ends here, failed or not. A sensor's tick has no run.
        if context.instance and context.run:
            trace_run(context.instance, context.run)

    return ctx
