"""Which commits may have brought the fault in, before any test is rerun.

As in Fonte (ICSE 2023), suspect code votes for the commits that changed it: more the higher it
ranks, and less for each later change. Here the lines within a function have a say as well.
"""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import polars as pl

from faultlens.cases.ranking import SuspectCommit
from faultlens.core.text import count
from faultlens.ingest.git_history.line_history import LineChange, LineRange, changes_to
from faultlens.localize.ranking.inputs import RankingInputs
from faultlens.localize.ranking.signals.base import SYMBOL, Cases

COMMITS = 20
_VOTERS = 30
# What is left of a vote after each later change to the same function.
_DECAY = 0.9
# Of a function's vote, what a commit gets that changed none of its suspect lines.
_BESIDE = 0.25
_REASONS = 3

# By commit and subject, each vote with its reason.
_Votes = dict[tuple[str, str], list[tuple[float, str]]]


@dataclass(frozen=True)
class _Voter:
    symbol: str
    span: LineRange
    # Its place among the suspects. All of a tie have the last of their places.
    rank: int
    # Each line's score, as a share of the best in the function.
    shares: dict[int, float]

    def vote(self, change: LineChange) -> tuple[float, str]:
        line = max(change.lines, key=self.shares.__getitem__, default=None)
        share = max(self.shares[line], _BESIDE) if line else _BESIDE
        where = (
            f"{self.span.path}:{line}" if line else f"{self.span.path}, beside its suspect lines"
        )
        since = f", and {count(change.depth, 'commit')} did since" if change.depth else ""
        # By the square, the first suspect has six tenths of the say: about how often it is right.
        return (
            share * pow(_DECAY, change.depth) / pow(self.rank, 2),
            f"changed {self.symbol} ({where}){since}",
        )


def suspect_commits(cases: Cases, lines: pl.DataFrame) -> list[list[SuspectCommit]]:
    """For each case the suspect commits, best first, from every candidate line and its `score`."""
    # By now the lines' scores rest on the bisection, and would only echo it.
    earlier = [it.case.ranking if it.case.bisection else None for it in cases]
    horizon, by_horizon = cache(partial(_horizon, cases[0])), defaultdict(list)
    for case, voter in _voters(cases, lines):
        if not earlier[case]:
            by_horizon[cases[case].green or horizon()].append((case, voter))
    votes: list[_Votes] = [defaultdict(list) for _ in cases]
    for since, voters in by_horizon.items():
        spans, groups = [voter.span for _, voter in voters], len({case for case, _ in voters})
        for change in changes_to(cases[0].repository, cases[0].commit, since, spans, groups):
            case, voter = voters[change.span]
            votes[case][change.commit, change.subject].append(voter.vote(change))
    return [
        ranking.commits if ranking else _counted(inputs, cast)
        for inputs, ranking, cast in zip(cases, earlier, votes, strict=True)
    ]


def _counted(inputs: RankingInputs, votes: _Votes) -> list[SuspectCommit]:
    total = sum(vote for cast in votes.values() for vote, _ in cast)
    suspects = [
        SuspectCommit(
            commit=inputs.case.subject.public(commit),
            subject=subject,
            score=round(sum(vote for vote, _ in cast) / total, 6),
            reasons=[reason for _, reason in sorted(cast, reverse=True)[:_REASONS]],
        )
        for (commit, subject), cast in votes.items()
    ]
    return _led_by_the_release(inputs, sorted(suspects, key=lambda it: -it.score))[:COMMITS]


def _led_by_the_release(inputs: RankingInputs, voted: list[SuspectCommit]) -> list[SuspectCommit]:
    """What came between the last healthy release and the first bad one is first, voted or not."""
    incident, repository = inputs.case.incident, inputs.repository
    healthy, bad = (incident.last_healthy, incident.first_bad) if incident else (None, None)
    if not (healthy and bad and healthy.commit and bad.commit):
        return voted
    between = repository.ancestors(bad.commit, 1 << 30, "--no-merges", f"^{healthy.commit}")
    why, known = f"released with {bad.name}, and not in the healthy {healthy.name}", set(between)
    first = [
        suspect.model_copy(update={"reasons": [why, *suspect.reasons]})
        for suspect in voted
        if suspect.commit in known
    ]
    others = [commit for commit in between if all(commit != it.commit for it in first)][:COMMITS]
    first += (
        SuspectCommit(
            commit=it, subject=repository.git.describe(it).subject, score=0, reasons=[why]
        )
        for it in others
    )
    return [*first, *(suspect for suspect in voted if suspect.commit not in known)]


def _voters(cases: Cases, lines: pl.DataFrame) -> list[tuple[int, _Voter]]:
    # Code that is suspect only for having changed comes after all that a failing test ran.
    standing = pl.col("best") + (pl.col("failed") > 0)
    functions = (
        lines.sort("score", "path", "line", descending=[True, False, False])
        .group_by("case", *SYMBOL, maintain_order=True)
        .agg("line", "score", pl.max("failed"), best=pl.max("score"))
        .with_columns(rank=standing.rank("max", descending=True).over("case"))
        .sort("rank", maintain_order=True)
        .group_by("case", maintain_order=True)
        .head(_VOTERS)
    )
    return [(it["case"], _voter(cases[it["case"]], it)) for it in functions.iter_rows(named=True)]


def _voter(inputs: RankingInputs, row: dict[str, Any]) -> _Voter:
    path, best_line = row["path"], row["line"][0]
    symbol = inputs.outline(path).at(best_line)
    # A class would vote for every change to any of its methods.
    if symbol and (symbol.is_function or symbol.is_binding):
        extent = range(symbol.first_line, symbol.last_line + 1)
    else:
        extent = range(best_line, best_line + 1)
    shares = {
        line: score / row["best"] if row["best"] else 1
        for line, score in zip(row["line"], row["score"], strict=True)
        if line in extent
    }
    return _Voter(row["symbol"], LineRange(path, extent, list(shares)), row["rank"], shares)


def _horizon(inputs: RankingInputs) -> str | None:
    """The commit at which a bisection would give up."""
    skip = f"--skip={inputs.settings.search.max_commits}"
    return next(iter(inputs.repository.ancestors(inputs.commit, 1, "--first-parent", skip)), None)
