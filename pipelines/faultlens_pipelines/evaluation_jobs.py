"""Runs an evaluation's jobs in this process, on the store's own Dagster instance."""

from contextlib import ExitStack

import dagster as dg

from faultlens.cases.context import Context
from faultlens.evaluation.bugs import BugListing
from faultlens.evaluation.concluding import Conclusion
from faultlens.evaluation.fitting import Fit
from faultlens.evaluation.results import BugResult
from faultlens_assets import evaluations
from faultlens_pipelines import jobs
from faultlens_pipelines.definitions import make_definitions
from faultlens_pipelines.instance import QUIET, open_instance
from faultlens_pipelines.interrupts import heeding_interrupts


class EvaluationJobs(ExitStack):
    def __init__(self, ctx: Context) -> None:
        super().__init__()
        self._definitions = make_definitions(ctx)
        self.instance = self.enter_context(open_instance(ctx.store.home))

    def evaluate(self, request: str, name: str, listing: BugListing) -> BugResult:
        tags = {evaluations.BUG_TAG: f"{name}/{listing.id}"}
        listed = evaluations.Listed(request=request, bug=listing.id, project=listing.project)
        run = self._run(jobs.evaluate_bug.name, tags, bug_result=listed)
        result: BugResult = run.output_for_node("bug_result")
        return result

    def conclude(self, name: str, bugs: list[str] | None) -> Conclusion:
        named = evaluations.Named(name=name, bugs=bugs)
        run = self._run(jobs.report_evaluation.name, evaluation_report=named)
        conclusion: Conclusion = run.output_for_node("evaluation_report")[0]
        return conclusion

    def fit(self, fitted: evaluations.Fitted) -> Fit:
        run = self._run(jobs.fit_weights.name, ranking_weights=fitted)
        fit: Fit = run.output_for_node("ranking_weights")
        return fit

    def _run(
        self, job: str, tags: dict[str, str] | None = None, **ops: dg.Config
    ) -> dg.ExecuteInProcessResult:
        try:
            with heeding_interrupts():
                return self._definitions.resolve_job_def(job).execute_in_process(
                    dg.RunConfig(ops, loggers=QUIET), instance=self.instance, tags=tags
                )
        except dg.DagsterExecutionInterruptedError:
            raise KeyboardInterrupt from None
