"""Hands an evaluation's bugs to the workers."""

import time
from contextlib import AbstractContextManager

import dagster as dg

from faultlens.core.errors import FaultlensError
from faultlens.evaluation.bugs import BugListing
from faultlens.evaluation.results import BugResult
from faultlens.evaluation.running import Evaluation
from faultlens_assets import evaluations
from faultlens_pipelines import jobs
from faultlens_pipelines.cluster.liveness import fail_lost_runs
from faultlens_pipelines.cluster.membership import launcher_of
from faultlens_pipelines.definitions import job_named
from faultlens_pipelines.retries import ATTEMPTS

_PING_S, _LOOK_S = 10, 0.5


class Dispatcher(AbstractContextManager["Dispatcher"]):
    def __init__(self, instance: dg.DagsterInstance, evaluation: Evaluation) -> None:
        self._instance, self._evaluation = instance, evaluation
        self._launcher = launcher_of(instance)
        self._job = dg.build_reconstructable_job(
            job_named.__module__, job_named.__name__, (jobs.evaluate_bug.name,)
        )
        # The ids of each unfinished bug's runs, the latest last.
        self._runs: dict[BugListing, list[str]] = {}
        self._require_workers()

    def __exit__(self, *_: object) -> None:
        for runs in self._runs.values():
            if not self._run(runs[-1]).is_finished:
                self._launcher.terminate(runs[-1])

    def start(self, listing: BugListing) -> None:
        instance, request = self._instance, self._evaluation.request
        key = f"{request.name}/{listing.id}"
        listed = evaluations.Listed(
            request=request.model_dump_json(), bug=listing.id, project=listing.project
        )
        run = instance.create_run_for_job(
            self._job.get_definition(),
            run_config={"ops": {"bug_result": {"config": listed.model_dump()}}},
            tags={evaluations.BUG_TAG: key},
            job_code_origin=self._job.get_python_origin(),
        )
        self._runs.setdefault(listing, []).append(run.run_id)
        instance.launch_run(run.run_id, workspace=None)  # type: ignore[arg-type]

    def finished(self) -> list[BugResult]:
        """Waits for at least one. A bug whose run fails or loses its worker is started again."""
        while True:
            fail_lost_runs(self._instance, self._evaluation.records.home)
            latest = {listing: self._run(runs[-1]) for listing, runs in self._runs.items()}
            for listing, run in latest.items():
                if run.is_finished and not run.is_success:
                    self._start_again(listing, run)
            if done := [listing for listing, run in latest.items() if run.is_success]:
                self._runs = {key: runs for key, runs in self._runs.items() if key not in done}
                results = self._evaluation.records.results()
                return [results[listing.id] for listing in done]
            time.sleep(_LOOK_S)

    def _start_again(self, listing: BugListing, run: dg.DagsterRun) -> None:
        if len(self._runs[listing]) == ATTEMPTS:
            raise FaultlensError(
                f"{listing.id} failed {ATTEMPTS} times; the Dagster run {run.run_id} has the error"
            )
        self.start(listing)

    def _run(self, run_id: str) -> dg.DagsterRun:
        run = self._instance.get_run_by_id(run_id)
        assert run
        return run

    def _require_workers(self) -> None:
        from celery.exceptions import OperationalError

        try:
            if not self._launcher.celery.control.ping(timeout=_PING_S, limit=1):
                raise FaultlensError("no worker answers; start one with `faultlens worker`")
        except OperationalError as error:
            raise FaultlensError(f"the cluster's broker cannot be reached: {error}") from None
