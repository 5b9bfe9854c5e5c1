"""What the pages show beside cases: problems, flaky tests, incidents, trends and histories."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from typing import Any

from faultlens.core.text import count
from faultlens.service.threads import Listed, Standing, cases_of_failure
from faultlens.store.rows.runs import OWN_JOB
from faultlens.store.warehouse import Warehouse

Rows = list[dict[str, Any]]
_DAYS = 28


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
class History:
    """Of a test or of an incident. The newest come first."""

    rows: Rows
    trend: Trend
    cases: list[Listed]


@dataclass(frozen=True)
class Dashboard:
    warehouse: Warehouse
    # None for all.
    repos: list[str] | None = None
    # Whether to add the errors of no known repository, which may well be of these.
    unplaced: bool = False

    def is_empty(self) -> bool:
        return not self.warehouse.rows("any_run", repos=self.repos)

    def problems(self) -> Rows:
        return self._rows("overview_problems", since=_days()[0])

    def flaky_tests(self) -> Rows:
        return self.warehouse.rows("overview_flaky", repos=self.repos)

    def incidents(self, only: str | None = None) -> Rows:
        return self._rows("overview_incidents", incident=only)

    def trends(self) -> list[Trend]:
        rows = self._rows("overview_days", since=_days()[0], own_job=OWN_JOB)
        failed, passed, opened, errors = (
            {row["day"]: row[name] for row in rows}
            for name in ("failed_runs", "passed_runs", "cases", "errors")
        )
        return [
            _share(failed, passed, "CI run"),
            _tally(opened, "case", "opened", ""),
            _tally(errors, "error", "in production", "bad"),
        ]

    def _rows(self, query: str, **parameters: object) -> Rows:
        return self.warehouse.rows(query, repos=self.repos, unplaced=self.unplaced, **parameters)


def history_of_test(warehouse: Warehouse, repo: str, name: str) -> History:
    rows = warehouse.rows("results_of_test", repo=repo, name=name)
    failed, passed = (
        Counter(row["ts"].date() for row in rows if row["outcome"] in outcomes)
        for outcomes in (("failed", "errored", "flaky"), ("passed",))
    )
    names = {name, *(row["reported_name"] for row in rows)}
    cases = cases_of_failure(warehouse, repo, tests=sorted(names))
    return History(rows, _share(failed, passed, "run"), cases)


def history_of_incident(warehouse: Warehouse, incident: dict[str, Any]) -> History:
    """Of a row of `Dashboard.incidents`."""
    rows, by_day = (
        warehouse.rows("incident_history", incident=incident["incident"]),
        Counter[date](),
    )
    for row in rows:
        # A metric or an alert says that it happened, and not how often.
        by_day[row["day"]] += row["occurrences"] or 1
    cases = cases_of_failure(
        warehouse, incident["repo"], signature=incident["signature"], ids=incident["case_ids"]
    )
    return History(rows, _tally(by_day, "report", f"in {_DAYS} days", "bad"), cases)


def incidents_of(warehouse: Warehouse, case: Standing) -> list[str]:
    """The ids of those that it is a case of."""
    rows = [] if case.tests else Dashboard(warehouse, [case.repo]).incidents()
    return [
        row["incident"]
        for row in rows
        if case.case_id in row["case_ids"]
        or (case.signature and row["signature"] == case.signature)
    ]


def _days() -> list[date]:
    today = datetime.now(UTC).date()
    return [today - timedelta(back) for back in reversed(range(_DAYS))]


def _share(failed: Mapping[date, int], passed: Mapping[date, int], noun: str) -> Trend:
    bars = [Bar(day, failed.get(day, 0), passed.get(day, 0)) for day in _days()]
    return Trend(f"of {count(sum(b.value + b.rest for b in bars), noun)} failed", "bad", bars)


def _tally(by_day: Mapping[date, int], noun: str, words: str, tone: str) -> Trend:
    bars = [Bar(day, by_day.get(day, 0)) for day in _days()]
    counted = count(sum(bar.value for bar in bars), noun).partition(" ")[2]
    return Trend(f"{counted} {words}", tone, bars)
