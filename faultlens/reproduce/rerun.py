"""Reruns a case's tests until it is clear what kind of failure this is."""

import re
import time
from collections.abc import Callable
from itertools import islice
from typing import Any

from faultlens.cases.model import Case, Reproduction, Tally, Target
from faultlens.cases.part import Entry
from faultlens.errors import CannotRunError, GitError, InputError
from faultlens.execution.bench import Bench
from faultlens.execution.results import Suite
from faultlens.execution.variables import Variables
from faultlens.reproduce import ledger
from faultlens.reproduce.collect import collect
from faultlens.reproduce.conditions import Conditions, spell
from faultlens.reproduce.order import find_polluters
from faultlens.reproduce.ruling_out import checked
from faultlens.reproduce.sightings import Sighting, describe, selection, sight, steady, tally
from faultlens.reproduce.targets import as_seen_here, find_targets, however_worded
from faultlens.stacks.signature import TIMEOUT
from faultlens.store.rows.runs import OWN_JOB
from faultlens.wording import some
from faultlens.workbench import Workbench

# Fifty runs miss a test that passes one time in ten once in 200 tries.
_MORE_RERUNS, _MORE_RERUNS_S = 5, 45


def reproduce(workbench: Workbench, case: Case) -> Reproduction:
    try:
        if not case.tests:
            raise CannotRunError("the evidence names no failing test, so there is nothing to rerun")
        bench = workbench.bench_for(case)
        try:
            found = _Reruns(workbench, case, bench).conclude()
        except CannotRunError as error:
            found = Reproduction(outcome="inconclusive", reason=str(error))
        return checked(workbench, case, found)
    except (CannotRunError, GitError, InputError) as error:
        return Reproduction(outcome="inconclusive", reason=str(error))


def with_more_reruns(workbench: Workbench, case: Case, found: Reproduction) -> Reproduction:
    """For a failure that no commit explains. It may be a flake that only seldom passes."""
    lead, bench, repeats = found.targets[0], workbench.bench_for(case), workbench.settings.repeats
    # One that was steadied by a fixed seed is known to vary.
    is_known = any(seen.passed and seen.failed for seen in found.tallies)
    if is_known or lead.signature.type == TIMEOUT:
        return found
    runs: list[Suite] = []
    deadline, times = time.monotonic() + _MORE_RERUNS_S, _MORE_RERUNS * repeats.failures
    for suite in islice(bench.runs(bench.head, selection(found.targets)), times):
        runs.append(suite)
        workbench.progress.doing(f"Rerunning, in case it is flaky: {len(runs)} of {times}")
        is_late = time.monotonic() > deadline and len(runs) >= repeats.failures
        if is_late or sight(suite, lead) == Sighting.PASSED:
            break
    seen = tally(runs, lead)
    entry = ledger.of_flakiness([seen], is_flaky=bool(seen.passed))
    if seen.passed:
        kept = found.model_dump(include={"command", "sandbox", "runtime", "notes", "traced_run"})
        parts = {"targets": [lead], "tallies": [seen], "ledger": [entry], **kept}
        return Reproduction(outcome="flaky", reason=_as_flaky(seen), **parts)
    tallies = [tally(runs, t) for t in found.targets] + [
        other for other in found.tallies if other.setting != seen.setting
    ]
    entries = [entry if e.hypothesis == entry.hypothesis else e for e in found.ledger]
    counts = f"{seen.failed} of {seen.runs} times"
    reason = re.sub(r"\d+ of \d+ times", counts, found.reason, count=1)
    return found.model_copy(update={"tallies": tallies, "ledger": entries, "reason": reason})


def _as_flaky(seen: Tally) -> str:
    if not seen.passed:
        return "it failed and then passed when the project's own plugin retried it"
    failed = seen.failed + seen.failed_otherwise
    return f"it failed {failed} and passed {seen.passed} of {seen.runs} identical runs"


class _Reruns:
    def __init__(self, workbench: Workbench, case: Case, bench: Bench) -> None:
        self._workbench, self._case, self._bench = workbench, case, bench
        self._repeats = workbench.settings.repeats
        [self._run] = workbench.store.warehouse.rows("run", run_id=case.run_id)
        workbench.progress.doing("Rerunning the failing tests")
        self._targets = find_targets(case, bench)
        self._alone: list[Suite] = []
        self._elsewhere: list[Tally] = []
        self._ledger: list[Entry] = []
        self._conditions: dict[str, str] = {}
        self._variables: Variables = {}
        self._control: Variables | None = None

    def conclude(self) -> Reproduction:
        self._rerun(1)
        self._keep_runnable(self._alone[0])
        self._rerun(self._repeats.failures)
        self._targets = [however_worded(target, self._alone) for target in self._targets]
        if failing := self._always(Sighting.FAILED):
            if failing[0].signature.type != TIMEOUT:
                self._try_settings(failing[0], Conditions.explain)
            return self._reproduced(failing)
        if not self._mixed() and self._always(Sighting.PASSED):
            self._rerun(self._repeats.passes)
        if mixed := self._mixed():
            reason = _as_flaky(tally(self._alone, mixed[0]))
            steadied = self._try_settings(mixed[0], Conditions.steadying_seed)
            return steadied or self._result("flaky", reason, mixed)
        return self._in_the_whole_suite()

    def _try_settings(
        self, target: Target, search: Callable[[Conditions], Variables | None]
    ) -> Reproduction | None:
        """If the search finds a setting under which it always fails, that is the reproduction."""
        stated = self._workbench.variables(self._case)
        conditions = Conditions(self._workbench, self._bench, target, stated)
        change = search(conditions)
        self._ledger += conditions.ledger
        self._conditions = conditions.needed
        self._control = {} if change else conditions.passing
        if not change:
            return None
        self._elsewhere = [tally(self._alone, target, f"without {spell(change)}")]
        self._bench, self._variables = self._bench.under(change), change
        self._targets, self._alone = [conditions.target], []
        self._rerun(self._repeats.failures)
        failing = self._always(Sighting.FAILED)
        return self._reproduced(failing) if failing else None

    def _rerun(self, times: int) -> None:
        runs = self._bench.runs(self._bench.head, selection(self._targets))
        for suite in islice(runs, len(self._alone), times):
            self._alone.append(suite)
            self._recognize(suite)
            self._workbench.progress.doing(
                f"Rerunning the failing tests: {len(self._alone)} of {times}"
            )

    def _recognize(self, suite: Suite) -> None:
        redactor = self._workbench.store.redactor
        self._targets = [as_seen_here(t, suite, self._bench, redactor) for t in self._targets]

    def _keep_runnable(self, suite: Suite) -> None:
        """Drops the tests that did not run, or only lack something here. Raises if that is all."""
        obstacles = {}
        for target in self._targets:
            result = suite.results.get(target.test)
            blockers = (
                [result] if result else [r for r in suite.results.values() if r.scope == "file"]
            )
            lacking = (self._bench.lacks(r.stack) for r in blockers if r.stack)
            if lack := next(filter(None, lacking), None):
                obstacles[target.test] = f"{target.test} cannot run here: {lack}"
            elif sight(suite, target) == Sighting.NOT_RUN:
                whole = None if suite.results else self._bench.run(self._bench.head, None)
                trouble = whole and not whole.results and whole.trouble
                absence = f"{target.test} did not run: {describe(suite, target)}"
                obstacles[target.test] = trouble or absence
        self._targets = [target for target in self._targets if target.test not in obstacles]
        if not self._targets:
            raise CannotRunError(next(iter(obstacles.values())))

    def _always(self, wanted: Sighting) -> list[Target]:
        return steady(self._alone, self._targets, wanted, len(self._alone))

    def _mixed(self) -> list[Target]:
        def is_mixed(target: Target) -> bool:
            seen = tally(self._alone, target)
            retried = any(target.test in suite.having("flaky") for suite in self._alone)
            return retried or bool(seen.passed and seen.failed + seen.failed_otherwise)

        return list(filter(is_mixed, self._targets))

    def _reproduced(self, targets: list[Target]) -> Reproduction:
        times, limits = len(self._alone), self._workbench.settings.tests
        reason = f"it failed {times} of {times} times, with the reported error"
        if targets[0].signature.type == TIMEOUT:
            reason = (
                f"it did not finish within {limits.test_timeout_s:g} s, "
                f"nor within {limits.hang_timeout_s:g} s in {times} of {times} reruns"
            )
        if self._conditions:
            reason += f", but only with {spell(self._conditions)}"
        traced_run, store = None, self._workbench.store
        if not store.warehouse.rows("has_lines_per_test", run_id=self._case.run_id):
            self._workbench.progress.doing("Tracing the suite, for lines that the evidence lacks")
            traced_run = collect(store, self._bench).run_id
        return self._result("reproduced", reason, targets, traced_run=traced_run)

    def _in_the_whole_suite(self) -> Reproduction:
        """It does not fail as reported when run alone. It may need the other tests."""
        bench = self._bench
        self._workbench.progress.doing("Running the whole suite")
        whole = bench.run(bench.head, None)
        self._recognize(whole)
        never_alone = [t for t in self._targets if not tally(self._alone, t).failed]
        if failing := steady([whole], never_alone, Sighting.FAILED, 1):
            return self._order_dependent(failing[0], whole)
        self._elsewhere += (tally([whole], t, "in the whole suite") for t in self._targets)

        lead = self._targets[0]
        if self._run["job"] != OWN_JOB and (
            provoked := self._try_settings(lead, Conditions.provoke)
        ):
            return provoked
        seen = tally(self._alone, lead)
        if seen.passed < seen.runs:
            other = next(s for s in self._alone if sight(s, lead) != Sighting.FAILED)
            runs = f"in {seen.runs - seen.failed} of {seen.runs} runs here"
            reason = f"{runs} {describe(other, lead)}, which is not the reported error"
            return self._result("not_reproduced", reason, self._targets)
        reason = f"it passed {seen.passed} of {seen.runs} times alone, and in the whole suite"
        if self._run["job"] == OWN_JOB:
            traced = list(islice(bench.runs(bench.head, None, trace=True), 2))
            self._elsewhere.append(seen := tally(traced, lead, "in the whole suite, traced"))
            if seen.passed:
                reason = "it failed in one run of the whole suite and passed in an identical one"
                return self._result("flaky", reason, [lead])
            reason += "; it fails only while its lines are being traced"
        return self._result("not_reproduced", reason, self._targets)

    def _order_dependent(self, victim: Target, whole: Suite) -> Reproduction:
        bench, doing = self._bench, self._workbench.progress.doing
        polluters = find_polluters(
            bench, victim, whole, lambda tests: doing(f"Looking for the polluter: {tests} tests")
        )
        tests = selection([victim], polluters) if polluters else None
        setting = f"with {some(polluters)}" if polluters else "in the whole suite"
        runs = list(islice(bench.runs(bench.head, tests), self._repeats.failures))
        self._elsewhere.append(seen := tally(runs, victim, setting))
        reason = f"it failed {seen.failed} of {seen.runs} times {setting}"
        if seen.passed:
            return self._result("flaky", f"{reason}, and passed {seen.passed}", [victim])
        reason += f", and never so in {len(self._alone)} runs without the rest"
        return self._result("order_dependent", reason, [victim], polluters=polluters)

    def _result(
        self, outcome: Any, reason: str, targets: list[Target], **more: Any
    ) -> Reproduction:
        runner, sandbox = self._bench.runner, self._bench.workspace.sandbox
        notes = list(runner.notes)
        if not sandbox.isolates:
            notes.append(
                "There was no sandbox: the tests ran in a scratch clone with your own rights."
            )
        tallies = [*(tally(self._alone, target) for target in self._targets), *self._elsewhere]
        own = [seen for seen in tallies if seen.test == targets[0].test]
        return Reproduction(
            outcome=outcome,
            reason=reason,
            targets=targets,
            tallies=tallies,
            conditions=self._conditions,
            variables=dict(self._variables),
            control=None if self._control is None else dict(self._control),
            ledger=[*ledger.of_reruns(outcome, own, self._alone[0].is_selective), *self._ledger],
            differences=self._differences() if outcome == "not_reproduced" else [],
            command=self._bench.command_for(
                [*more.get("polluters", ()), *(t.test for t in targets)]
            ),
            sandbox=sandbox.name,
            runtime=self._alone[0].runtime,
            notes=notes,
            **more,
        )

    def _differences(self) -> list[str]:
        run, workspace = self._run, self._bench.workspace
        if run["job"] == OWN_JOB:
            return []
        pinned = ", ".join(f"{name}={value}" for name, value in self._bench.pinned.items())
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
            found.append("The sandbox has no network, an empty home and none of your variables.")
        return found
