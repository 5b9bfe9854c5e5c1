"""What a person decides about a case: to dismiss it, to restore it, or to have it run again."""

import uuid
from typing import Literal, get_args

from faultlens.cases.context import Context
from faultlens.cases.models import Case
from faultlens.cases.results import Requeued
from faultlens.core.errors import FaultlensError
from faultlens.service.threads import Standing, standing_of
from faultlens.service.tokens import TokenScope
from faultlens.store import audit
from faultlens.store.batches import Manifest
from faultlens.store.locks import locked
from faultlens.store.rows.cases import Decision

Action = Literal["dismiss", "restore", "rerun"]
ACTIONS: tuple[Action, ...] = get_args(Action)


class DecisionError(FaultlensError):
    """The case is not in a state that allows it."""


def obstacle(case: Case, standing: Standing, action: Action) -> str | None:
    """Why it cannot be done now, if it cannot."""
    if action == "dismiss":
        return None if standing.state == "open" else "the case is not open"
    if action == "restore":
        return None if standing.state == "dismissed" else "the case is not dismissed"
    if not case.subject.unattended:
        return "it was opened on the command line, where `faultlens resume` runs it again"
    if case.issue or not case.failures:
        return "the case has no test to run"
    return None if case.closed else "the service is still at work on the case"


def decide(ctx: Context, case_id: str, action: Action, by: TokenScope, note: str = "") -> None:
    store = ctx.store
    # Triage adds late failures to a closed case, under this lock.
    with locked(store.home.locks, "triage" if action == "rerun" else "decisions"):
        case = ctx.cases.load(case_id)
        if why := obstacle(case, standing_of(store.warehouse, case.id), action):
            raise DecisionError(why)
        content = {"note": note} if note else None
        audit.record(store.home, "decision", content, action=action, case=case.id, token=by.id)
        name = uuid.uuid4().hex
        row = Decision(case.id, action, by.name or f"token {by.id}", note or None)
        store.write(Manifest(name, name, "decision", repo=case.subject.repo), [row])
        if action == "rerun":
            ctx.cases.record(case, Requeued())
