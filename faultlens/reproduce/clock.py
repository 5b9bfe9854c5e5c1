"""Does the failure depend on the date? The same code is run with its clock moved."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo
from functools import cached_property
from pathlib import Path
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from faultlens.cases.base import Hypothesis, HypothesisStatus
from faultlens.cases.bisection import Bisection
from faultlens.cases.context import Context
from faultlens.cases.dates import CONDITION, Dates
from faultlens.cases.models import UNCOMMITTED, Case
from faultlens.cases.repair import CallSite
from faultlens.cases.reproduction import Reproduction, Target
from faultlens.core.errors import CannotRunError
from faultlens.core.text import every_time, short, some
from faultlens.execution.clock import CLOCK, GO, LIBC, setting
from faultlens.execution.clone import Version
from faultlens.execution.executor import TestExecutor
from faultlens.execution.results import RunResult
from faultlens.execution.variables import Variables
from faultlens.reproduce import clock_reads
from faultlens.reproduce.conditions import Conditions, only
from faultlens.reproduce.failing_days import DaySearch, FailingDays
from faultlens.reproduce.prober import files_of_tests
from faultlens.reproduce.ruling_out import check_of
from faultlens.reproduce.targets import as_seen_here
from faultlens.reproduce.test_outcomes import TestOutcome, outcome_of, selection, steady

# A time that is nearer than this to the failure's is not worth a run.
_RECENT = timedelta(hours=1)
# Days before a failure that miss its weekend, and its end of a month.
_NEARBY = (1, 4)
_SHOWN = 3
_FAILING = (TestOutcome.FAILED, TestOutcome.FAILED_OTHERWISE)


class Clock:
    """Runs a case's tests at other times."""

    def __init__(self, ctx: Context, case: Case) -> None:
        self._ctx, self._case = ctx, case
        self._executor, self._check = ctx.executor_for(case), check_of(ctx, case)
        self._targets, self._times = case.targets, ctx.settings.repeats.confirm
        self._zone = _zone(self._executor.pinned.get("TZ"))
        pinned = self._executor.pinned.get(CLOCK)
        self._now = datetime.now(self._zone).replace(microsecond=0)
        # A time at which it fails.
        self._failing = (
            datetime.fromisoformat(pinned).astimezone(self._zone) if pinned else self._now
        )
        self._tried: set[datetime] = set()

    def doubt(self, good: str | None, bad: Version) -> str | None:
        """Why a commit that fails today may have been green when it was made.

        `good` is its parent, or None where no commit was seen to pass.
        """
        if self._case.replay or not clock_reads.may_depend_on_the_date(self._code):
            return None
        made = self._time_of(bad.commit)
        if abs(self._failing - made) < _RECENT:
            return None
        then = self._outcome(made, bad)
        if then == TestOutcome.PASSED and self._outcome(self._failing, bad) == TestOutcome.FAILED:
            which = "it" if good else short(bad.commit)
            return f"{which} passes with the clock at {_spell(made)}, when it was made"
        if then == TestOutcome.FAILED and self._has_moved and not self._has_a_service:
            return None
        return self._from_the_text(good, bad)

    def provoke(self, conditions: Conditions, reported: datetime) -> Variables | None:
        """The evidence's time, if a test that passes today always fails then as reported."""
        when = self._local(reported)
        if abs(self._now - when) < _RECENT or not self._can_tell:
            return None
        suite, redactor = next(self._runs(when)), self._ctx.store.redactor
        self._targets = [as_seen_here(conditions.target, suite, self._executor, redactor)]
        if not self._always(when, TestOutcome.FAILED) or not self._passes(self._now):
            return None
        # To a clock that was set back, on whatever day, every file seems to lie in the future.
        earlier = (when - timedelta(days=days) for days in _NEARBY)
        if clock_reads.reads_file_times(self._code) and not any(map(self._passes, earlier)):
            return None
        conditions.target = self._targets[0]
        conditions.needed[CONDITION] = f"at {_spell(when)}, the time of the evidence"
        return setting(when)

    def explain(self) -> tuple[Reproduction, Bisection]:
        """The results of a bisected case, with the dates on which it fails if those decide."""
        found, bisection = self._case.reproduction, self._case.bisection
        assert found and bisection
        is_blamed = bisection.good or bisection.dependency
        if (is_blamed and self._failing == self._now) or not self._can_tell:
            return found, bisection
        if not (passing := next(filter(self._passes, self._green_times(bisection)), None)):
            result = "it does not pass" if self._has_moved else "the clock could not be moved here"
        elif self._outcome(self._failing) != TestOutcome.FAILED:
            result = "it passes, but moving the clock at all changes how it comes out"
        elif obstacle := self._obstacle(
            days := DaySearch(self._fails, passing, self._failing).run()
        ):
            result = f"it passes at {_spell(passing)}, but {obstacle}"
        else:
            return self._with_conditions(found, days), self._with_dates(bisection, days, passing)
        ledger = [self._entry(result, "open")] if self._tried else []
        return found, bisection.model_copy(update={"ledger": [*ledger, *bisection.ledger]})

    def _obstacle(self, days: FailingDays) -> str | None:
        is_at_the_real_time = abs(days.fails_at - self._now) < timedelta(days=1)
        if days.is_lasting and is_at_the_real_time and clock_reads.reads_file_times(self._code):
            return "the code reads the times of files, which did not move"
        failure = self._outcome(days.fails_at)
        if (
            failure not in _FAILING
            or not self._always(days.passes_at, TestOutcome.PASSED)
            or not self._always(days.fails_at, failure)
        ):
            return "it does not come out the same each time"
        return None

    def _with_conditions(self, found: Reproduction, days: FailingDays) -> Reproduction:
        reason = found.reason.removesuffix(only(found.conditions))
        found = self._without_a_mere_zone(found)
        needed = found.conditions | {CONDITION: days.words}
        found = found.model_copy(update={"conditions": needed, "reason": reason + only(needed)})
        # A patch is tried on a failing day. If all days to come are such, it must hold on its own.
        if days.is_lasting or CLOCK in found.variables:
            return found
        failing = setting(self._failing)
        control = found.variables | setting(days.passes_at)
        update = {
            "variables": found.variables | failing,
            "control": control if found.control is None else found.control | failing,
            "command": self._at(self._failing).command_for([t.test for t in self._targets]),
        }
        return found.model_copy(update=update)

    def _without_a_mere_zone(self, found: Reproduction) -> Reproduction:
        """The test may have passed in another time zone only because it was another day there."""
        if not found.control or not (zone := found.control.get("TZ")):
            return found
        there = setting(self._failing.replace(tzinfo=_zone(zone)))
        runs = self._executor.with_env({"TZ": zone, **there}).runs
        suite = next(runs(self._executor.head, selection(self._targets)))
        if outcome_of(suite, self._targets[0]) != TestOutcome.FAILED:
            return found
        update = {
            "conditions": {name: it for name, it in found.conditions.items() if name != "TZ"},
            "control": None,
            "ledger": [e for e in found.ledger if not e.hypothesis.endswith("the time zone")],
        }
        return found.model_copy(update=update)

    def _with_dates(self, bisection: Bisection, days: FailingDays, green: datetime) -> Bisection:
        tests = [target.test for target in self._always(days.passes_at, TestOutcome.PASSED)]
        dates = Dates(
            passes_at=days.passes_at.isoformat(),
            fails_at=days.fails_at.isoformat(),
            green_at=green.isoformat(),
            reads=self._reads(),
            command=self._at(days.passes_at).command_for(tests),
        )
        times = every_time(self._times)
        seen = (
            f"the same code passes {times} with the clock at {_spell(days.passes_at)}, "
            f"and fails {times} at {_spell(days.fails_at)}"
        )
        entry = self._entry(seen, "supported")
        if bisection.good:
            return bisection.model_copy(
                update={"dates": dates, "ledger": [entry, *bisection.ledger]}
            )
        # What the search for a commit left open is answered.
        update = {"dates": dates, "ledger": [entry], "reason": seen, "tests": tests, "withheld": []}
        return bisection.model_copy(update=update)

    def _entry(self, result: str, status: HypothesisStatus) -> Hypothesis:
        days = sorted({str(when.date()) for when in self._tried})
        return Hypothesis(
            hypothesis="It depends on the date",
            observation="The code deals with time",
            check=f"Rerun it with the clock set to {some(days)}"
            if len(days) <= _SHOWN
            else f"Rerun it with the clock set to {len(days)} days from {days[0]} to {days[-1]}",
            result=result,
            status=status,
        )

    def _green_times(self, bisection: Bisection) -> Iterator[datetime]:
        """The times at which it is likeliest to pass."""
        case = self._case
        rows = self._ctx.store.warehouse.rows(
            "last_pass", run_id=case.run_id, test=self._targets[0].reported_as
        )
        failing = [step.commit for step in bisection.steps if step.result == "bad"]
        made = sorted(self._time_of(commit) for commit in failing if commit != UNCOMMITTED)
        times = [
            self._now,
            *(self._local(row["ts"]) for row in rows),
            self._time_of(case.subject.commit),
            *(self._time_of(lead.commit) for lead in bisection.leads if lead.commit != UNCOMMITTED),
            *made[:1],
        ]
        if clock_reads.reads_the_date(self._code):
            times += (self._failing - timedelta(days=days) for days in _NEARBY)
        for when in times:
            if all(abs(when - other) >= _RECENT for other in (self._failing, *self._tried)):
                yield when

    def _reads(self) -> list[CallSite]:
        executor, ranking, ran = self._executor, self._case.ranking, dict[str, list[int]]()
        with suppress(CannotRunError):
            traced = executor.run(executor.head, selection(self._targets), trace=True).results
            ran = next((result.lines for result in traced.values() if result.lines), {})
        tree, suspects = (
            executor.clone.tree(executor.head.tree),
            ranking.suspects if ranking else [],
        )
        return clock_reads.reading_lines(tree, self._check.loaded, ran, suspects)[:_SHOWN]

    def _from_the_text(self, good: str | None, bad: Version) -> str | None:
        git = self._executor.clone.git
        return clock_reads.date_doubt(git, good, bad.commit, self._check.sources, self._tests)

    @cached_property
    def _tests(self) -> list[str]:
        tree = self._executor.clone.tree(self._executor.head.tree)
        return list(map(tree.text, files_of_tests(self._case)))

    @property
    def _code(self) -> list[str]:
        return [*self._check.sources, *self._tests]

    @property
    def _can_tell(self) -> bool:
        if self._case.replay or self._has_a_service:
            return False
        return clock_reads.may_depend_on_the_date(self._code)

    @property
    def _has_a_service(self) -> bool:
        """Its clock does not move, and a test can pass or fail for the difference alone."""
        return any(grant.kind == "address" for grant in self._executor.workspace.project.allowed)

    @property
    def _has_moved(self) -> bool:
        """Whether runs here were seen to get the moved time, by every way of asking for it."""
        is_go = any(path.endswith("_test.go") for path in self._check.loaded)
        runtime = self._executor.run(self._executor.head, selection(self._targets)).runtime or ""
        is_go = runtime.startswith("Go") or (is_go and runtime == "the shell")
        return (GO if is_go else LIBC) in self._executor.workspace.clock_readers

    def _local(self, stored: datetime) -> datetime:
        return stored.replace(tzinfo=stored.tzinfo or UTC, microsecond=0).astimezone(self._zone)

    def _time_of(self, commit: str) -> datetime:
        return datetime.fromtimestamp(
            self._executor.clone.git.describe(commit).commit_time, self._zone
        )

    def _always(self, when: datetime, wanted: TestOutcome) -> list[Target]:
        """The targets that always come out so, if the first one does."""
        targets = steady(self._runs(when), self._targets, wanted, self._times)
        return targets if self._targets[0] in targets else []

    def _passes(self, when: datetime) -> bool:
        return self._outcome(when) == TestOutcome.PASSED

    def _fails(self, when: datetime) -> bool | None:
        """In whatever words, since an error's message may well name the day. None if not run."""
        outcome = self._outcome(when)
        return None if outcome == TestOutcome.NOT_RUN else outcome in _FAILING

    def _outcome(self, when: datetime, version: Version | None = None) -> TestOutcome:
        return outcome_of(next(self._runs(when, version)), self._targets[0])

    def _runs(self, when: datetime, version: Version | None = None) -> Iterator[RunResult]:
        """A time that the tests cannot run at says nothing, and ends nothing."""
        self._tried.add(when)
        self._ctx.progress.doing(f"Trying other dates: {_spell(when)}")
        try:
            yield from self._at(when).runs(version or self._executor.head, selection(self._targets))
        except CannotRunError as error:
            yield RunResult({}, str(error))

    def _at(self, when: datetime) -> TestExecutor:
        return self._executor.with_env(setting(when))


def _zone(name: str | None) -> tzinfo:
    """The tests' time zone, in which their days begin and end."""
    with suppress(OSError, ValueError, ZoneInfoNotFoundError):
        if name:
            return ZoneInfo(name.removeprefix(":"))
        with Path("/etc/localtime").open("rb") as file:
            return ZoneInfo.from_file(file)
    return UTC


def _spell(when: datetime) -> str:
    return f"{when:%Y-%m-%d %H:%M %Z}"
