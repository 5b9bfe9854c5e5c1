"""The one resource: the library's workbench."""

from collections.abc import Iterator
from contextlib import nullcontext

import dagster as dg

from faultlens.home import Home
from faultlens.progress import Progress
from faultlens.workbench import Workbench
from faultlens_assets.run_traces import trace_run

WorkbenchParam = dg.ResourceParam[Workbench]


class _LoggedProgress(Progress):
    def found(self, text: str) -> None:
        dg.get_dagster_logger().info("%s", text)


def workbench_resource(shared: Workbench | None) -> dg.ResourceDefinition:
    """Without a shared workbench, each run opens its own."""

    @dg.resource(description="The store under $FAULTLENS_HOME, its settings, and scratch clones.")
    def workbench(context: dg.InitResourceContext) -> Iterator[Workbench]:
        opened = (
            nullcontext(shared) if shared else Workbench(Home.locate(), progress=_LoggedProgress())
        )
        with opened as ready:
            yield ready
        # Every job ends here, failed or not. A sensor's tick has no run.
        if context.instance and context.run:
            trace_run(context.instance, context.run)

    return workbench
