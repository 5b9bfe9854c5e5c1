"""Opens a case when production fails in a new way, fails more often, or becomes slower."""

import time
import uuid
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, Literal

from faultlens.cases.context import Context
from faultlens.cases.models import Case, Failure, Subject
from faultlens.core.hashing import digest
from faultlens.core.stacks.models import Raised, Stack
from faultlens.core.text import count, short
from faultlens.localize.incidents.slowdowns import Slowed, slowdowns
from faultlens.localize.triage.failed_requests import SYMPTOM, failed_requests
from faultlens.localize.triage.failures import failures_of
from faultlens.localize.triage.opening import new_case
from faultlens.localize.triage.service_triage import case_holding, prepared_subject
from faultlens.store.batches import Manifest
from faultlens.store.locks import locked
from faultlens.store.rows.service import AlertRow

# Of the G statistic. Chance passes it about once in 100,000 looks, and there is a look per export.
_MIN_EVIDENCE = 20
_NS = 10**9
# An SDK exports every 5 s, and its logs apart from its spans.
_EXCEPTION_COMES_NS = 10 * _NS
_SLOWDOWN_WINDOW_S = 86_400


@dataclass(frozen=True)
class Alert:
    kind: Literal["new_signature", "failed_request", "error_rate", "slowdown"]
    repo: str
    service: str | None
    run_id: str
    # What it is known again by. None for a jump in requests that failed without an exception.
    signature: str | None
    detail: str
    # One of the requests, where they have no exception.
    request: dict[str, Any] = field(default_factory=dict)
    slowed: Slowed | None = None

    @property
    def key(self) -> tuple[str | None, ...]:
        what = self.service if self.kind == "error_rate" else self.signature
        return self.kind, self.repo, what


@dataclass
class Outlook:
    due: list[Alert] = field(default_factory=list)
    # Their repository has had its share of cases for now, or more of them may still come.
    held_back: list[Alert] = field(default_factory=list)


def look_at_production(ctx: Context) -> Outlook:
    outlook = _rationed(ctx, chain(_new_signatures(ctx), _failed_requests(ctx)))
    # One per service and cool-down is few enough, and a storm of new errors must not hide it.
    if ctx.settings.service.production_cases:
        outlook.due += (alert for alert in _jumps(ctx) if alert.repo in ctx.registry.all())
    return outlook


def look_for_slowdowns(ctx: Context) -> Outlook:
    """Apart from the errors, since it reads much more."""
    return _rationed(ctx, _slowdowns(ctx))


def _rationed(ctx: Context, alerts: Iterable[Alert]) -> Outlook:
    settings, outlook = ctx.settings.service, Outlook()
    if not settings.production_cases:
        return outlook
    recent = _recent(ctx, settings.cool_down_s)
    spent = Counter(repo for repo, _ in {(row["repo"], row["case_id"]) for row in recent})
    registered = ctx.registry.all()
    for alert in (alert for alert in alerts if alert.repo in registered):
        is_early = time.time_ns() - (alert.request.get("first_ns") or 0) < _EXCEPTION_COMES_NS
        has_room = spent[alert.repo] < settings.max_production_cases
        (outlook.due if has_room and not is_early else outlook.held_back).append(alert)
        spent[alert.repo] += not is_early
    return outlook


def answer(ctx: Context, alert: Alert) -> list[Case]:
    """Records the alert, and returns the case if a new one had to be opened for it."""
    store, subject = ctx.store, prepared_subject(ctx, alert.run_id)
    failure = _failure(ctx, alert, subject)
    signature, opened = alert.signature or failure.signature.id, []
    with locked(store.home.locks, "triage"):
        cooling = {
            (row["repo"], row["signature"]): row["case_id"]
            for row in _recent(ctx, ctx.settings.service.cool_down_s)
        }
        standing = ctx.cases.at(subject)
        same = case_holding(standing, failure)
        if not (case_id := same.id if same else cooling.get((alert.repo, signature))):
            taken = {case.id for case in standing}
            opened.append(new_case(ctx, subject, alert.run_id, [failure], taken))
            ctx.cases.open(*opened)
            case_id = opened[0].id
        record_alert(ctx, alert, subject, signature, case_id)
    return opened


def record_alert(
    ctx: Context, alert: Alert, subject: Subject, signature: str, case_id: str
) -> None:
    # A delivery of telemetry is one batch, named as its run is.
    held = ctx.store.batches.find(alert.run_id)
    doubts = held.manifest.warnings if held else []
    detail = "; ".join([f"{alert.detail} at {short(subject.commit)}", *doubts])
    name = uuid.uuid4().hex
    ctx.store.write(
        Manifest(name, f"alert-{name}", "alert", repo=alert.repo, commit_sha=subject.commit),
        [AlertRow(alert.kind, alert.service, signature, case_id, detail)],
    )


def _recent(ctx: Context, seconds: float) -> list[dict[str, Any]]:
    since_ns = max(0, time.time_ns() - int(seconds * _NS))
    return ctx.store.warehouse.rows("alerts_since", since_ns=since_ns)


def _new_signatures(ctx: Context) -> Iterator[Alert]:
    for row in ctx.store.warehouse.rows("new_signatures"):
        yield Alert("new_signature", **row, detail="First seen")


def _failed_requests(ctx: Context) -> Iterator[Alert]:
    since_ns = time.time_ns() - int(2 * ctx.settings.service.cool_down_s * _NS)
    for row in ctx.store.warehouse.rows("new_failed_requests", since_ns=max(since_ns, 0)):
        where = {name: row[name] for name in ("repo", "service", "run_id", "signature")}
        yield Alert("failed_request", **where, detail="First seen", request=row)


def _slowdowns(ctx: Context) -> Iterator[Alert]:
    now_ns, reach_ns = time.time_ns(), _SLOWDOWN_WINDOW_S * _NS
    told = {(row["repo"], row["signature"]) for row in _recent(ctx, _SLOWDOWN_WINDOW_S)}
    for slowed in slowdowns(ctx.store.warehouse, None, now_ns - reach_ns, now_ns + reach_ns):
        row, found = slowed.latest, slowed.slowdown
        signature = digest(found.service, found.operation, found.span, found.statement)
        if (row["repo"], signature) not in told:
            where = {name: row[name] for name in ("repo", "service", "run_id")}
            detail = f"From {found.before_ms:g} ms to {found.after_ms:g} ms"
            yield Alert("slowdown", **where, signature=signature, detail=detail, slowed=slowed)


def _jumps(ctx: Context) -> Iterator[Alert]:
    settings = ctx.settings.service
    reach = settings.cool_down_s + settings.rate_window_s + settings.rate_baseline_s
    quiet_until = {
        (row["repo"], row["service"]): row["written_ns"] + settings.cool_down_s * _NS
        for row in _recent(ctx, reach)
        if row["kind"] == "error_rate"
    }
    for row in ctx.store.warehouse.rows(
        "error_rate_jumps",
        now_ns=time.time_ns(),
        window_ns=int(settings.rate_window_s * _NS),
        baseline_ns=int(settings.rate_baseline_s * _NS),
        factor=settings.rate_factor,
        min_errors=settings.rate_min_errors,
        min_evidence=_MIN_EVIDENCE,
    ):
        # By when the failure came: the end of a cool-down must not raise an old jump again.
        if row["written_ns"] > quiet_until.get((row["repo"], row["service"]), 0):
            detail = (
                f"{row['errors']} of {count(row['requests'], 'request')} failed, "
                f"after {row['errors_before']} of {row['requests_before']},"
            )
            where = {name: row[name] for name in ("repo", "service", "run_id", "signature")}
            yield Alert(
                "error_rate", **where, detail=detail, request={} if row["signature"] else row
            )


def _failure(ctx: Context, alert: Alert, subject: Subject) -> Failure:
    if alert.slowed:
        return alert.slowed.failure(ctx.repository(subject), subject.commit)
    if not alert.request:
        reported = failures_of(ctx.store.warehouse, alert.run_id)
        return next((f for f in reported if f.signature.id == alert.signature), reported[0])
    request = alert.request
    symptoms = failed_requests(ctx.store, alert.run_id, request["trace_id"])
    message = ": ".join(filter(None, [request["name"], request["message"]]))
    return next(iter(symptoms), None) or Failure(
        test=None,
        trace_id=request["trace_id"],
        record_id=request["record_id"],
        stack=Stack([Raised(SYMPTOM, message)]),
    )
