"""Takes one bug through the same stages as a user's investigation, and judges each."""

import dataclasses
import time
from pathlib import Path
from typing import Any

from faultlens import investigation
from faultlens.cases.context import Context
from faultlens.cases.models import Case, Subject
from faultlens.cases.report.pages import write_report
from faultlens.cases.results import Reopened
from faultlens.core.errors import CannotRunError, GitError
from faultlens.core.git.patches import changed_lines
from faultlens.core.git.repository import Repository
from faultlens.core.progress import Progress
from faultlens.core.scratch import Scratch
from faultlens.core.settings import Settings
from faultlens.evaluation.bisecting import bisected
from faultlens.evaluation.bug_folder import AnswerKey, BugFolder
from faultlens.evaluation.bugs import Bug, NotSetUpError
from faultlens.evaluation.environments import EnvironmentEntry
from faultlens.evaluation.referee import Referee, passes, registration
from faultlens.evaluation.results import BugResult, Diverged, Suggested
from faultlens.evaluation.score_bug import judge_lines, judge_ranking
from faultlens.evaluation.staging import ReferenceRepo, build_reference, stage
from faultlens.evaluation.truth import changed_functions, truth_of
from faultlens.execution.plans.models import Plan
from faultlens.ingest.git_history.log import ingest_history
from faultlens.localize.ranking.inputs import RankingInputs
from faultlens.localize.ranking.ranker import Ranker
from faultlens.localize.ranking.signals import SIGNALS
from faultlens.localize.triage.issues import open_issue
from faultlens.localize.triage.opening import open_cases
from faultlens.reproduce.collect import collect
from faultlens.store.rows.tests import FAILING

_REPO = "project"
_FOR_RANKING = ("ranking", "search", "history", "retrieval", "redaction")


def measure(
    blank: BugResult, bug: Bug, environment: EnvironmentEntry, bug_folder: BugFolder, outer: Context
) -> BugResult:
    """Fills in `blank`, which says how far to go. Raises `NotSetUpError`."""
    overlay = environment.contents()
    settings = environment.settings
    if blank.task == "issue":
        # The fix's tests would name the very functions to look for.
        bug = dataclasses.replace(bug, changes={})
    with (
        Scratch() as scratch,
        bug_folder.ctx(settings, _Quiet(outer.progress)) as ctx,
    ):
        try:
            depth, snapshots = settings.history.depth, outer.store.home.snapshots
            reference = build_reference(bug, overlay, depth, snapshots, scratch / "reference")
            checkout = stage(reference, bug_folder.folder)
            ctx.registry.put(_REPO, registration(bug, checkout / ".git"))
            subject = _subject(blank, bug, environment, reference)
            measurement = _Measurement(blank, bug, reference, bug_folder, ctx, subject, scratch)
            opened = measurement.open()
        except (CannotRunError, GitError) as error:
            raise NotSetUpError(str(error)) from None
        # From here on a failure is the product's, and must not take the bug out of the count.
        return measurement.run(*opened)


def _is_or_is_in(test: str, named: str) -> bool:
    return test == named or test.startswith((f"{named}[", f"{named}(", f"{named}::"))


def _subject(
    blank: BugResult, bug: Bug, environment: EnvironmentEntry, reference: ReferenceRepo
) -> Subject:
    folder = bug.checkout and bug.checkout.resolve().relative_to(Repository.find_root(bug.checkout))
    variables = environment.variables
    return Subject(
        repo=_REPO,
        commit=reference.buggy,
        folder=folder.as_posix() if folder else ".",
        command=environment.command_for(bug) or environment.settings.tests.command,
        plan=Plan(faultlens_plan=1, variables=variables) if variables else None,
        good=bug.good,
        until=blank.until,
    )


class _Quiet(Progress):
    """Passes on what is going on. The findings of a hundred cases would only be noise."""

    def __init__(self, outer: Progress) -> None:
        self._outer = outer

    def doing(self, text: str) -> None:
        self._outer.doing(text)


class _Measurement:
    def __init__(
        self,
        blank: BugResult,
        bug: Bug,
        reference: ReferenceRepo,
        bug_folder: BugFolder,
        ctx: Context,
        subject: Subject,
        scratch: Path,
    ) -> None:
        self._blank, self._bug, self._bug_folder = blank, bug, bug_folder
        self._ctx, self._subject = ctx, subject
        self._referee = Referee(bug, reference, ctx, subject, scratch)
        self._truth = truth_of(reference.repository, reference.buggy, reference.fixed, bug.culprit)
        self._found: dict[str, Any] = {
            "faulty": [f"{path}::{symbol}" for path, symbol, _ in self._truth.functions],
            "has_culprit": bool(bug.culprit),
        }
        self._started = 0.0

    def open(self) -> tuple[Case, list[str]]:
        """The case, and the tests that show the bug."""
        return self._from_tests() if self._blank.task == "tests" else self._from_issue()

    def run(self, opened: Case, failing: list[str]) -> BugResult:
        ctx = self._ctx
        case = self._investigate(opened)
        # With the signals that are off too, so that weights can be fitted for them.
        ranker = Ranker([RankingInputs(ctx, opened)], SIGNALS)
        key = AnswerKey(
            task=self._blank.task,
            case_id=case.id,
            # The other sections hold commands, and those may hold secrets.
            settings=Settings(**{name: getattr(ctx.settings, name) for name in _FOR_RANKING}),
            failures=case.failures,
            truth=self._truth,
            failing=failing,
        )
        if self._blank.until != "localize" and not case.issue and "gave_up" not in self._found:
            try:
                self._judge_repair(opened, case)
            except GitError as error:
                self._found["gave_up"] = str(error)
        report = write_report(ctx, case).relative_to(self._bug_folder.folder.parent)
        self._found |= judge_ranking(ranker, self._bug_folder, key)
        self._bug_folder.keep(key)
        if self._blank.until == "verify":
            self._found["suggestions"] = len(case.suggestions)
        found = self._found | {"verdict": case.verdict, "report": report.as_posix()}
        return self._blank.model_copy(update=found)

    def _from_tests(self) -> tuple[Case, list[str]]:
        """The first of the product's cases that has a test which the fix fixes."""
        ctx, subject, store = self._ctx, self._subject, self._ctx.store
        # The referee's copy of the store must have the key, or redacted test ids would differ.
        store.redactor.text("")
        ctx.progress.doing("Running the tests of the fixed version")
        fixed = self._referee.run_fixed()

        self._start()
        ctx.progress.doing("Running the tests")
        collected = collect(store, ctx.executor(subject))
        outcomes = store.warehouse.rows("run_outcomes", run_id=collected.run_id)
        failed = (row["test_name"] for row in outcomes if row["outcome"] in FAILING)
        failing = [test for test in failed if passes(fixed, test)]
        if not failing:
            if collected.error:
                raise NotSetUpError(f"on the buggy version: {collected.error}")
            broken = len(fixed.having(*FAILING))
            also = f"; {broken} fail on the fixed version too" if broken else ""
            raise NotSetUpError(f"no test fails on the buggy version and passes on the fixed{also}")
        if named := self._bug.regressed:
            failing = [test for test in failing if any(_is_or_is_in(test, one) for one in named)]
            if not failing:
                raise NotSetUpError(f"{named[0]} does not tell the versions apart")
        failing = self._confirmed(failing)
        passing = sum(row["outcome"] == "passed" for row in outcomes)
        self._found |= {"failing": len(failing), "passing": passing}
        self._load_history()
        cases = open_cases(ctx, subject, collected.run_id)
        case = next(case for case in cases if set(case.tests) & set(failing))
        if named:
            # Another test might lead, and the case would then be about that one's culprit.
            own = [failure for failure in case.failures if failure.test in failing]
            again = Reopened(
                subject=subject,
                run_id=case.run_id,
                failures=own,
                trace=case.trace,
                is_stale=False,
                closed=False,
            )
            case = ctx.cases.record(case, again)
        return case, failing

    def _confirmed(self, failing: list[str]) -> list[str]:
        """The time for this is the referee's, and not the product's."""
        executor, began = self._ctx.executor(self._subject), time.monotonic()
        results = executor.run(executor.head, None, trace=True).results
        self._ctx.progress.doing("Rerunning the failing tests on both versions")
        steady = self._referee.showing_the_bug({test: results[test].scope for test in failing})
        if not steady:
            raise NotSetUpError(f"{failing[0]} does not tell the versions apart when it is rerun")
        self._started += time.monotonic() - began
        return steady

    def _from_issue(self) -> tuple[Case, list[str]]:
        if not self._bug.issue:
            raise NotSetUpError("the dataset has no text for it")
        self._start()
        self._load_history()
        return open_issue(self._ctx, self._subject, self._bug.issue), []

    def _load_history(self) -> None:
        ctx, subject = self._ctx, self._subject
        depth = ctx.settings.history.depth
        ingest_history(ctx.store, ctx.repository(subject), subject.commit, depth)

    def _investigate(self, case: Case) -> Case:
        """The product's stages up to the report, with the time at which each result was there."""
        for step in investigation.planned(case.subject.until)[:-1]:
            try:
                case = investigation.run(self._ctx, step, case) or case
            except GitError as error:
                if not case.ranking:
                    raise
                # What was measured until then stands, and the later stages count as missed.
                self._found["gave_up"] = str(error)
                return self._ctx.cases.load(case.id)
            reached = {
                "seconds_to_suspect": case.ranking,
                "seconds_to_reproduction": case.reproduction
                and case.reproduction.outcome == "reproduced",
                "seconds_to_green": case.verified,
                "seconds_to_suggestion": case.suggestions,
            }
            seconds = round(time.monotonic() - self._started, 2)
            self._found = {lap: seconds for lap, result in reached.items() if result} | self._found
        return case

    def _judge_repair(self, opened: Case, case: Case) -> None:
        ctx, referee = self._ctx, self._referee
        self._found["last_ranks"] = judge_lines(
            Ranker([RankingInputs(ctx, case)]).lines, self._truth
        )

        ctx.progress.doing("Trying the same failure on the fixed version")
        self._found["false_reproduction"] = referee.is_falsely_reproduced(opened)
        if (good := self._bug.good) and (culprit := self._bug.culprit) and case.bisection:
            repository = ctx.repository(case.subject)
            self._found["bisected"] = bisected(repository, good, culprit, case)
        if (culprit := self._bug.culprit) and (found := case.divergence) and found.has_origin:
            place = found.origin.path, found.origin.symbol
            self._found["diverged"] = Diverged(
                function="::".join(place),
                in_culprit=place in changed_functions(ctx.repository(case.subject), culprit),
                in_fix=place in {function[:2] for function in self._truth.functions},
            )
        if case.subject.until == "verify":
            ctx.progress.doing("Putting the maintainers' fix through the gates")
            mine, generated = referee.gate_the_fix(case)
            asked = case.repair.consultation if case.repair else None
            self._found |= {
                "plausible": False,
                "correct": False,
                "real_fix": mine,
                "real_fix_as_generated": generated,
                "tokens": asked.tokens if asked else 0,
            }
        if patch := case.verified and case.verified.patch:
            self._found |= {
                "plausible": True,
                "passes_as_the_fix": referee.passes_as_the_fix(patch.diff),
                # Another patch may be right or wrong, so it is unjudged.
                "correct": referee.matches_reference_fix(patch.diff) or None,
                "diff": patch.diff,
                "patch_source": patch.source,
                "patch_lines": len(changed_lines(patch.diff)),
            }
        if case.suggestions:
            first = case.suggestions[0].patch
            self._found["suggestion"] = Suggested(
                diff=first.diff,
                source=first.source,
                correct=referee.matches_reference_fix(first.diff) or None,
            )

    def _start(self) -> None:
        self._started = time.monotonic()
