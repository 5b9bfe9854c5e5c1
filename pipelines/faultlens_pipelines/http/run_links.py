"""Links into the Dagster UI."""

from collections.abc import Collection
from functools import cached_property

import dagster as dg

from faultlens.core.home import Home
from faultlens_pipelines.instance import open_instance

_PARTITION = "dagster/partition"


class RunLinks:
    def __init__(self, home: Home, ui: str | None) -> None:
        self._home = home
        self._ui = ui and ui.rstrip("/")

    def of_cases(self, case_ids: Collection[str]) -> dict[str, str]:
        """The latest run of each case that has had one."""
        if not self._ui or not case_ids:
            return {}
        runs = self._instance.get_runs(dg.RunsFilter(tags={_PARTITION: list(case_ids)}))
        return {run.tags[_PARTITION]: f"{self._ui}/runs/{run.run_id}" for run in reversed(runs)}

    @cached_property
    def _instance(self) -> dg.DagsterInstance:
        return open_instance(self._home)
