"""What the front page shows: problems, open cases, flaky tests, incidents and trends."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from typing import Any, Generic, TypeVar

from faultlens.cases.models import Failure, Verdict
from faultlens.cases.report.summary import TITLES
from faultlens.core.text import count
from faultlens.store.rows.runs import OWN_JOB
from faultlens.store.warehouse import Warehouse

_Row = TypeVar("_Row")
_SHOWN = 100
# Tests and incidents are linked to the newest cases only, since each of those must be parsed.
_LINKED = 500
_DAYS = 28
_UNDER_WAY = {"opened": "Ranking suspects…", "localized": "Ranked, being rerun…"}
_UNITS = (("day", 86_400), ("hour", 3600), ("minute", 60))


@dataclass
class Listed:
    """A case."""

    id: str
    repo: str
    commit: str
    verdict: Verdict
    stage: str
    top_suspect: str | None
    culprit: str | None
    opened: datetime
    # Why it is no longer open.
    outcome: str | None
    tests: list[str] = field(default_factory=list)
    headline: str = "The failure could not be examined"
    signature: str | None = None

    @property
    def title(self) -> str:
        return _UNDER_WAY.get(self.stage) or TITLES[self.verdict][0].partition(",")[0]

    @property
    def tone(self) -> str:
        return "soft" if self.stage in _UNDER_WAY else TITLES[self.verdict][1]


@dataclass(frozen=True)
class Listing(Generic[_Row]):
    rows: Sequence[_Row]
    total: int


@dataclass(frozen=True)
class Bar:
    day: date
    value: int
    # Stacked on it, for scale.
    rest: int = 0


@dataclass(frozen=True)
class Trend:
    title: str
    tone: str
    bars: list[Bar]

    @property
    def total(self) -> int:
        return sum(bar.value for bar in self.bars)

    @property
    def most(self) -> int:
        return max(bar.value + bar.rest for bar in self.bars)


@dataclass(frozen=True)
class Overview:
    now: datetime
    cases: Listing[Listed]
    # Rows of their queries, each with its `case` if it has one.
    flaky: Listing[dict[str, Any]]
    incidents: Listing[dict[str, Any]]
    problems: Listing[dict[str, Any]]
    trends: list[Trend]

    @property
    def case_ids(self) -> set[str]:
        linked = (
            row["case"] for row in (*self.flaky.rows, *self.incidents.rows, *self.problems.rows)
        )
        return {case.id for case in (*self.cases.rows, *linked) if case}

    def ago(self, moment: datetime) -> str:
        seconds = (self.now - moment).total_seconds()
        if seconds < -_UNITS[-1][1]:
            return moment.strftime("%Y-%m-%d %H:%M")
        spans = (count(int(seconds // size), unit) for unit, size in _UNITS if seconds >= size)
        return next((f"{span} ago" for span in spans), "just now")


def overview(
    warehouse: Warehouse,
    repos: list[str] | None,
    day: date | None = None,
    *,
    unplaced: bool = False,
) -> Overview:
    """Of these repositories, or of all. With `day`, its cases stand in place of the open ones.

    `unplaced` adds the errors of no known repository, which may well be of these.
    """
    now = datetime.now(UTC).replace(tzinfo=None)
    cases = [Listed(**row) for row in warehouse.rows("overview_cases", repos=repos)]
    wanted = [c for c in cases if (c.opened.date() == day if day else not c.outcome)]
    _describe(warehouse, [*cases[:_LINKED], *wanted[:_SHOWN]])

    by_id = {case.id: case for case in cases}
    # The newest case wins, but for a test, one that found it flaky.
    by_error = {(c.repo, c.signature): c for c in reversed(cases) if c.signature}
    ordered = [*reversed(cases), *(c for c in reversed(cases) if c.verdict == "flaky")]
    by_test = {(case.repo, test): case for case in ordered for test in case.tests}
    rerun = [list(key) for key, case in by_test.items() if case.verdict == "flaky"]
    flaky = warehouse.rows("overview_flaky", repos=repos, rerun=rerun)
    for row in flaky:
        row["case"] = by_test.get((row["repo"], row["test_name"]))
    incidents = warehouse.rows("overview_incidents", repos=repos, unplaced=unplaced)
    for row in incidents:
        row["case"] = by_error.get((row["repo"], row["signature"])) or by_id.get(row["case_id"])
    since = now - timedelta(_DAYS)
    problems = warehouse.rows("overview_problems", repos=repos, unplaced=unplaced, since=since)
    for row in problems:
        row["case"] = by_id.get(row["case_id"])
    trends = _trends(warehouse, repos, unplaced, cases, now.date())
    return Overview(
        now, _listing(wanted), _listing(flaky), _listing(incidents), _listing(problems), trends
    )


def _listing(rows: list[_Row]) -> Listing[_Row]:
    return Listing(rows[:_SHOWN], len(rows))


def _describe(warehouse: Warehouse, cases: list[Listed]) -> None:
    by_id = {case.id: case for case in cases}
    for row in warehouse.rows("overview_failures", ids=list(by_id)):
        case = by_id[row["case_id"]]
        case.tests = list(filter(None, row["tests"]))
        if row["issue"]:
            case.headline = row["issue"].partition("\n")[0].lstrip("# ")
        elif row["failure"]:
            failure = Failure.model_validate_json(row["failure"])
            case.headline, case.signature = failure.headline, failure.signature.id


def _trends(
    warehouse: Warehouse, repos: list[str] | None, unplaced: bool, cases: list[Listed], today: date
) -> list[Trend]:
    days = [today - timedelta(back) for back in reversed(range(_DAYS))]
    rows = warehouse.rows(
        "overview_days", repos=repos, unplaced=unplaced, since=days[0], own_job=OWN_JOB
    )
    failed, passed, errors = (
        Counter({row["day"]: row[name] for row in rows})
        for name in ("failed_runs", "passed_runs", "errors")
    )
    opened = Counter(case.opened.date() for case in cases)
    runs = count(sum(failed[day] + passed[day] for day in days), "CI run")
    return [
        Trend(f"of {runs} failed", "bad", [Bar(day, failed[day], passed[day]) for day in days]),
        Trend(f"{_noun(opened, days, 'case')} opened", "", [Bar(day, opened[day]) for day in days]),
        Trend(
            f"{_noun(errors, days, 'error')} in production",
            "bad",
            [Bar(day, errors[day]) for day in days],
        ),
    ]


def _noun(by_day: Counter[date], days: list[date], noun: str) -> str:
    return count(sum(by_day[day] for day in days), noun).partition(" ")[2]
