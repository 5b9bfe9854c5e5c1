"""The run launcher of a cluster, which an operator names in dagster.yaml."""

from functools import cached_property

import dagster as dg
from dagster._core.launcher import LaunchRunContext
from dagster_celery.launcher import CeleryRunLauncher

_ON_WORKERS = ("run_tests", "repair_case", "investigate_case", "evaluate_bug")


class Launcher(CeleryRunLauncher):
    """A whole run is one task, since its stages share a clone and the test runs made so far.

    Short jobs stay here, beside the warehouse, and never queue behind a repair.
    """

    @cached_property
    def _here(self) -> dg.DefaultRunLauncher:
        launcher = dg.DefaultRunLauncher()
        launcher.register_instance(self._instance)
        return launcher

    def launch_run(self, context: LaunchRunContext) -> None:
        if context.dagster_run.job_name in _ON_WORKERS:
            super().launch_run(context)
        else:
            self._here.launch_run(context)

    def terminate(self, run_id: str) -> bool:
        run = self._instance.get_run_by_id(run_id)
        if not run or run.job_name not in _ON_WORKERS:
            return bool(self._here.terminate(run_id))  # type: ignore[no-untyped-call]
        is_revoked = super().terminate(run_id)
        # No worker may ever take it up and say so.
        self._instance.report_run_canceled(run)
        return is_revoked
