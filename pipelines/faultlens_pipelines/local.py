"""The command line's jobs, run in this process.

What ranks and repairs is imported late, while the tests or git are already at work.
"""

import importlib
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from more_itertools import chunked

from faultlens.cases.context import Context
from faultlens.cases.models import Case, Subject, Until
from faultlens.cases.reproduction import Reproduction
from faultlens.cases.subject import by_suite
from faultlens.core.hashing import digest
from faultlens.execution.plans.models import Tests
from faultlens.ingest.traces.services import record_services
from faultlens.localize.history import load_history, score_churn
from faultlens.store.job_log import LoggedJob
from faultlens.store.locks import locked
from faultlens_pipelines.logged import RANKED_AT_ONCE, Logged, run_stages

if TYPE_CHECKING:
    from faultlens.ingest.intake import Receipt
    from faultlens.investigation import Stage


@dataclass
class Investigated:
    cases: list[Case] = field(default_factory=list)
    # The number of tests with each outcome.
    tests: dict[str, int] = field(default_factory=dict)
    # The number of each `span` and `log`, in evidence that has neither tests nor failures.
    telemetry: dict[str, int] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


class LocalJobs:
    def __init__(self, ctx: Context, on_closed: Callable[[Case], None] = lambda _: None) -> None:
        """`on_closed` is given each case of an investigation as soon as it has its report."""
        self._ctx, self._on_closed = ctx, on_closed

    def ingest(
        self,
        paths: Sequence[Path],
        repo: str | None,
        commit: str | None,
        run_id: str | None = None,
        origin: str = "ingest",
        uncommitted: bool = False,
    ) -> "Receipt":
        ctx, history = self._ctx, _revisions(repo, commit or "HEAD", uncommitted)
        files = {"paths": [ctx.store.redactor.text(str(path)) for path in paths], "origin": origin}
        ops = {"evidence_batches": files, "git_history": history, "churn_scores": history}

        def load() -> "Receipt":
            from faultlens.ingest.intake import Delivery, ingest

            source = ctx.registry.named(repo) if repo else None
            return ingest(ctx.store, Delivery(paths, source, commit, run_id, origin))

        job = LoggedJob(job="ingest_evidence", ops=ops)
        with Logged(ctx, job) as logged, ThreadPoolExecutor(1) as meanwhile:
            read = self._read_history(logged, meanwhile, history)
            receipt = logged.step(
                "evidence_batches", load, lambda it, _: [*it.problems, *it.warnings]
            )
            receipt.warnings += self._loaded(logged, read)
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
        if evidence:
            receipt = self.ingest(
                evidence, subject.repo, subject.commit, None, "investigate", subject.uncommitted
            )
            outcome.warnings, outcome.problems = receipt.warnings, receipt.problems
            run_id = receipt.run_id
        elif (plan := ctx.plan) and plan.action and not isinstance(plan.action, Tests):
            from faultlens.reproduce.replay.once import record_run

            run_id = record_run(ctx, subject, plan)
        else:
            run_id = self._run_tests(subject, outcome)
        for row in ctx.store.warehouse.rows("run_outcomes", run_id=run_id):
            outcome.tests[row["outcome"]] = outcome.tests.get(row["outcome"], 0) + 1

        from faultlens.localize.triage.opening import open_cases

        terms = self._as_stored(subject)
        waiting = {"run_ids": [run_id], "subject": terms.model_dump_json()}
        with self._turn(subject):
            with Logged(ctx, LoggedJob(job="triage_run", ops={"cases": waiting})) as logged:
                logged.step(
                    "cases",
                    lambda: open_cases(ctx, terms, run_id),
                    lambda opened, _: [case.id for case in opened],
                )
            self._close_all(run_id)
            outcome.cases += ctx.cases.listed(run_id)
        if not outcome.cases and not outcome.tests:
            from faultlens.store.runs import run_rows

            held = run_rows(ctx.store, run_id, "spans", "logs")
            outcome.telemetry = {name[:-1]: len(rows) for name, rows in held.items() if rows}

    def resume(self, case: Case, until: Until) -> Case:
        from faultlens.investigation import remaining, reopen

        with self._turn(case.subject):
            case = reopen(self._ctx, self._ctx.cases.load(case.id), until)
            self._take_further(case, remaining(case))
            # What the service has opened, its sensors see to.
            if not case.subject.unattended:
                self._close_all(case.run_id)
            return self._ctx.cases.load(case.id)

    def investigate_issue(self, subject: Subject, text: str) -> Investigated:
        from faultlens.investigation import asked_for
        from faultlens.localize.triage.issues import open_issue

        receipt = load_history(self._ctx, subject.repo, subject.commit, subject.uncommitted)
        case = open_issue(self._ctx, subject, text)
        self._on_closed(case := self._take_further(case, asked_for(case)))
        return Investigated([case], warnings=receipt.warnings)

    def hunt(self, subject: Subject, test: str) -> Case | Reproduction:
        from faultlens.investigation import asked_for
        from faultlens.reproduce.flakes.on_request import hunt_test

        with self._turn(subject):
            found = hunt_test(self._ctx, self._as_stored(subject), test)
            if not isinstance(found, Case):
                return found
            load_history(self._ctx, subject.repo, subject.commit, subject.uncommitted)
            return self._take_further(
                found, [stage for stage in asked_for(found) if stage.name != "reproduction"]
            )

    def _as_stored(self, subject: Subject) -> Subject:
        command = subject.command and self._ctx.store.redactor.text(subject.command)
        return subject.model_copy(update={"command": command})

    def _turn(self, subject: Subject) -> AbstractContextManager[None]:
        """Two investigations of one commit work on the same cases, so they take turns."""
        progress, name = self._ctx.progress, digest(subject.repo, subject.commit, length=2)
        return locked(
            self._ctx.store.home.locks,
            f"investigation-{name}",
            on_wait=lambda: progress.found("Waiting for another investigation to end"),
        )

    def _close_all(self, run_id: str) -> None:
        """All are ranked first. Concluding one can then open another, or settle one that waits."""
        from faultlens.investigation import RANKING, asked_for

        ctx, waiting = self._ctx, dict[str, None]()
        while True:
            cases = ctx.cases.listed(run_id)
            fresh = [case for case in cases if not case.closed and case.id not in waiting]
            for some in chunked(fresh, RANKED_AT_ONCE):
                for case in run_stages(ctx, "localize_case", some, RANKING):
                    if asked_for(case) == RANKING:
                        self._on_closed(case)
                    else:
                        waiting[case.id] = None
            if not (case_id := next((it.id for it in cases if it.id in waiting), None)):
                return
            del waiting[case_id]
            case = ctx.cases.load(case_id)
            rest = [stage for stage in asked_for(case) if stage not in RANKING[:-1]]
            self._on_closed(run_stages(ctx, "repair_case", [case], rest)[0])

    def _take_further(self, case: Case, stages: list["Stage"]) -> Case:
        from faultlens.investigation import RANKING

        job = "localize_case" if stages == RANKING else "investigate_case"
        return run_stages(self._ctx, job, [self._ctx.cases.load(case.id)], stages)[0]

    def _run_tests(self, subject: Subject, outcome: Investigated) -> str:
        from faultlens.reproduce.first_run import first_run

        ctx, history = self._ctx, _revisions(subject.repo, subject.commit, subject.uncommitted)
        tested = history | {"folder": subject.folder, "language": subject.language}
        ops = {"test_run": tested | {"unattended": False}}
        job = LoggedJob(
            job="run_tests", ops=ops | {"git_history": history, "churn_scores": history}
        )
        with Logged(ctx, job) as logged, ThreadPoolExecutor(1) as meanwhile:
            read: list[Future[list[str]]] = []

            def load_the_rest() -> None:
                read.append(self._read_history(logged, meanwhile, history))
                meanwhile.submit(importlib.import_module, "faultlens.investigation")

            collected = logged.step(
                "test_run",
                lambda: first_run(ctx, subject, load_the_rest),
                lambda it, _: [it.error] if it.error else [],
            )
            outcome.warnings += self._loaded(logged, read[0])
        outcome.warnings += filter(None, [collected.error, collected.warning])
        failed = collected.outcomes.keys() & {"failed", "errored"}
        if not failed and not collected.is_empty:
            from faultlens.localize.triage.opening import open_unrunnable
            from faultlens.reproduce.ruling_out import of_run_without_failures

            why, warnings = of_run_without_failures(ctx, subject, collected.error)
            outcome.warnings += warnings
            if why:
                with self._turn(subject):
                    open_unrunnable(ctx, subject, collected.run_id, why)
        return collected.run_id

    def _read_history(
        self, logged: Logged, meanwhile: ThreadPoolExecutor, history: dict[str, Any]
    ) -> Future[list[str]]:
        """Gives the history's warnings."""
        revisions = history["revisions"]

        def score() -> None:
            for revision in revisions:
                score_churn(self._ctx, revision["repo"], revision["commit"])

        def read() -> list[str]:
            self._ctx.store.warehouse.refresh()
            receipts = logged.step(
                "git_history",
                lambda: [load_history(self._ctx, **revision) for revision in revisions],
                lambda found, _: [str(receipt.commits) for receipt in found],
            )
            logged.step("churn_scores", score)
            return [text for receipt in receipts for text in receipt.warnings]

        return meanwhile.submit(read)

    def _loaded(self, logged: Logged, history: Future[list[str]]) -> list[str]:
        ctx, warnings = self._ctx, history.result()
        logged.step("evidence_tables", lambda: record_services(ctx.store, ctx.settings.services))
        logged.step("debug_facts", ctx.store.warehouse.refresh)
        return warnings


def _revisions(repo: str | None, commit: str, uncommitted: bool) -> dict[str, Any]:
    """As the assets that read a repository are configured."""
    revision = {"repo": repo, "commit": commit, "uncommitted": uncommitted}
    return {"revisions": [revision] if repo else []}
