"""The one resource: the library's workbench."""

from collections.abc import Iterator

import dagster as dg

from faultlens.home import Home
from faultlens.progress import Progress
from faultlens.workbench import Workbench

WorkbenchParam = dg.ResourceParam[Workbench]


class _LoggedProgress(Progress):
    def found(self, text: str) -> None:
        dg.get_dagster_logger().info("%s", text)


@dg.resource(description="The store under $FAULTLENS_HOME, its settings, and scratch clones.")
def service_workbench() -> Iterator[Workbench]:
    with Workbench(Home.locate(), progress=_LoggedProgress()) as workbench:
        yield workbench
