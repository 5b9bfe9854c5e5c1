"""Threads of work: the cases of one branch that have the same failure, and the search for them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, fields
from datetime import date, datetime
from typing import Any, Literal, Self

from faultlens.cases.models import Verdict
from faultlens.cases.report.summary import TITLES
from faultlens.store.warehouse import Warehouse

State = Literal["open", "green", "merged", "passed_on_rerun", "dismissed"]
Shown = Literal["open", "closed", "all"]

_UNDER_WAY = {"opened": "Ranking suspects…", "localized": "Being rerun…"}
_ENDINGS: dict[State, str] = {
    "green": "Green again",
    "merged": "Patch merged",
    "passed_on_rerun": "Passed on a rerun",
    "dismissed": "Dismissed",
}
# With a second colon it is the start of a test's id, such as `test::total`.
_TERM = re.compile(r'(?:(test|error|branch|author|commit|pr|case):(?!:))?(?:"([^"]+)"|(\S+))')
_PULL_REQUEST = re.compile(r"(?:[#!]|https?://\S+/(?:pull|merge_requests)/)(\d+)(?:[/?#]\S*)?")
_COMMIT = re.compile(r"https?://\S+/commits?/([0-9a-f]+)")


@dataclass(frozen=True)
class Listed:
    """A case, as a list shows it."""

    case_id: str
    repo: str
    commit_sha: str
    branch: str | None
    pull_request: int | None
    author: str | None
    verdict: Verdict
    stage: str
    state: State
    tests: list[str]
    headline: str
    top_suspect: str | None
    culprit: str | None
    opened_at: datetime
    # Of its thread.
    commits: int
    first_commit: str

    @classmethod
    def of(cls, row: dict[str, Any]) -> Self:
        return cls(**{field.name: row[field.name] for field in fields(cls)})

    @property
    def title(self) -> str:
        return _UNDER_WAY.get(self.stage) or TITLES[self.verdict][0].partition(",")[0]

    @property
    def tone(self) -> str:
        return "soft" if self.stage in _UNDER_WAY or self.ending else TITLES[self.verdict][1]

    @property
    def ending(self) -> str | None:
        return _ENDINGS.get(self.state)


@dataclass(frozen=True)
class Found:
    """A page of threads, each as its newest case that matches, and the counts of all pages."""

    rows: list[Listed]
    open: int
    closed: int

    def count(self, shown: Shown) -> int:
        return self.open * (shown != "closed") + self.closed * (shown != "open")


@dataclass(frozen=True)
class Standing(Listed):
    """A case, with what has happened to it and around it."""

    signature: str | None
    job: str | None
    build: str | None
    ran_at: datetime
    closed_at: datetime | None
    green_commit: str | None
    landed_in: str | None
    # The newest first.
    thread: Sequence[Listed]
    decisions: Sequence[dict[str, Any]]
    # The newest open case of each other branch that has the same failure.
    elsewhere: Sequence[Listed]


def find_threads(
    warehouse: Warehouse,
    repos: list[str] | None,
    text: str,
    shown: Shown,
    day: date | None,
    *,
    most: int,
    skip: int,
) -> Found:
    """Those with a case that has every word of `text`, in any field or in the one that it names."""
    terms = sorted(set(map(_term, _TERM.finditer(text.lower()))))
    rows = warehouse.rows(
        "find_threads",
        repos=repos,
        day=day,
        fields=[field for field, _ in terms],
        texts=[word for _, word in terms],
        state=shown,
        most=most,
        skip=skip,
    )
    listed = [Listed.of(row) for row in rows if row["case_id"]]
    return Found(listed, rows[0]["open"], rows[0]["closed"])


def _term(found: re.Match[str]) -> tuple[str, str]:
    field, word = found[1] or "", found[2] or found[3]
    for name, pattern in (("pr", _PULL_REQUEST), ("commit", _COMMIT)):
        if field in ("", name) and (named := pattern.fullmatch(word)):
            return name, named[1]
    return field, word


def standing_of(warehouse: Warehouse, case_id: str) -> Standing:
    """Of a case that no other has taken over."""
    rows = warehouse.rows("case_thread", case_id=case_id)
    thread = [Listed.of(row) for row in rows if row["is_own_thread"]]
    others = {row["thread"]: row for row in reversed(rows) if not row["is_own_thread"]}
    [own] = (row for row in rows if row["case_id"] == case_id)
    decisions = warehouse.rows("case_decisions", ids=[case.case_id for case in thread])
    around = {
        "thread": thread,
        "decisions": [d for d in decisions if d["action"] != "rerun" or d["case_id"] == case_id],
        "elsewhere": [Listed.of(row) for row in others.values()],
    }
    return Standing.of(own | around)


def cases_of_failure(
    warehouse: Warehouse,
    repo: str | None,
    *,
    tests: Sequence[str] = (),
    signature: str | None = None,
    ids: Sequence[str] = (),
) -> list[Listed]:
    """The cases that have one of the tests or ids, or the signature. The newest first."""
    wanted = {"tests": list(tests), "signature": signature, "ids": list(ids)}
    return list(map(Listed.of, warehouse.rows("cases_of_failure", repo=repo, **wanted)))
