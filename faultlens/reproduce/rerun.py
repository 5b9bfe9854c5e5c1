"""Reruns a case's tests until it is clear what kind of failure this is."""

import re
import time
from collections.abc import Callable
from itertools import islice
from typing import Any

from faultlens.cases.base import Hypothesis
from faultlens.cases.context import Context
from faultlens.cases.models import Case
from faultlens.cases.reproduction import Reproduction, Tally, Target
from faultlens.core.errors import CannotRunError, GitError, InputError
from faultlens.core.stacks.signature import TIMEOUT
from faultlens.core.text import some
from faultlens.execution.executor import TestExecutor
from faultlens.execution.flakes.toolchains import heeded
from faultlens.execution.results import RunResult
from faultlens.execution.runners.budget import for_first_suspects
from faultlens.execution.variables import Variables
from faultlens.reproduce import hypotheses
from faultlens.reproduce.clock import Clock
from faultlens.reproduce.collect import collect
from faultlens.reproduce.conditions import Conditions, only, spell
from faultlens.reproduce.flakes.hunt import Hunt
from faultlens.reproduce.flakes.sampling import ENOUGH_FAILURES
from faultlens.reproduce.inheriting import ROUNDS, inherit
from faultlens.reproduce.ruling_out import check_of, checked
from faultlens.reproduce.targets import as_seen_here, find_targets, however_worded
from faultlens.reproduce.test_outcomes import (
    TestOutcome,
    describe,
    outcome_of,
    selection,
    steady,
    tally,
)
from faultlens.store.rows.runs import OWN_JOB

# Fifty runs miss a test that passes one time in ten once in 200 tries.
_MORE_RERUNS, _MORE_RERUNS_S = 5, 45
# Of the reruns that only serve a rate. Each costs a start of the runner.
_MOST_FRESH = 100


def reproduce(ctx: Context, case: Case) -> Reproduction:
    try:
        if not case.tests:
            raise CannotRunError("the evidence names no failing test, so there is nothing to rerun")
        found = _checked_reruns(ctx, case)
        # A run of our own has inherited what it needs, and with more would be another run.
        for _ in range(0 if ctx.is_own_run(case.run_id) else ROUNDS):
            if not inherit(ctx, case.subject, check_of(ctx, case), found.withheld):
                break
            found = _checked_reruns(ctx, case)
        return found
    except (CannotRunError, GitError, InputError) as error:
        return Reproduction(outcome="inconclusive", reason=str(error))


def _checked_reruns(ctx: Context, case: Case) -> Reproduction:
    executor = ctx.executor_for(case)
    try:
        found = _Reruns(ctx, case, executor).conclude()
    except CannotRunError as error:
        found = Reproduction(outcome="inconclusive", reason=str(error))
    return checked(ctx, case, found, before_bisection=True)


def with_more_reruns(ctx: Context, case: Case, found: Reproduction) -> Reproduction:
    """Reruns a failure that no commit explains further.

    It may be a flake that only seldom passes.
    """
    lead, executor, repeats = found.targets[0], ctx.executor_for(case), ctx.settings.repeats
    if lead.signature.type == TIMEOUT:
        return found
    runs: list[RunResult] = []
    deadline, times = time.monotonic() + _MORE_RERUNS_S, _MORE_RERUNS * repeats.failures
    for suite in islice(executor.runs(executor.head, selection(found.targets)), times):
        runs.append(suite)
        ctx.progress.doing(f"Rerunning, in case it is flaky: {len(runs)} of {times}")
        is_late = time.monotonic() > deadline and len(runs) >= repeats.failures
        if is_late or outcome_of(suite, lead) == TestOutcome.PASSED:
            break
    seen = tally(runs, lead)
    entry = hypotheses.of_flakiness([seen], is_flaky=bool(seen.passed))
    hunt = Hunt(ctx, case, executor, lead, runs)
    if seen.passed:
        kept = found.model_dump(include={"command", "sandbox", "runtime", "notes", "traced_run"})
        parts = {"targets": [lead], "tallies": [seen], "ledger": [entry], **kept}
        flaky = Reproduction(outcome="flaky", reason=_as_flaky(seen), **parts)
        return flaky if case.replay else hunt.of_a_cause(flaky)
    tallies = [tally(runs, t) for t in found.targets] + [
        other for other in found.tallies if other.setting != seen.setting
    ]
    entries = [entry if e.hypothesis == entry.hypothesis else e for e in found.ledger]
    counts = f"{seen.failed} of {seen.runs} times"
    reason = re.sub(r"\d+ of \d+ times", counts, found.reason, count=1)
    found = found.model_copy(update={"tallies": tallies, "ledger": entries, "reason": reason})
    if case.replay or lead.scope != "test" or ctx.is_own_run(case.run_id):
        return found
    return hunt.of_a_helper(found, executor.run(executor.head, None), is_asked_for=False)


def _as_flaky(seen: Tally) -> str:
    if not seen.passed:
        return "it failed and then passed when the project's own plugin retried it"
    failed = seen.failed + seen.failed_otherwise
    return f"it failed {failed} and passed {seen.passed} of {seen.runs} identical runs"


class _Reruns:
    def __init__(self, ctx: Context, case: Case, executor: TestExecutor) -> None:
        self._ctx, self._case, self._executor = ctx, case, executor
        self._repeats = ctx.settings.repeats
        # There is none for a test that is hunted without evidence.
        self._run = next(iter(ctx.store.warehouse.rows("run", run_id=case.run_id)), {})
        self._doing = "Replaying the request" if case.replay else "Rerunning the failing tests"
        ctx.progress.doing(self._doing)
        self._targets = find_targets(case, executor)
        self._alone: list[RunResult] = []
        self._elsewhere: list[Tally] = []
        self._hunts: dict[tuple[str, int], Hunt] = {}
        self._ledger: list[Hypothesis] = []
        self._conditions: dict[str, str] = {}
        self._variables: Variables = {}
        self._control: Variables | None = None

    def conclude(self) -> Reproduction:
        self._rerun(1)
        self._keep_runnable(self._alone[0])
        self._rerun(self._repeats.failures)
        self._targets = [however_worded(target, self._alone) for target in self._targets]
        if failing := self._always(TestOutcome.FAILED):
            if failing[0].signature.type != TIMEOUT:
                self._try_settings(failing[0], Conditions.explain)
            return self._with_a_helper(self._reproduced(failing))
        if not self._mixed() and self._always(TestOutcome.PASSED):
            self._rerun(self._repeats.passes)
        if self._case.replay:
            return self._flaky() or self._otherwise(self._targets[0]) or self._served()
        return self._flaky() or self._by_itself() or self._in_the_whole_suite()

    def _by_itself(self) -> Reproduction | None:
        """With no order or seed of a failed run to go by, the suite is the dearest thing to try."""
        if self._run or not self._always(TestOutcome.PASSED):
            return None
        lead = self._targets[0]
        return self._hunt(lead).of_chance(self._result("not_reproduced", "", [lead]))

    def _with_a_helper(self, found: Reproduction) -> Reproduction:
        """With evidence this waits for the bisection, since a commit is the likelier cause."""
        if self._run or found.conditions:
            return found
        whole = self._executor.run(self._executor.head, None)
        return self._hunt(found.targets[0]).of_a_helper(found, whole, is_asked_for=True)

    def _flaky(self) -> Reproduction | None:
        if not self._mixed():
            return None
        self._rerun_for_a_rate()
        mixed = self._mixed()
        found = self._result("flaky", _as_flaky(tally(self._alone, mixed[0])), mixed)
        return self._hunt(mixed[0]).of_a_cause(found)

    def _rerun_for_a_rate(self) -> None:
        """Where a runner cannot be provoked, these are all the reruns that there will be."""
        limits, lead = self._ctx.settings.flakes, (self._mixed() or self._targets)[0]
        deadline, most = time.monotonic() + limits.budget_s / 3, min(limits.runs, _MOST_FRESH)
        can_provoke = self._alone[0].can_provoke or heeded(self._alone[0].runtime)
        while not can_provoke and len(self._alone) < most:
            seen = tally(self._alone, lead)
            if time.monotonic() > deadline or seen.runs - seen.passed >= ENOUGH_FAILURES:
                return
            self._rerun(len(self._alone) + 1)

    def _hunt(self, target: Target) -> Hunt:
        key = target.test, len(self._alone)
        if key not in self._hunts:
            self._hunts[key] = Hunt(self._ctx, self._case, self._executor, target, self._alone)
        return self._hunts[key]

    def _try_settings(
        self, target: Target, search: Callable[[Conditions], Variables | None]
    ) -> Reproduction | None:
        """If the search finds a setting under which it always fails, that is the reproduction."""
        stated = self._ctx.variables(self._case)
        conditions = Conditions(self._ctx, self._executor, target, stated)
        change = search(conditions)
        self._ledger += conditions.ledger
        self._conditions = conditions.needed
        self._control = {} if change else conditions.passing
        if not change:
            return None
        self._elsewhere = [tally(self._alone, target, f"without {spell(change)}")]
        self._executor, self._variables = self._executor.with_env(change), change
        self._targets, self._alone = [conditions.target], []
        self._rerun(self._repeats.failures)
        failing = self._always(TestOutcome.FAILED)
        return self._reproduced(failing) if failing else None

    def _provoke(self, conditions: Conditions) -> Variables | None:
        """The evidence's time is known, and so comes before settings that can only be guessed."""
        found = Reproduction(outcome="not_reproduced", reason="", targets=[conditions.target])
        clock = Clock(self._ctx, self._case.model_copy(update={"reproduction": found}))
        return clock.provoke(conditions, self._run["ts"]) or conditions.provoke()

    def _rerun(self, times: int) -> None:
        runs = self._executor.runs(self._executor.head, selection(self._targets))
        for suite in islice(runs, len(self._alone), times):
            self._alone.append(suite)
            self._recognize(suite)
            self._ctx.progress.doing(f"{self._doing}: {len(self._alone)} of {times}")

    def _recognize(self, suite: RunResult) -> None:
        redactor = self._ctx.store.redactor
        self._targets = [as_seen_here(t, suite, self._executor, redactor) for t in self._targets]

    def _keep_runnable(self, suite: RunResult) -> None:
        """Drops the tests that did not run, or only lack something here. Raises if that is all."""
        obstacles = {}
        for target in self._targets:
            result = suite.results.get(target.test)
            blockers = (
                [result] if result else [r for r in suite.results.values() if r.scope == "file"]
            )
            lacking = (self._executor.missing_dependency(r.stack) for r in blockers if r.stack)
            if lack := next(filter(None, lacking), None):
                obstacles[target.test] = f"{target.test} cannot run here: {lack}"
            elif outcome_of(suite, target) == TestOutcome.NOT_RUN:
                whole = None if suite.results else self._executor.run(self._executor.head, None)
                error = whole and not whole.results and whole.error
                absence = f"{target.test} did not run: {describe(suite, target)}"
                members = (whole or suite).members(target.test) if target.scope == "test" else []
                if within := some([it.test for it in members]):
                    absence = f"{target.test} is not one test, but stands for {within}"
                obstacles[target.test] = error or absence
        self._targets = [target for target in self._targets if target.test not in obstacles]
        if not self._targets:
            raise CannotRunError(next(iter(obstacles.values())))

    def _always(self, wanted: TestOutcome) -> list[Target]:
        return steady(self._alone, self._targets, wanted, len(self._alone))

    def _mixed(self) -> list[Target]:
        def is_mixed(target: Target) -> bool:
            seen = tally(self._alone, target)
            retried = any(target.test in suite.having("flaky") for suite in self._alone)
            return retried or bool(seen.passed and seen.failed + seen.failed_otherwise)

        return list(filter(is_mixed, self._targets))

    def _reproduced(self, targets: list[Target]) -> Reproduction:
        times, limits = len(self._alone), self._ctx.settings.tests
        reason = f"it failed {times} of {times} times, with the reported error"
        if targets[0].signature.type == TIMEOUT:
            reason = (
                f"it did not finish within {limits.test_timeout_s:g} s, "
                f"nor within {limits.hang_timeout_s:g} s in {times} of {times} reruns"
            )
        reason += only(self._conditions)
        traced_run, store = None, self._ctx.store
        if self._run and not self._has_lines():
            self._ctx.progress.doing("Tracing the suite, for the lines that each test runs")
            traced_run = collect(store, self._executor).run_id
        return self._result("reproduced", reason, targets, traced_run=traced_run)

    def _has_lines(self) -> bool:
        """The first suspects of a run of our own may have waited for only some tests' lines."""
        executor = self._executor
        joined = self._ctx.store.warehouse.rows("coverage_join", run_id=self._case.run_id)
        if self._run["job"] != OWN_JOB:
            return any(row["joined"] for row in joined)
        is_whole = executor.has_run(executor.head, None)
        is_whole = is_whole and for_first_suspects(executor.run(executor.head, None)) is None
        return any(row["joined"] and (is_whole or row["share"] == 1) for row in joined)

    def _in_the_whole_suite(self) -> Reproduction:
        """It does not fail as reported when run alone. It may need the other tests."""
        executor = self._executor
        self._ctx.progress.doing("Running the whole suite")
        # A run of our own is the one that failed, and so could not show that it may pass.
        is_own = self._run.get("job") == OWN_JOB
        whole = next(islice(executor.runs(executor.head, None), is_own, None))
        self._recognize(whole)
        never_alone = [t for t in self._targets if not tally(self._alone, t).failed]
        victims = steady([whole], never_alone, TestOutcome.FAILED, 1)
        if victims or self._targets[0] in never_alone:
            victim = (victims or never_alone)[0]
            hunt = self._hunt(victim)
            if found := hunt.of_the_order(self._result("flaky", "", [victim]), whole):
                found = self._weighed(found)
                return hunt.of_a_cause(found, whole) if found.outcome == "flaky" else found
        self._elsewhere += (tally([whole], t, "in the whole suite") for t in self._targets)

        if found := self._otherwise(lead := self._targets[0]):
            return found
        self._rerun_for_a_rate()
        return self._flaky() or self._hunt(lead).of_a_cause(self._passing(lead), whole)

    def _otherwise(self, lead: Target) -> Reproduction | None:
        """It fails under other settings, or with another error."""
        is_from_elsewhere = self._run and self._run["job"] != OWN_JOB
        if is_from_elsewhere and (provoked := self._try_settings(lead, self._provoke)):
            return provoked
        seen = tally(self._alone, lead)
        if seen.passed < seen.runs:
            other = next(s for s in self._alone if outcome_of(s, lead) != TestOutcome.FAILED)
            runs = f"in {seen.runs - seen.failed} of {seen.runs} runs here"
            reason = f"{runs} {describe(other, lead)}, which is not the reported error"
            return self._result("not_reproduced", reason, self._targets)
        return None

    def _served(self) -> Reproduction:
        """A replay has a service of its own, so no other test bears on it."""
        times = len(self._alone)
        return self._result("not_reproduced", f"it passed {times} of {times} times", self._targets)

    def _passing(self, lead: Target) -> Reproduction:
        executor, seen = self._executor, tally(self._alone, lead)
        reason = f"it passed {seen.passed} of {seen.runs} times alone, and in the whole suite"
        if self._run.get("job") == OWN_JOB:
            runs = list(islice(executor.runs(executor.head, None), 2))
            self._elsewhere[:] = [it for it in self._elsewhere if it.test != lead.test]
            # The one that failed may have been made by an earlier process.
            self._elsewhere.append(tally(runs, lead, "in the whole suite"))
            reason = "it failed in one run of the whole suite and passed in an identical one"
            return self._result("flaky", reason, [lead])
        return self._result("not_reproduced", reason, self._targets)

    def _weighed(self, found: Reproduction) -> Reproduction:
        own = [seen for seen in found.tallies if seen.test == found.targets[0].test]
        entries = hypotheses.of_reruns(found.outcome, own, self._alone[0].is_selective)
        return found.model_copy(update={"ledger": [*entries, *self._ledger]})

    def _result(
        self, outcome: Any, reason: str, targets: list[Target], **more: Any
    ) -> Reproduction:
        sandbox = self._executor.workspace.sandbox
        notes = self._executor.notes
        if not sandbox.isolates:
            notes.append(
                "There was no sandbox: the tests ran in a scratch clone with your own rights."
            )
        tallies = [*(tally(self._alone, target) for target in self._targets), *self._elsewhere]
        is_missed = outcome == "not_reproduced" and self._run
        found = Reproduction(
            outcome=outcome,
            reason=reason,
            targets=targets,
            tallies=tallies,
            conditions=self._conditions,
            variables=dict(self._variables),
            control=None if self._control is None else dict(self._control),
            differences=self._differences() if is_missed else [],
            command=self._executor.command_for([target.test for target in targets]),
            sandbox=sandbox.name,
            runtime=self._alone[0].runtime,
            notes=notes,
            **more,
        )
        return self._weighed(found)

    def _differences(self) -> list[str]:
        run, workspace = self._run, self._executor.workspace
        if run["job"] == OWN_JOB:
            return []
        pinned = ", ".join(f"{name}={value}" for name, value in self._executor.pinned.items())
        found = [
            f"Runtime: {run['runtime'] or 'not stated'} in the evidence, "
            f"{self._alone[0].runtime} here.",
            f"Time zone, locale and hash seed here: {pinned or 'the defaults of this machine'}"
            + ("." if run["variables"] else "; the evidence does not state its own."),
        ]
        if self._case.subject.uncommitted:
            found.append(
                "The working tree has uncommitted changes; --commit names the tested commit."
            )
        if run["image_digest"]:
            found.append(
                f"The evidence ran in the image {run['image_digest']}; these runs did not."
            )
        if run["feature_flags"]:
            found.append(
                f"The evidence has the flags {run['feature_flags']}. They were set here only "
                "where the code names a variable for them."
            )
        if workspace.sandbox.isolates:
            found.append("The sandbox has no network, and an empty home.")
        inherited = some(list(self._executor.inherited), 6) or "none of your variables and files"
        found.append(f"Of your shell, these runs had {inherited}.")
        return found
