"""One round of the service's triage, in which a piece that fails holds up none of the others."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from faultlens.cases.context import Context
from faultlens.cases.models import Case
from faultlens.localize.triage.production import (
    Alert,
    answer,
    look_at_production,
    look_for_slowdowns,
)
from faultlens.localize.triage.service_triage import triage_unattended
from faultlens.service import compaction
from faultlens.service.intake.placing import place_again
from faultlens.store.locks import locked

_Piece = TypeVar("_Piece")


def waiting_runs(ctx: Context) -> list[str]:
    return [row["key"] for row in ctx.store.warehouse.rows("failed_runs_waiting", cursor=0)]


def triage_runs(ctx: Context, run_ids: Iterable[str]) -> list[Case]:
    return _each(ctx, run_ids, triage_unattended)


def triage_production(ctx: Context) -> list[Case]:
    def due() -> list[Alert]:
        return look_at_production(ctx).due + look_for_slowdowns(ctx).due

    with locked(ctx.store.home.locks, compaction.LOCK):
        alerts = due()
        while [run for run in {alert.run_id for alert in alerts} if place_again(ctx, run)]:
            alerts = due()
        return _each(ctx, alerts, answer)


def _each(
    ctx: Context,
    pieces: Iterable[_Piece],
    triage: Callable[[Context, _Piece], list[Case]],
) -> list[Case]:
    cases, errors = [], []
    for piece in pieces:
        try:
            cases += triage(ctx, piece)
        except Exception as error:
            errors.append(error)
    if errors:
        raise errors[0]
    return cases
