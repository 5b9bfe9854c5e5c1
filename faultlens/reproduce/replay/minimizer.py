"""Cuts a reproduced request down, and writes it as a test.

This follows the bisection, which uses the request as it was captured. Only then is a good commit
known, and without one a request shrinks into nonsense that fails the same way on every commit.
"""

from faultlens.cases.context import Context
from faultlens.cases.models import Case
from faultlens.cases.replay import FailingTest, Minimal
from faultlens.core.git.repository import TreeEntry
from faultlens.core.text import count, short
from faultlens.execution.clone import Version
from faultlens.execution.plans.files import redacted
from faultlens.execution.plans.judgement import Judgement
from faultlens.execution.plans.models import Check, Expect, Plan, Request
from faultlens.execution.plans.replay_runner import runner_of
from faultlens.execution.variables import PINNED
from faultlens.reproduce.replay.regression_test import draft
from faultlens.reproduce.replay.shrinking import ReplayInput, shrink


def with_test_tried(ctx: Context, case: Case) -> Case:
    """Records whether the written test passes with the verified patch."""
    replay, minimal, verified = case.replay, case.minimal, case.verified
    if not (replay and minimal and minimal.test and verified and verified.patch.diff):
        return case
    passes = RequestMinimizer(ctx, case).passes_with(minimal.test, verified.patch.diff)
    test = minimal.test.model_copy(update={"passes_with_patch": passes})
    replay = replay.model_copy(update={"minimal": minimal.model_copy(update={"test": test})})
    return case.model_copy(update={"replay": replay})


class RequestMinimizer:
    def __init__(self, ctx: Context, case: Case) -> None:
        self._ctx, self._case = ctx, case
        self._executor = ctx.executor_for(case)
        self._runner = runner_of(self._executor)
        self._plan = self._runner.plan
        good = case.bisection.good if case.bisection else None
        self._good = self._executor.clone.version(good) if good else None
        # Not the caller's time zone and locale, nor what the operator's plan sets for the service.
        operators = case.subject.plan.variables if case.subject.plan else {}
        stated = {
            *ctx.variables(case),
            *(case.reproduction.variables if case.reproduction else ()),
        }
        self._variables = {k: v for k, v in self._executor.pinned.items() if k in stated}
        self._flags = {k: v for k, v in self._variables.items() if k not in (*PINNED, *operators)}
        self._trials = 0
        self._notes: list[str] = []

    def minimal(self) -> Minimal:
        request = self._plan.action
        assert isinstance(request, Request)
        whole, limit = ReplayInput(request, self._flags), self._ctx.settings.replay.max_trials
        accepted = self._good and self._send(self._good, whole)

        def suffices(trial: ReplayInput) -> bool:
            self._trials += 1
            self._ctx.progress.doing(f"Shrinking the request: trial {self._trials}")
            if (
                self._trials > limit
                or self._send(self._executor.head, trial).finding != "reproduced"
            ):
                return False
            then = self._good and self._send(self._good, trial)
            return (
                not then
                or not accepted
                or (then.finding, then.status) == ("passed", accepted.status)
            )

        least = shrink(whole, suffices)
        summary = f"{least.size} of {count(whole.size, 'part')} kept; " * bool(whole.size)
        summary += "it fails the same way"
        if self._good and accepted:
            summary += f", and {short(self._good.commit)} still answers it with {accepted.ending}"
        else:
            summary += "; no good commit is known, so it may no longer be a valid request"
        if accepted and (accepted.status or 0) >= 400:
            self._notes.append(
                f"The last good commit refuses the request ({accepted.ending}), so the culprit "
                "may only be the commit that began to accept it."
            )
        if self._trials > limit:
            self._notes.append(
                f"Shrinking stopped after {count(limit, 'trial')}; raise `max_trials` under "
                "[replay] in faultlens.toml for a smaller request."
            )
        test = self._test(least)
        return Minimal(
            request=redacted(least.request, self._ctx.store.redactor),
            flags=dict(least.flags),
            summary=summary,
            test=test,
            notes=self._notes,
        )

    def passes_with(self, test: FailingTest, patch: str) -> bool:
        clone = self._executor.clone
        version = clone.with_patch(
            clone.with_patch(self._executor.head, patch.encode()), test.diff.encode()
        )
        return self._check(version, test.command).finding == "passed"

    def _test(self, least: ReplayInput) -> FailingTest | None:
        if self._case.replay and self._case.replay.before:
            self._notes.append("No test is written, as it needs the rows or stand-ins of its plan.")
            return None
        if not (python := self._runner.python) and not self._runner.has_node:
            self._notes.append("A test is written only for Node and Python projects.")
            return None
        self._ctx.progress.doing("Writing a failing test")
        executor, plan = self._executor, self._plan.ending_in(least.request, self._plan.expect)
        kept = {
            k: v for k, v in self._variables.items() if k in least.flags or k not in self._flags
        }
        folder, tree = self._case.subject.folder, executor.clone.tree(executor.head.tree)
        written = draft(plan, kept, tree, folder, python.executable.name if python else None)
        redactor = self._ctx.store.redactor
        if self._case.subject.plan_is_redacted or redactor.holds_secret(written.source):
            self._notes.append("A test was written and is withheld: it holds a secret.")
            return None
        entry = TreeEntry("100644", executor.clone.store(written.source.encode()))
        version = executor.clone.with_files(executor.head, {written.path: entry})
        judged, status = self._check(version, written.command), self._plan.expect.status
        shows_it = judged.finding == "reproduced" and judged.exit
        if not shows_it or (status and f"answered {status}" not in judged.printed):
            self._notes.append(
                f"A test was written and is withheld: it does not fail as reported ({judged})."
            )
            return None
        diff = executor.clone.diff(executor.head, version)
        return FailingTest(path=written.path, diff=diff, command=written.command)

    def _send(self, version: Version, given: ReplayInput) -> Judgement:
        plan = self._plan.ending_in(given.request, self._plan.expect)
        return self._try(version, plan, [name for name in self._flags if name not in given.flags])

    def _check(self, version: Version, command: str) -> Judgement:
        """The test starts the service and sets the variables itself."""
        steps = [*self._plan.dependencies, Check(check=command)]
        expect = self._plan.expect.model_copy(update={"status": None})
        if not str(expect):
            expect = Expect(log=f"answered {self._plan.expect.status}")
        plan = self._plan.model_copy(update={"steps": steps, "expect": expect})
        return self._try(version, plan, list(self._flags))

    def _try(self, version: Version, plan: Plan, unset: list[str]) -> Judgement:
        self._executor.workspace.pinned = self._executor.with_env(dict.fromkeys(unset)).pinned
        return self._runner.try_plan(version, plan)
