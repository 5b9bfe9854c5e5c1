"""Closes cases as soon as a run shows their tests to pass, ahead of the hourly follow-up."""

import time
from contextlib import suppress
from functools import cache
from itertools import groupby
from operator import itemgetter
from typing import Any

from faultlens.cases.context import Context
from faultlens.core.errors import GitError, InputError
from faultlens.core.git.repository import Repository
from faultlens.service.outcomes.following import follow_recoveries

# Beyond so many commits before a green one, a case is left to the hourly follow-up.
_REACH = 10_000


def close_by_run(ctx: Context, run_id: str) -> None:
    _close(ctx, run_id=run_id, cursor=0, until=None)


def close_by_news(ctx: Context, cursor: int) -> int:
    """By the runs, and for the cases, that came after that batch. Returns the next cursor."""
    # The file that names a run's branch and job may follow its reports.
    before_ns = time.time_ns() - int(ctx.settings.service.settle_s * 1e9)
    [newest] = ctx.store.warehouse.rows("last_run_or_opening", before_ns=before_ns)
    if newest["batch"] > cursor:
        _close(ctx, run_id=None, cursor=cursor, until=newest["batch"])
    return max(cursor, int(newest["batch"]))


def _close(ctx: Context, **news: object) -> None:
    rows = ctx.store.warehouse.rows("cases_maybe_green", **news)
    for name, members in groupby(rows, itemgetter("repo")):
        # The hourly follow-up reports a repository that cannot be read.
        with suppress(GitError, InputError):
            repository = ctx.registry.named(name)
            if ids := _within_reach(repository, list(members)):
                follow_recoveries(ctx, repository, ctx.cases.query("cases_named", ids=ids))


def _within_reach(repository: Repository, rows: list[dict[str, Any]]) -> list[str]:
    """The cases of abandoned branches stay open, and must not each cost a process at every run."""

    @cache
    def ancestors(commit: str) -> set[str]:
        return set(repository.ancestors(commit, _REACH, "--ignore-missing"))

    return [
        row["case_id"]
        for row in rows
        if row["is_same_request"]
        or any(row["commit_sha"] in ancestors(commit) for commit in row["later_commits"])
    ]
