"""Runs the jobs in this process, on the store's own instance, so that they show in the UI."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, field
from pathlib import Path

import dagster as dg

from faultlens.cases.context import Context
from faultlens.cases.models import Case, Subject, Until
from faultlens.cases.reproduction import Reproduction
from faultlens.cases.subject import by_suite
from faultlens.core.hashing import digest
from faultlens.evaluation.bugs import BugListing
from faultlens.evaluation.concluding import Conclusion
from faultlens.evaluation.fitting import Fit
from faultlens.evaluation.results import BugResult
from faultlens.execution.plans.models import Tests
from faultlens.ingest.git_history.log import HistoryReceipt, ingest_history
from faultlens.ingest.intake import Receipt
from faultlens.investigation import Stage, asked_for, planned, remaining, reopen
from faultlens.localize.triage.issues import open_issue
from faultlens.localize.triage.opening import open_unrunnable
from faultlens.reproduce.collect import Collected
from faultlens.reproduce.flakes.on_request import hunt_test
from faultlens.reproduce.replay.once import record_run
from faultlens.reproduce.ruling_out import of_run_without_failures
from faultlens.store.locks import locked
from faultlens_assets import evaluations
from faultlens_assets.batches import Delivered, Tested
from faultlens_assets.cases import PARTITIONS, Waiting
from faultlens_assets.repositories import Revision, Revisions
from faultlens_pipelines import jobs
from faultlens_pipelines.definitions import make_definitions
from faultlens_pipelines.instance import open_instance
from faultlens_pipelines.interrupts import heeding_interrupts

# The terminal has our own progress. Dagster's events still go to its event log.
_QUIET = {"console": {"config": {"log_level": "CRITICAL"}}}


@dataclass
class Investigated:
    cases: list[Case] = field(default_factory=list)
    # The number of tests with each outcome.
    tests: dict[str, int] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


class LocalJobs(ExitStack):
    def __init__(self, ctx: Context) -> None:
        super().__init__()
        self._ctx = ctx
        self._definitions = make_definitions(ctx)
        self.instance = self.enter_context(open_instance(ctx.store.home))

    def ingest(self, files: Delivered, history: Revisions) -> Receipt:
        files = files.model_copy(update={"paths": list(map(self._ctx.conceal, files.paths))})
        result = self._run(
            jobs.ingest_evidence.name,
            evidence_batches=files,
            git_history=history,
            churn_scores=history,
        )
        receipt: Receipt = result.output_for_node("evidence_batches")
        receipt.warnings += _history_warnings(result)
        return receipt

    def investigate(self, subject: Subject, evidence: Sequence[Path]) -> Investigated:
        """Without evidence, each package of a monorepo gets a run and cases of its own."""
        outcome = Investigated()
        subjects = [subject] if evidence else by_suite(self._ctx, subject, outcome.warnings.append)
        for each in subjects:
            if each.folder != subject.folder or len(subjects) > 1:
                self._ctx.progress.found(f"The tests in {each.suite}")
            self._investigate(each, evidence, outcome)
        if len(subjects) > 1:
            outcome.cases.sort(key=lambda case: -len(case.tests))
            outcome.warnings = list(dict.fromkeys(outcome.warnings))
        return outcome

    def _investigate(
        self, subject: Subject, evidence: Sequence[Path], outcome: Investigated
    ) -> None:
        ctx = self._ctx
        tested = Revision(repo=subject.repo, commit=subject.commit, uncommitted=subject.uncommitted)
        history = Revisions(revisions=[tested])
        if evidence:
            files = Delivered(
                paths=list(map(str, evidence)),
                repo=subject.repo,
                commit=subject.commit,
                origin="investigate",
            )
            receipt = self.ingest(files, history)
            outcome.warnings, outcome.problems = receipt.warnings, receipt.problems
            run_id = receipt.run_id
        elif (plan := ctx.plan) and plan.action and not isinstance(plan.action, Tests):
            run_id = record_run(ctx, subject, plan)
        else:
            run_id = self._run_tests(subject, history, outcome)
        for row in ctx.store.warehouse.rows("run_outcomes", run_id=run_id):
            outcome.tests[row["outcome"]] = outcome.tests.get(row["outcome"], 0) + 1

        stored = subject.command and ctx.conceal(subject.command)
        terms = subject.model_copy(update={"command": stored}).model_dump_json()
        with self._turn(subject):
            self._run(jobs.triage_run.name, cases=Waiting(run_ids=[run_id], subject=terms))
            self._close_all(run_id)
            outcome.cases += ctx.cases.listed(run_id)

    def resume(self, case: Case, until: Until) -> Case:
        with self._turn(case.subject):
            case = reopen(self._ctx, self._ctx.cases.load(case.id), until)
            self._take_further(case, remaining(case))
            # What the service has opened, its sensors see to.
            if not case.subject.unattended:
                self._close_all(case.run_id)
            return self._ctx.cases.load(case.id)

    def investigate_issue(self, subject: Subject, text: str) -> Investigated:
        ctx = self._ctx
        receipt = self._load_history(subject)
        case = open_issue(ctx, subject, text)
        self._take_further(case, asked_for(case))
        return Investigated([ctx.cases.load(case.id)], warnings=receipt.warnings)

    def hunt(self, subject: Subject, test: str) -> Case | Reproduction:
        ctx = self._ctx
        stored = subject.command and ctx.conceal(subject.command)
        with self._turn(subject):
            found = hunt_test(ctx, subject.model_copy(update={"command": stored}), test)
            if not isinstance(found, Case):
                return found
            self._load_history(subject)
            self._take_further(found, [s for s in asked_for(found) if s.name != "reproduction"])
            return ctx.cases.load(found.id)

    def evaluate(self, request: str, name: str, listing: BugListing) -> BugResult:
        tags = {evaluations.BUG_TAG: f"{name}/{listing.id}"}
        listed = evaluations.Listed(request=request, bug=listing.id, project=listing.project)
        run = self._run(jobs.evaluate_bug.name, tags=tags, bug_result=listed)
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

    def _load_history(self, subject: Subject) -> HistoryReceipt:
        repository, depth = self._ctx.repository(subject), self._ctx.settings.history.depth
        last = repository.resolve(subject.commit + "^" * subject.uncommitted)
        return ingest_history(self._ctx.store, repository, last, depth)

    def _turn(self, subject: Subject) -> AbstractContextManager[None]:
        """Two investigations of one commit work on the same cases, so they take turns."""
        progress, name = self._ctx.progress, digest(subject.repo, subject.commit, length=2)
        return locked(
            self._ctx.store.home.locks,
            f"investigation-{name}",
            on_wait=lambda: progress.found("Waiting for another investigation to end"),
        )

    def _close_all(self, run_id: str) -> None:
        """Concluding one case can open another, or settle one that was waiting."""
        while case := next((c for c in self._ctx.cases.listed(run_id) if not c.closed), None):
            self._take_further(case, asked_for(case))

    def _take_further(self, case: Case, stages: list[Stage]) -> None:
        job = jobs.localize_case if stages == planned("localize") else jobs.investigate_case
        self.instance.add_dynamic_partitions(PARTITIONS.name or "", [case.id])
        self._run(job.name, case.id, jobs.keys_of(stages))

    def _run_tests(self, subject: Subject, history: Revisions, outcome: Investigated) -> str:
        tested = Tested(
            revisions=history.revisions,
            folder=subject.folder,
            language=subject.language,
            unattended=False,
        )
        result = self._run(
            jobs.run_tests.name, test_run=tested, git_history=history, churn_scores=history
        )
        collected: Collected = result.output_for_node("test_run")[0]
        outcome.warnings += [*_history_warnings(result), *filter(None, [collected.error])]
        outcome.warnings += filter(None, [collected.warning])
        failed = collected.outcomes.keys() & {"failed", "errored"}
        if not failed and not collected.is_empty:
            why, warnings = of_run_without_failures(self._ctx, subject, collected.error)
            outcome.warnings += warnings
            if why:
                with self._turn(subject):
                    open_unrunnable(self._ctx, subject, collected.run_id, why)
        return collected.run_id

    def _run(
        self,
        job: str,
        partition: str | None = None,
        only: list[dg.AssetKey] | None = None,
        tags: dict[str, str] | None = None,
        **ops: dg.Config,
    ) -> dg.ExecuteInProcessResult:
        config = dg.RunConfig(ops, loggers=_QUIET)
        try:
            with heeding_interrupts():
                return self._definitions.resolve_job_def(job).execute_in_process(
                    config,
                    instance=self.instance,
                    partition_key=partition,
                    asset_selection=only,
                    tags=tags,
                )
        except dg.DagsterExecutionInterruptedError:
            raise KeyboardInterrupt from None


def _history_warnings(result: dg.ExecuteInProcessResult) -> list[str]:
    return [text for receipt in result.output_for_node("git_history") for text in receipt.warnings]
