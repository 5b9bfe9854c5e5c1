"""The one resource: the library's context."""

from collections.abc import Iterator
from contextlib import nullcontext

import dagster as dg

from faultlens.cases.context import Context
from faultlens.core.home import Home
from faultlens.core.progress import Progress
from faultlens_assets.earlier import RECORDED
from faultlens_assets.run_traces import trace_run

ContextParam = dg.ResourceParam[Context]
AssetContext = dg.AssetExecutionContext


class _LoggedProgress(Progress):
    def found(self, text: str) -> None:
        dg.get_dagster_logger().info("%s", text)


def context_resource(shared: Context | None) -> dg.ResourceDefinition:
    """Without a shared context, each run opens its own."""

    @dg.resource(description="The store under $FAULTLENS_HOME, its settings, and scratch clones.")
    def ctx(context: dg.InitResourceContext) -> Iterator[Context]:
        with nullcontext(shared) if shared else _open(context.run) as ready:
            yield ready
        # Every job ends here, failed or not. A sensor's tick has no run.
        if context.instance and context.run and not RECORDED.get():
            trace_run(context.instance, context.run)

    return ctx


def _open(run: dg.DagsterRun | None) -> Context:
    """A case from the command line keeps its checkout's settings when the UI takes it up."""
    ctx = Context(home := Home.locate(), progress=_LoggedProgress())
    partition = run.tags.get("dagster/partition") if run else None
    for case in ctx.cases.find(partition) if partition and not RECORDED.get() else ():
        if not case.subject.unattended:
            return Context.of_case(home, case, progress=ctx.progress)
    return ctx
