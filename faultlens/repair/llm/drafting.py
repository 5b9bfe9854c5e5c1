"""Has a model draft a reproduction. One counts only if it fails with the reported signature."""

import json
import sys
from itertools import islice

from pydantic import ValidationError

from faultlens.cases.context import Context
from faultlens.cases.llm_exchange import DraftedPlan
from faultlens.cases.models import Case, Failure
from faultlens.cases.replay import Replay
from faultlens.core.errors import FaultlensError
from faultlens.core.source.roles import is_test_path
from faultlens.core.stacks.models import Stack
from faultlens.core.stacks.signature import Signature
from faultlens.core.text import every_time
from faultlens.execution.clone import Version
from faultlens.execution.executor import TestExecutor
from faultlens.execution.plans.files import as_yaml, redacted
from faultlens.execution.plans.judgement import headline
from faultlens.execution.plans.lint import problems
from faultlens.execution.plans.models import Call, Expect, Request
from faultlens.execution.plans.replay_runner import name_of, runner_of
from faultlens.execution.results import TestResult
from faultlens.repair.llm import replies
from faultlens.repair.llm.conversation import Conversation
from faultlens.repair.llm.errors import DeclinedError
from faultlens.repair.llm.files import edited, storable_diff
from faultlens.reproduce.replay.planning import error_of, plan_of
from faultlens.reproduce.replay.reproducing import reproduce_replay

_DRAFTED = (
    "A language model drafted what is replayed. It raises the reported error at the reported "
    "place, but perhaps not for the same cause: compare its input with what really happened."
)


def draft_if_needed(ctx: Context, case: Case) -> Case:
    """After the reruns. With no model, or nothing for one to do, the case is returned as it is."""
    found = case.reproduction
    is_needed = found and (found.outcome == "not_reproduced" or not case.tests)
    if ctx.settings.model.name and is_needed and not _obstacle(ctx, case):
        return draft(ctx, case)
    return case


def draft(ctx: Context, case: Case) -> Case:
    """The case comes back with its `drafting`."""
    if obstacle := _obstacle(ctx, case):
        raise FaultlensError(f"no reproduction of case {case.id} can be drafted: {obstacle}")
    judge, failure = _Judge(ctx, case), case.failures[0]
    # A test that passes here has been judged, and an issue has no run for later stages to go by.
    is_adopted = not case.issue and bool(case.replay or not case.tests)
    consultation = Conversation(ctx, case, "draft").hold(
        replies.Drafting,
        replies.Drafting,
        judge,
        reported=f"{failure.headline}\nin {failure.signature.function} ({failure.signature.path})",
        is_adopted=is_adopted,
        has_service=bool(ctx.service_plan(case.subject).service),
    )
    if is_adopted and judge.replayed:
        case, found = reproduce_replay(ctx, judge.replayed)
        found = found.model_copy(update={"notes": [_DRAFTED, *found.notes]})
        case = case.model_copy(update={"reproduction": found})
    ctx.progress.found(f"The model's reproduction: {consultation.reason}")
    drafting = consultation.model_copy(update={"draft": judge.accepted})
    return case.model_copy(update={"drafting": drafting})


def _obstacle(ctx: Context, case: Case) -> str | None:
    if not ctx.settings.model.name:
        return "no model is named under [model] in faultlens.toml"
    if case.reproduction and case.reproduction.outcome not in ("not_reproduced", "inconclusive"):
        return "it fails here already"
    path = case.failures[0].signature.path if case.failures else None
    tree = ctx.repository(case.subject).tree(case.subject.commit)
    # Any test can be made to fail with a given message, or at an assertion of its own.
    if not path or path not in tree or is_test_path(path) or not error_of(case.failures[0]):
        return "it has no error raised in the product's own code, by which a draft could be judged"
    return None


class _Judge:
    def __init__(self, ctx: Context, case: Case) -> None:
        self._ctx, self._case = ctx, case
        self._failure: Failure = case.failures[0]
        self._times = ctx.settings.repeats.failures
        self.accepted: DraftedPlan | None = None
        # The case with the accepted call or request as its replay.
        self.replayed: Case | None = None

    def __call__(self, proposal: replies.Proposal) -> str:
        if isinstance(proposal, replies.DraftTest):
            self._test(proposal.file)
        else:
            self._replay(self._action(proposal))
        return f"its {proposal.tool} failed {every_time(self._times)} with the reported signature"

    def _test(self, file: replies.NewFile) -> None:
        ctx, case = self._ctx, self._case
        executor = ctx.sealed().executor(case.subject, ctx.variables(case), [file.path])
        version = edited(executor.clone, executor.head, [], file)
        diff = storable_diff(executor.clone, executor.head, version, ctx.store.redactor)
        results = _new_tests(executor, version, file.path)
        if not (test := next((r for r in results if self._is_reported(r.stack)), None)):
            seen = "; ".join(f"{r.test} {r.outcome} {headline(r.stack)}".strip() for r in results)
            raise DeclinedError(f"not the reported error at its place: {seen or 'none ran'}", diff)
        runs = islice(executor.runs(version, {test.test: test.scope}), self._times)
        for number, suite in enumerate(runs, 1):
            if not ((again := suite.results.get(test.test)) and self._is_reported(again.stack)):
                raise DeclinedError(f"in run {number} it did not fail as reported", diff)
        self.accepted = DraftedPlan(runs=self._times, diff=diff)

    def _replay(self, action: Call | Request) -> None:
        ctx, failure, old = self._ctx, self._failure, self._case.replay
        # As it will be stored, since that is what later stages run.
        action = redacted(action, ctx.store.redactor)
        expect = Expect(error=error_of(failure))
        replay = Replay(action=action, expect=expect, flags=old.flags if old else {})
        failures = [failure.model_copy(update={"test": name_of(action)}), *self._case.failures[1:]]
        changes = {"replay": replay, "failures": failures, "reproduction": None}
        case = self._case.model_copy(update=changes)
        plan, _ = plan_of(ctx, case)
        if found := list(problems(plan)):
            raise DeclinedError("; ".join(found))
        executor = ctx.executor_for(case)
        runner = runner_of(executor)
        runs = islice(executor.runs(executor.head, {runner.test: "test"}), self._times)
        for number, _suite in enumerate(runs, 1):
            judged = runner.judged[executor.head.tree]
            if judged.finding != "reproduced" or not self._is_reported(judged.stack):
                raise DeclinedError(
                    f"run {number} is not the reported error at its place: {judged}"
                )
        self.accepted, self.replayed = DraftedPlan(runs=self._times, plan=as_yaml(plan)), case

    def _action(self, proposal: replies.Proposal) -> Call | Request:
        try:
            if isinstance(proposal, replies.DraftRequest):
                headers = {header.name.lower(): header.value for header in proposal.headers}
                is_json = proposal.body and "json" in headers.get("content-type", "json")
                body = json.loads(proposal.body or "") if is_json else proposal.body
                return Request(request=proposal.request, headers=headers, body=body)
            assert isinstance(proposal, replies.DraftCall)
            call = Call(call=proposal.function, arguments=json.loads(proposal.arguments))
        except ValidationError as error:
            raise DeclinedError(replies.faults(error)) from None
        except (ValueError, RecursionError) as error:
            raise DeclinedError(f"its body or its arguments are not JSON: {error}") from None
        if not self._is_the_projects(call.call.partition(":")[0]):
            raise DeclinedError(f"{call.call} is not a function of the project's own")
        return call

    def _is_the_projects(self, module: str) -> bool:
        """A call's error is read from what it prints, and `builtins:exec` could print anything."""
        subject, stem = self._case.subject, module.replace(".", "/")
        ends = (f"/{module.removeprefix('./')}", f"/{stem}.py", f"/{stem}/__init__.py")
        files = self._ctx.repository(subject).tree(subject.commit).entries
        is_there = any(f"/{path}".endswith(ends) and not is_test_path(path) for path in files)
        return is_there and module not in sys.stdlib_module_names

    def _is_reported(self, stack: Stack | None) -> bool:
        """Stricter than a rerun, where a function may have moved: a draft could define its own."""
        seen, reported = stack and Signature.of(stack), self._failure.signature
        return bool(seen and seen.matches(reported) and seen.path == reported.path)


def _new_tests(executor: TestExecutor, version: Version, path: str) -> list[TestResult]:
    if results := executor.run(version, {path: "file"}).results:
        return list(results.values())
    # Not every runner can be asked for the tests of a file.
    before = executor.run(executor.head, None).results
    return [r for test, r in executor.run(version, None).results.items() if test not in before]
