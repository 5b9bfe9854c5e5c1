"""Finds the operations that have become slower, and the span that multiplied or grew in each.

An operation's requests are put in order of release and then of time, and Pettitt's test looks for
the point at which a series changes for good.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from faultlens.cases.incident import Release, Slowdown
from faultlens.cases.models import Failure
from faultlens.core.git.repository import Repository
from faultlens.core.source.roles import is_test_path
from faultlens.core.source.symbols import is_source
from faultlens.core.stacks.models import Frame, Raised, Stack
from faultlens.core.text import cut
from faultlens.store.warehouse import Warehouse

# No exception has a type with a space in it.
SLOW = "Slow request"
_SAMPLE = 500
# There is a look at every operation twice a minute.
_BY_CHANCE = 1e-6
# A count is no matter of chance where it was fixed before, so a few requests on each side will do.
_FEW, _MANY_TIMES, _FACTOR_OF_A_COUNT = 3, 10, 3
_FACTOR_OF_A_TIME, _LEAST_MS = 2, 25
# With no release to explain it, a shorter spell is taken for a busy machine.
_LASTS_NS = 300 * 10**9
_Series = NDArray[np.float64]


@dataclass(frozen=True)
class Slowed:
    slowdown: Slowdown
    # The latest slow request and its span, as a row of `operation_work`.
    latest: dict[str, Any]

    def failure(self, repository: Repository, commit: str) -> Failure:
        found, row = self.slowdown, self.latest
        how = "repeats" if found.has_multiplied else "spends longer in"
        message = f"{found.operation} {how} {cut(found.statement or found.span, 200)}"
        sites = [(row["path"], row["line"])] if row["path"] else _spelt(repository, commit, found)
        tree = repository.tree(commit)
        frames = [Frame(path, line, None, in_repo=True) for path, line in sites if path in tree]
        return Failure(
            test=None,
            trace_id=row["trace_id"],
            record_id=row["record_id"],
            stack=Stack([Raised(SLOW, message, frames)]),
            slowdown=found,
        )


def slowdowns(
    warehouse: Warehouse, repo: str | None, since_ns: int, until_ns: int, traces: Iterable[str] = ()
) -> Iterator[Slowed]:
    """Of one repository and the given traces, or else of all that running services have sent."""
    work = warehouse.frame(
        "operation_work",
        repo=repo,
        traces=list(traces),
        since_ns=since_ns,
        until_ns=until_ns,
        least=2 * _FEW,
        most=_SAMPLE,
    ).sort("released_ns", "time_ns", "record_id", "span", "statement")
    for _, own in work.group_by("repo", "service", "operation", maintain_order=True):
        if found := _Operation(own).slowed():
            yield found


class _Operation:
    def __init__(self, work: pl.DataFrame) -> None:
        self._requests = work.unique("record_id", keep="first", maintain_order=True)
        self._kinds = list(work.partition_by("span", "statement", maintain_order=True))

    def slowed(self) -> Slowed | None:
        if len(self._requests) < 2 * _FEW:
            return None
        counts = [(kind, self._series(kind, "times")) for kind in self._kinds]
        multiplied = [(kind, at, n[at:].mean()) for kind, n in counts if (at := _multiplied(n))]
        if multiplied:
            kind, at, _ = max(multiplied, key=lambda found: found[2])
            return self._found(kind, at)
        ms = self._requests["ms"].to_numpy()
        if not (at := _change(ms)) or not self._has_lasted(at):
            return None
        before, after = float(np.median(ms[:at])), float(np.median(ms[at:]))
        # Most are slow, and the latest still are.
        least = max(_FACTOR_OF_A_TIME * before, before + _LEAST_MS)
        if min(np.quantile(ms[at:], 0.25), np.median(ms[-_MANY_TIMES:])) < least:
            return None
        series = (self._series(kind, "own_ms") for kind in self._kinds)
        growth = [np.median(own[at:]) - np.median(own[:at]) for own in series]
        # Otherwise the time went to another service, whose own operation shows it.
        is_its_own = sum(growth) >= (after - before) / 2
        return self._found(self._kinds[int(np.argmax(growth))], at) if is_its_own else None

    def _series(self, kind: pl.DataFrame, column: str) -> _Series:
        each = self._requests.select("record_id").join(
            kind, "record_id", "left", maintain_order="left"
        )
        return each[column].fill_null(0).cast(pl.Float64).to_numpy()

    def _has_lasted(self, at: int) -> bool:
        before, after = self._requests[:at], self._requests[at:]
        is_a_release = before["released_ns"].median() != after["released_ns"].median()
        return is_a_release or bool(np.ptp(after["time_ns"].to_numpy()) >= _LASTS_NS)

    def _found(self, kind: pl.DataFrame, at: int) -> Slowed:
        before, after = self._requests[:at], self._requests[at:]
        times, ms = self._series(kind, "times"), self._requests["ms"].to_numpy()
        # The latest that shows it as well as most do.
        shown = times if np.median(times[at:]) > np.median(times[:at]) else ms
        typical = int(np.flatnonzero(shown >= np.median(shown[at:]))[-1])
        request = self._requests.row(typical, named=True)
        span = kind.row(-1, named=True)
        slowdown = Slowdown(
            service=request["service"],
            operation=request["operation"],
            before_ms=round(float(np.median(ms[:at])), 1),
            after_ms=round(float(np.median(ms[at:])), 1),
            span=span["span"].replace("\0", "") or "?",
            statement=span["statement"].replace("\0", "") or None,
            before_count=round(np.median(times[:at])),
            after_count=round(np.median(times[at:])),
            before=_release(before, len(before) * 3 // 4),
            after=_release(after, len(after) // 4),
            trace_ids=(before["trace_id"][len(before) // 2], request["trace_id"]),
        )
        site = {name: span[name] for name in ("path", "line")}
        return Slowed(slowdown, request | site)


def _multiplied(counts: _Series) -> int | None:
    few = np.flatnonzero(counts < _MANY_TIMES)
    at = int(few[-1]) + 1 if len(few) else 0
    if at >= _FEW and len(counts) - at >= _FEW and counts[:at].max() == counts[:at].min() <= 1:
        return at
    if not (at := _change(counts) or 0):
        return None
    before, after = np.median(counts[:at]), np.median(counts[at:])
    return at if after >= max(_FACTOR_OF_A_COUNT * before, before + _MANY_TIMES / 2) else None


def _change(series: _Series) -> int | None:
    """The first of the later and higher part, if there is one beyond chance."""
    size, ranks = len(series), pl.Series(series).rank().to_numpy()
    excess = np.arange(1, size) * (size + 1) - 2 * np.cumsum(ranks)[:-1]
    at = int(np.argmax(excess))
    # By its own variance, since Pettitt's is that of a split in the middle.
    z = excess[at] / math.sqrt((at + 1) * (size - at - 1) * (size + 1) / 3)
    # Any of the splits might have been the one.
    return at + 1 if size * math.erfc(z / math.sqrt(2)) / 2 < _BY_CHANCE else None


def _release(requests: pl.DataFrame, at: int) -> Release:
    """That of a request a little way from the change, whose place is only estimated."""
    row = requests.row(at, named=True)
    began = datetime.fromtimestamp(requests["time_ns"][0] / 1e9, UTC).replace(tzinfo=None)
    return Release(
        version=row["version"], commit=row["commit_sha"], first_seen=began, requests=len(requests)
    )


def _spelt(repository: Repository, commit: str, found: Slowdown) -> list[tuple[str, int]]:
    """The one line of the product that has the statement or the span's name as a string."""
    text = (found.statement or found.span).strip().partition("\n")[0][:200]
    patterns = [part for quote in "\"'`" for part in ("-e", quote + text)]
    listed = repository.git.attempt("grep", "-nzIF", *patterns, commit, "--").stdout
    hits = (line.split("\0") for line in listed.decode(errors="replace").split("\n") if line)
    sites = [(hit[0].partition(":")[2], int(hit[1])) for hit in hits]
    sites = [site for site in sites if is_source(site[0]) and not is_test_path(site[0])]
    return sites if len(sites) == 1 else []
