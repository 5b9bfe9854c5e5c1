"""Tries one source of chance after another on a test, until one makes it fail on demand."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from faultlens.cases.base import Hypothesis
from faultlens.cases.context import Context
from faultlens.cases.flake import Flake, Rate
from faultlens.cases.models import Case
from faultlens.cases.reproduction import Reproduction, Target
from faultlens.core.source.symbols import MODULE, outline
from faultlens.core.text import count, quoted, some
from faultlens.execution.executor import TestExecutor
from faultlens.execution.flakes.provocation import HASH_SEED, Trial
from faultlens.execution.flakes.sweep import Sweep
from faultlens.execution.results import RunResult
from faultlens.reproduce.flakes import (
    draws,
    leftovers,
    machine,
    order,
    ordering,
    scheduling,
    timing,
)
from faultlens.reproduce.flakes.experiments import Experiments, Finding
from faultlens.reproduce.flakes.in_ci import InCi
from faultlens.reproduce.flakes.sampling import Sample, sample
from faultlens.reproduce.test_outcomes import TestOutcome, selection, tally

Source = Callable[[Experiments, Sample], Iterator[Finding]]
# Those that nearly any test gives way to come last, so that they take no other's failure.
SOURCES: tuple[Source, ...] = (
    draws.by_the_seed_of_ci,
    ordering.by_a_hash_seed,
    draws.by_a_seed,
    ordering.by_a_listing,
    scheduling.by_a_delay,
    timing.by_a_tick,
    timing.by_a_boundary,
    machine.by_the_race_detector,
    leftovers.by_a_port,
    timing.by_a_stall,
    machine.by_load,
)
# So many times the runs that one failure takes, at the least likely rate, miss it once in 150.
_SWEEP_FAILURES, _LEAST_SWEEP = 5, 10
_FORK_S = 0.01


class Hunt:
    """Each method that finds something returns `base`, with what was found laid over it."""

    def __init__(
        self,
        ctx: Context,
        case: Case,
        executor: TestExecutor,
        target: Target,
        runs: Iterable[RunResult],
    ) -> None:
        """`runs` are plain runs of the test that have been made already."""
        self._ctx, self._executor = ctx, executor
        self._experiments = Experiments(ctx, executor, target, InCi(ctx, case, target))
        self._experiments.accept_if_failing(plain := list(runs))
        self._experiments.count([(Trial(), suite) for suite in plain])
        self._alone = self._experiments.rate
        self._sample = Sample()
        self._has_tried_chance = False

    def of_the_order(self, base: Reproduction, whole: RunResult) -> Reproduction | None:
        """For a test that passes alone: in this run of the suite, or else as CI ran it."""
        experiments = self._experiments
        experiments.accept_if_failing([whole])
        has_failed = experiments.outcome(Trial(), whole, is_natural=True) == TestOutcome.FAILED
        # A command that shuffles may have failed by chance, in an order that cannot be had again.
        if not has_failed or experiments.in_ci.shuffle_seed:
            tried = (self._polluted(base, it) for it in order.as_in_ci(experiments, whole))
            found = next((it for it in tried if it.outcome == "order_dependent"), None)
            if found or not has_failed:
                return found
        found = self._polluted(base, order.in_the_order_of(experiments, whole, TestOutcome.FAILED))
        # A run that failed by chance vouches for no numbers.
        experiments.numbers.may_be_any &= found.outcome == "order_dependent"
        return found

    def of_chance(self, base: Reproduction) -> Reproduction | None:
        """By the test alone."""
        experiments = self._experiments
        if self._has_tried_chance or not self._can_provoke:
            return None
        self._has_tried_chance = True
        experiments.renew_budget()
        found = self._forced(base, self._by_chance())
        found = found or self._forced(base, ordering.by_a_rare_hash_seed(experiments, self._sample))
        return found or (self._unexplained(base) if experiments.rate.failures else None)

    def of_a_cause(self, base: Reproduction, whole: RunResult | None = None) -> Reproduction:
        """`base` stands unless the test is seen to fail, or CI saw it both pass and fail."""
        found = self.of_chance(base) or (whole and self._by_another_run(base, whole))
        return found or self._unexplained(base)

    def of_a_helper(
        self, base: Reproduction, whole: RunResult, *, is_asked_for: bool
    ) -> Reproduction:
        """For a test that always fails alone: another test may set up what it needs."""
        experiments, passed = self._experiments, TestOutcome.PASSED
        experiments.renew_budget()
        if experiments.outcome(Trial(), whole) == passed:
            trial = order.in_the_order_of(experiments, whole, passed)
        elif experiments.in_ci.has_flaked or is_asked_for:
            trial = order.after_any_one(experiments, whole, passed)
        else:
            return base
        runs = islice(experiments.repeater.runs(trial), self._repeats) if trial else ()
        if not trial or any(experiments.outcome(trial, suite) != passed for suite in runs):
            return base
        state, line = leftovers.shared_state(experiments, trial, TestOutcome.FAILED)
        what = f", which sets {some(list(map(quoted, state)))} at {{line}}" * bool(state)
        summary = f"It passes only after {some(list(map(quoted, trial.before)))}{what}."
        flake = self._flake(Finding("resource", summary, line, Trial(), state=state), self._alone)
        return base.model_copy(update={"flake": flake})

    @property
    def _can_provoke(self) -> bool:
        return self._experiments.repeater.can_provoke or bool(self._experiments.repeater.heeded)

    @property
    def _repeats(self) -> int:
        return self._ctx.settings.repeats.failures

    def _by_chance(self) -> Iterator[Finding]:
        experiments = self._experiments
        yield from leftovers.by_its_own_files(experiments)
        self._sample = sample(experiments)
        for source in SOURCES:
            for finding in source(experiments, self._sample):
                if finding.cause == "random" and scheduling.sleeps_at_random(experiments, finding):
                    yield from scheduling.by_a_delay(experiments, self._sample)
                yield finding

    def _by_another_run(self, base: Reproduction, whole: RunResult) -> Reproduction | None:
        experiments = self._experiments
        experiments.renew_budget()
        if trial := order.after_any_one(experiments, whole, TestOutcome.FAILED):
            found = self._polluted(base, trial)
            if found.outcome == "order_dependent":
                return found
        found_again = self._forced(base, leftovers.by_its_own_state(experiments))
        # No plain run has this failure, however often it is made.
        update = {"outcome": "order_dependent", "polluters": [experiments.target.test]}
        return found_again and found_again.model_copy(update=update)

    def _forced(self, base: Reproduction, findings: Iterable[Finding]) -> Reproduction | None:
        for finding in findings:
            if forced := self._experiments.forced(finding.trial):
                return self._with_finding(base, finding, forced)
        return None

    def _with_finding(self, base: Reproduction, finding: Finding, forced: Rate) -> Reproduction:
        experiments, trial = self._experiments, finding.trial
        test, flake = experiments.target.test, self._flake(finding, forced)
        seeds = self._seeds_to_sweep(trial, flake)
        repeater, limits = experiments.repeater, experiments.settings
        is_a_process = trial.hash_seed or not repeater.forks_seeds
        each_s = repeater.run_s if seeds and is_a_process else repeater.duration_s + _FORK_S
        is_affordable = seeds is not None and seeds * each_s <= limits.budget_s
        # All the runs of a verification take about three times these.
        most = min(limits.runs, int(limits.budget_s / 3 / each_s)) if seeds else 0
        sweep = Sweep(test, seeds or 0, most_seeds=most)
        variables = {} if seeds is None else {**trial.variables(test), **sweep.variables}
        entry = Hypothesis(
            hypothesis=f"The cause is {_KINDS[finding.cause]}",
            observation=flake.summary,
            check=f"Rerun it with {trial.text or f'{HASH_SEED}={trial.hash_seed}'}",
            result=f"it failed {forced.failures} of {forced.runs} times, each in a fresh process",
            status="supported",
        )
        return base.model_copy(
            update={
                "outcome": "flaky",
                "reason": f"{_rate(flake)}, and {forced.failures} of {forced.runs} when provoked",
                "flake": flake.model_copy(update={"can_be_bisected": is_affordable}),
                "targets": [experiments.target],
                "variables": variables,
                "control": dict(finding.passing.variables(test)) if variables else None,
                "conditions": {HASH_SEED: trial.hash_seed} if trial.hash_seed else {},
                "command": flake.command,
                "differences": [],
                "ledger": [*_without_flakiness(base), entry],
            }
        )

    def _seeds_to_sweep(self, trial: Trial, rate: Rate) -> int | None:
        """None where no number of seeds is known to be enough."""
        if not trial.hash_seed and not trial.words.keys() & {"random", "urandom", "shuffle"}:
            return 0
        if not rate.failures or "shuffle" in trial.words:
            return None
        return max(math.ceil(_SWEEP_FAILURES / rate.interval[0]), _LEAST_SWEEP)

    def _polluted(self, base: Reproduction, trial: Trial | None) -> Reproduction:
        """With no trial, nothing less than the whole suite makes it fail."""
        experiments, polluters = self._experiments, list(trial.before if trial else ())
        tests = selection([experiments.target], polluters) if trial else None
        setting = f"with {some(polluters)}" if trial else "in the whole suite"
        # The runner's own order makes the simpler command.
        ways = [None, *([trial.text] if trial and trial.words else [])]
        for told in ways[1:] if trial and "shuffle" in trial.words else ways:
            way = replace(trial, words=trial.words if told else {}) if trial else Trial()
            executor = experiments.repeater.under(way)
            runs = list(islice(executor.runs(executor.head, tests), self._repeats))
            outcomes = experiments.outcomes([(way, suite) for suite in runs], is_natural=True)
            if set(outcomes) == {TestOutcome.FAILED}:
                break
        victim, seen = experiments.target, tally(runs, experiments.target, setting)
        reason = f"it failed {seen.failed} of {seen.runs} times {setting}"
        found = base.model_copy(
            update={"targets": [victim], "tallies": [*base.tallies, seen], "differences": []}
        )
        if seen.passed:
            reason += f", and passed {seen.passed}"
            return found.model_copy(update={"outcome": "flaky", "reason": reason})
        update: dict[str, object] = {
            "outcome": "order_dependent",
            "reason": f"{reason}, and never so in {self._alone.runs} runs without the rest",
            "polluters": polluters,
            "command": executor.command_for([*polluters, victim.test]),
        }
        if trial:
            finding = leftovers.with_the_state(
                experiments, trial, some(list(map(quoted, polluters)))
            )
            forced = Rate(failures=seen.failed, runs=seen.runs)
            flake = self._flake(replace(finding, trial=way), forced)
            sweep = Sweep(victim.test, polluters=polluters)
            update["flake"] = flake.model_copy(update={"can_be_bisected": True})
            update["variables"] = {**way.variables(victim.test), **sweep.variables}
        return found.model_copy(update=update)

    def _unexplained(self, base: Reproduction) -> Reproduction:
        experiments = self._experiments
        flake = Flake(**experiments.rate.model_dump(), in_ci=experiments.in_ci.rate)
        tried = Hypothesis(
            hypothesis="Seeds, the clock, an order, a delay or what was left behind make it fail",
            observation="It passes at times",
            check=f"Make {count(experiments.trials, 'trial')}, of those that it was seen to use",
            result="none made it fail every time"
            + ", within the budget" * (experiments.left_s < 0),
            status="open",
        )
        ledger = [tried] * self._can_provoke
        others = ""
        if experiments.unlike and not flake.failures:
            here = some(sorted(map(quoted, experiments.unlike)))
            others = f"; it did fail at that statement, but with other values: {here}"
            entry = Hypothesis(
                hypothesis="What makes it fail here made it fail in the evidence",
                observation=f"The evidence has {quoted(experiments.in_ci.summary)}",
                check="Compare the values in the failures at that statement",
                result=f"here it has {here}",
                status="open",
            )
            ledger.append(entry)
        if base.outcome != "flaky" and not flake.failures and not experiments.in_ci.has_flaked:
            more = others or f"; {_rate(flake)}" * (flake.runs > self._alone.runs)
            update = {"reason": base.reason + more, "ledger": [*base.ledger, *ledger]}
            return base.model_copy(update=update)
        is_as_it_was = base.outcome == "flaky" and not flake.failures
        return base.model_copy(
            update={
                "outcome": "flaky",
                "reason": (base.reason if is_as_it_was else _rate(flake)) + others,
                "flake": flake,
                "targets": [experiments.target, *base.targets[1:] * (base.outcome == "flaky")],
                "ledger": [*_without_flakiness(base), *ledger],
            }
        )

    def _flake(self, finding: Finding, forced: Rate) -> Flake:
        experiments, trial = self._experiments, finding.trial
        rate = self._sample.by_process(self._alone) if trial.hash_seed else experiments.rate
        path, _, number = (finding.line or "").rpartition(":")
        tree, summary = self._executor.clone.tree(self._executor.head.tree), finding.summary
        place: dict[str, Any] = {}
        if path in tree and int(number) <= len(lines := tree.lines(path)):
            symbol = outline(path, tree.read(path)).at(int(number))
            place = {"path": path, "line": int(number), "source": lines[int(number) - 1].strip()}
            place["symbol"] = symbol.name if symbol else MODULE
            summary = summary.replace("{line}", quoted(finding.line))
        tests = [*trial.before, experiments.target.test]
        return Flake(
            **rate.model_dump(),
            **place,
            cause=finding.cause,
            summary=self._ctx.store.redactor.text(re.sub(r",? at \{line\}", "", summary)),
            state=[self._ctx.store.redactor.text(name) for name in finding.state],
            command=experiments.repeater.under(trial).command_for(tests),
            forced=forced,
            in_ci=experiments.in_ci.rate,
        )


_KINDS = {
    "random": "a random value",
    "clock": "the clock",
    "race": "a race",
    "wait": "a sleep in place of a wait",
    "unordered": "an order that nothing promises",
    "resource": "something that it shares with other runs",
}


def _rate(flake: Flake) -> str:
    in_ci = flake.in_ci
    if in_ci and 0 < in_ci.failures < in_ci.runs:
        return f"it failed {in_ci.failures} of {in_ci.runs} runs in CI, and here {flake}"
    return f"it failed {flake}"


def _without_flakiness(base: Reproduction) -> Sequence[Hypothesis]:
    """Reruns that all passed have left it open whether the test is flaky. Now that is known."""
    return base.ledger if base.outcome == "flaky" else base.ledger[1:]
