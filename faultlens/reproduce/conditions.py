"""Does the failure depend on a setting? Each is changed alone, with all else left as it is."""

import re
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from faultlens.cases.base import Hypothesis, HypothesisStatus
from faultlens.cases.conditions import ABSENT, PRESENT, YOURS, setting
from faultlens.cases.context import Context
from faultlens.cases.dates import CONDITION
from faultlens.cases.reproduction import Target
from faultlens.core.ddmin import minimize
from faultlens.core.errors import CannotRunError
from faultlens.core.text import every_time, some
from faultlens.execution.executor import TestExecutor
from faultlens.execution.results import RunResult, Scope
from faultlens.execution.variables import LOCALE, PINNED, Variables
from faultlens.reproduce.targets import as_seen_here
from faultlens.reproduce.test_outcomes import TestOutcome, describe, outcome_of, selection, steady

# One on each side of UTC, as a date can roll over either way.
_ZONES = ("UTC", "America/Los_Angeles", "Asia/Tokyo")
_NO_LOCALE: Variables = dict.fromkeys(LOCALE)
_UTF8: Variables = {**_NO_LOCALE, "LC_ALL": "C.UTF-8"}
# Left to itself, Python turns the C locale into UTF-8.
_ASCII: Variables = {**_NO_LOCALE, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
_ONE_BY_ONE, _LONGEST_VALUE = 8, 80


@dataclass(frozen=True)
class _Factor:
    name: str
    # Its value in the runs so far.
    now: dict[str, str]
    alternatives: list[Variables]


@dataclass
class Conditions:
    """Tries settings on one test, and keeps what it finds."""

    ctx: Context
    executor: TestExecutor
    target: Target
    # The variables that the evidence states, which need not be guessed at.
    stated: Mapping[str, str]
    needed: dict[str, str] = field(default_factory=dict)
    # A change under which it was seen to pass.
    passing: Variables | None = None
    ledger: list[Hypothesis] = field(default_factory=list)

    def explain(self) -> None:
        """Finds the setting that, changed, makes a test that always fails always pass."""
        for factor in (*self._factors(), *self._variables(), *self._of_the_shell()):
            change = next(
                (c for c in factor.alternatives if self._always(c, TestOutcome.PASSED)), None
            )
            if change is None:
                suite = next(self._runs(factor.alternatives[0]))
                same = outcome_of(suite, self.target) == TestOutcome.FAILED
                result = "it fails all the same" if same else describe(suite, self.target)
                status: HypothesisStatus = "rejected" if same else "open"
                self._record(factor, factor.alternatives[:1], result, status)
            else:
                self.needed |= factor.now
                self.passing = change
                self._record(factor, [change], f"it passed {self._times}", "supported")

    def provoke(self) -> Variables | None:
        """Finds a setting that the evidence omits, under which it always fails as reported."""
        for factor in self._factors():
            if self.stated.keys() & factor.alternatives[0].keys():
                continue
            for change in factor.alternatives:
                suite, redactor = next(self._runs(change)), self.ctx.store.redactor
                self.target = as_seen_here(self.target, suite, self.executor, redactor)
                if self._always(change, TestOutcome.FAILED):
                    self.needed |= {name: value for name, value in change.items() if value}
                    self._record(
                        factor, [change], f"it failed as reported {self._times}", "supported"
                    )
                    return change
            # The run that failed may have had yet another value.
            self._record(factor, factor.alternatives, "it does not fail as reported", "open")
        # The run that failed may have lacked something that the user's shell has.
        for factor in self._of_the_shell(TestOutcome.FAILED):
            if self._always(change := factor.alternatives[0], TestOutcome.FAILED):
                self.needed |= dict.fromkeys(change, ABSENT)
                self._record(factor, [change], f"it failed as reported {self._times}", "supported")
                return change
        return None

    def _factors(self) -> Iterator[_Factor]:
        pinned = self.executor.pinned
        zone = pinned.get("TZ", time.tzname[0])
        is_utc = re.fullmatch(r":?(Etc/)?(UTC|GMT)0?", zone)
        yield _Factor(
            "time zone", {"TZ": zone}, [{"TZ": z} for z in _ZONES[bool(is_utc) :] if z != zone]
        )

        locale = {name: pinned[name] for name in LOCALE if name in pinned}
        others = [c for c in (_UTF8, _ASCII) if {*filter(None, c.values())} != {*locale.values()}]
        yield _Factor("locale", locale or {"LC_ALL": ""}, others)

        if self._is_python and (seed := pinned.get("PYTHONHASHSEED")):
            seeds: list[Variables] = [{"PYTHONHASHSEED": s} for s in "012" if s != seed]
            yield _Factor("hash seed", {"PYTHONHASHSEED": seed}, seeds)

    def _variables(self) -> Iterator[_Factor]:
        """A build can state hundreds, so those that matter are found by halving."""
        stated = {name: value for name, value in self.executor.pinned.items() if name not in PINNED}
        if not stated:
            return

        def passes_without(names: list[str]) -> bool:
            return (
                outcome_of(next(self._runs(dict.fromkeys(names))), self.target)
                == TestOutcome.PASSED
            )

        names = sorted(stated)
        names = minimize(names, passes_without) if passes_without(names) else names
        yield _Factor(
            "set of variables", {name: stated[name] for name in names}, [dict.fromkeys(names)]
        )

    def _of_the_shell(self, wanted: TestOutcome = TestOutcome.PASSED) -> Iterator[_Factor]:
        """The least of what the tests inherit without which this one comes out as `wanted`."""
        inherited = self.executor.inherited

        def outcome_without(names: list[str]) -> TestOutcome:
            return outcome_of(next(self._runs(dict.fromkeys(names))), self.target)

        def suffices(names: list[str]) -> bool:
            return outcome_without(names) == wanted

        names = sorted(inherited)
        if names and outcome_without(names) not in (TestOutcome.PASSED, TestOutcome.FAILED):
            # It cannot do without some of them, which hides what the others do.
            names = next(([name] for name in names[:_ONE_BY_ONE] if suffices([name])), [])
        if names and suffices(names):
            secret = self.executor.withheld.stand_ins.secret_variables
            now = {
                name: grant.value if grant.kind == "variable" and name not in secret else PRESENT
                for name in minimize(names, suffices)
                for grant in [inherited[name]]
            }
            redact = self.ctx.store.redactor.text
            now = {name: redact(value)[:_LONGEST_VALUE] or PRESENT for name, value in now.items()}
            tree = self.executor.clone.tree(self.executor.head.tree)
            now |= {
                name: YOURS for name in now if now[name] == PRESENT and tree.entry_holding(name)
            }
            yield _Factor("setting of your shell", now, [dict.fromkeys(now)])

    @property
    def _tests(self) -> dict[str, Scope]:
        return selection([self.target])

    @property
    def _is_python(self) -> bool:
        return (self.executor.run(self.executor.head, self._tests).runtime or "").startswith(
            "Python"
        )

    @property
    def _times(self) -> str:
        return every_time(self.ctx.settings.repeats.confirm)

    def _always(self, change: Variables, wanted: TestOutcome) -> bool:
        self.ctx.progress.doing(f"Trying other settings: {spell(change)}")
        times = self.ctx.settings.repeats.confirm
        return bool(steady(self._runs(change), [self.target], wanted, times))

    def _runs(self, change: Variables) -> Iterator[RunResult]:
        """A setting that the tests cannot run under says nothing, and ends nothing."""
        try:
            yield from self.executor.with_env(change).runs(self.executor.head, self._tests)
        except CannotRunError as error:
            yield RunResult({}, str(error))

    def _record(
        self, factor: _Factor, tried: list[Variables], result: str, status: HypothesisStatus
    ) -> None:
        self.ledger.append(
            Hypothesis(
                hypothesis=f"It fails only with this {factor.name}"
                if status == "rejected"
                else f"It depends on the {factor.name}",
                observation=f"It ran with {spell(factor.now)}",
                check=f"Rerun with {', then '.join(map(spell, tried))}",
                result=result,
                status=status,
            )
        )


def spell(variables: Variables) -> str:
    given = [setting(name, value) for name, value in variables.items() if value]
    return some(given, 4) if given else f"{some(list(variables), 4)} unset"


def only(needed: Mapping[str, str]) -> str:
    """The end of a sentence that says that it fails, for a failure with these conditions."""
    variables = {name: value for name, value in needed.items() if name != CONDITION}
    parts = [f"with {spell(variables)}" if variables else None, needed.get(CONDITION)]
    return f", but only {' and '.join(filter(None, parts))}" if needed else ""
