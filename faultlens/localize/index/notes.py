"""What the store knows of a commit's past: review comments and earlier cases.

They arrive apart from commits, and are few, so they are read when asked for.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from faultlens.cases.models import Failure
from faultlens.core.git.repository import Repository
from faultlens.localize.index.building import Index
from faultlens.localize.index.cleaning import without_placeholders
from faultlens.localize.index.entries import IndexEntry, Passage, link
from faultlens.localize.index.terms import terms
from faultlens.store.warehouse import Warehouse

_NEWEST = 5000
_SUMMARY_LENGTH = 120
_FRAMES = 3


@dataclass(frozen=True)
class PastCase:
    """The little of a case that it is compared by."""

    id: str
    tests: list[str]
    failure: Failure | None
    issue: str | None
    # Those of its first suspect.
    path: str | None
    symbol: str | None
    # What its culprit and its verified patch say of themselves.
    mending: str

    @cached_property
    def signature(self) -> str | None:
        return self.failure.signature.id if self.failure else None

    @property
    def headline(self) -> str:
        return _first_line(self.issue or (self.failure.headline if self.failure else ""))


def symptoms(tests: list[str], failure: Failure | None, issue: str | None) -> str:
    frames = [f for e in failure.stack.exceptions for f in e.frames if f.in_repo] if failure else []
    texts = [issue, failure.headline if failure else None, *tests[:_FRAMES]]
    return "\n".join(filter(None, [*texts, *(frame.function for frame in frames[:_FRAMES])]))


def past_cases(
    warehouse: Warehouse, repository: Repository, commit: str, depth: int, but_run: str = ""
) -> list[PastCase]:
    """The cases at the commit and its ancestors. Uncommitted work counts for the commit below it.

    A case of a branch that was squashed is at no ancestor, but its merged fix is.
    """
    rows = warehouse.rows("past_cases", repo=repository.name, newest=_NEWEST, but_run=but_run)
    if not rows:
        return []
    asked = "".join(f"{row['commit_sha']}{'^' * row['uncommitted']}\n" for row in rows)
    bases = repository.git.text("cat-file", "--batch-check=%(objectname)", stdin=asked.encode())
    ancestors = set(repository.ancestors(commit, depth))
    return [
        PastCase(
            row["case_id"],
            list(filter(None, json.loads(row["tests"]))),
            row["failure"] and Failure.model_validate_json(row["failure"]),
            row["issue"],
            row["path"],
            row["symbol"],
            row["mending"],
        )
        for row, base in zip(rows, bases.split("\n"), strict=True)
        if base in ancestors or row["landed_in"] in ancestors
    ]


def note_passages(warehouse: Warehouse, index: Index, depth: int) -> Iterator[Passage]:
    for case in past_cases(warehouse, index.repository, index.commit, depth):
        text = f"{symptoms(case.tests, case.failure, case.issue)}\n{case.mending}"
        entry = IndexEntry("case", case.path, case.symbol, case.id, summary=case.headline)
        yield Passage(entry, _terms(case.headline), _terms(text))
    yield from _reviews(warehouse, index, depth)


def _reviews(warehouse: Warehouse, index: Index, depth: int) -> Iterator[Passage]:
    """Those on an ancestor, or on a pull request that an ancestor merged, squashed or not."""
    rows = warehouse.rows("review_comments", repo=index.repository.name, newest=_NEWEST)
    ancestors = set(index.repository.ancestors(index.commit, depth)) if rows else set()
    for row in rows:
        merged = link("pull_request", row["pull_request"]) if row["pull_request"] else ""
        is_past = ancestors & {row["commit_sha"], *row["heads"]} or index.history.count(merged)
        if is_past and row["body"]:
            line, summary = row["line"], _first_line(row["body"])
            entry = IndexEntry(
                "review", row["path"], None, row["comment_id"], line, line, None, merged, summary
            )
            yield Passage(entry, _terms(row["path"] or ""), _terms(row["body"]))


def _terms(text: str) -> str:
    return terms(without_placeholders(text))


def _first_line(text: str) -> str:
    return text.strip().partition("\n")[0].strip()[:_SUMMARY_LENGTH]
