"""When a failure in production began, how often it comes, and what sets its requests apart."""

import math
from datetime import UTC, datetime
from typing import Any, TypeVar

from faultlens.cases.context import Context
from faultlens.cases.incident import Difference, Incident, Release, Slowdown
from faultlens.cases.models import Case
from faultlens.ingest.traces.releases import deployed
from faultlens.localize.incidents.span_tree import SpanRow, SpanTree, arguments_of
from faultlens.localize.triage.request_capture import request_of, served

# Of the failing requests, and of the passing ones, so many are compared.
_COMPARED = 20_000
# These only repeat that the request failed, or that it came.
_UNTELLING = (
    r"^(thread|exception|error|otel|telemetry|feature_flag|http\.response)\b|status(_code|_text)?$"
    r"|response_content_length|^http\.request\.body$"
)
# A release is healthy if a bad one would show no failure in as many requests this seldom.
_BY_CHANCE = 0.05
_SERVED = 10
_Model = TypeVar("_Model", Incident, Difference)


def incident_of(ctx: Context, case: Case) -> Incident | None:
    """None for a failing test, and where production reported nothing."""
    if case.issue or not case.failures or (case.tests and not case.replay):
        return None
    return _Describer(ctx, case).incident()


class _Describer:
    def __init__(self, ctx: Context, case: Case) -> None:
        self._ctx, self._subject, self._failure = ctx, case.subject, case.failures[0]
        self._rows = ctx.store.warehouse.rows
        # Whoever reads a case of the service may be allowed to see no other repository.
        self._within = case.subject.repo if case.subject.unattended else None
        self._repo = case.subject.repo
        self._signature = None if self._failure.record_id else self._failure.signature.id

    def incident(self) -> Incident | None:
        failure, repo = self._failure, self._repo
        reports = self._rows(
            "incident_reports", repo=repo, signature=self._signature, trace_id=failure.trace_id
        )
        tree = self._tree(failure.trace_id or "")
        request = tree.request_of(reports[0]["service"] if reports else None, failure.record_id)
        if not request:
            # One report alone may be any log, and says nothing that the case does not.
            is_repeated = reports and reports[0]["failures"] > 1 and not self._subject.plan
            return _only(Incident, reports[0]) if is_repeated else None
        if not self._within and (runs := self._rows("run", run_id=request["run_id"])):
            # The same telemetry may have been given for another repository first, and stays there.
            self._repo = runs[0]["repo"] or repo
        if failure.slowdown:
            counted: Incident | None = self._of_a_slowdown(failure.slowdown)
        else:
            counted = _of_an_answer(request) if failure.answer else self._counted(request)
        found = counted and counted.model_copy(update=self._from_traces(tree, request))
        if found and self._came_with_the_caller(found, tree, request):
            return found.model_copy(update={"origin": None})
        return found

    def _came_with_the_caller(self, incident: Incident, tree: SpanTree, request: SpanRow) -> bool:
        """The service below is unchanged and fails since our release, which may ask it wrongly."""
        origin, bad = incident.origin, incident.first_bad
        if not (origin and bad and incident.last_healthy):
            return False
        theirs = tree.request_of(origin.service)
        [passed] = self._rows(
            "served_with",
            **{key: request[key] for key in ("service", "name", "release")},
            repo=self._repo,
            first_failure=incident.first_seen,
            other=origin.service,
            other_release=theirs and theirs["release"],
        )
        return bool(passed["before"] and passed["since"] < _needed(bad))

    def _tree(self, trace_id: str) -> SpanTree:
        return SpanTree(self._ctx.store.warehouse, trace_id, self._within)

    def _counted(self, request: SpanRow) -> Incident | None:
        which = {key: request[key] for key in ("service", "name")}
        which |= {"repo": self._repo, "signature": self._signature}
        rows = self._rows("incident_releases", **which)
        if not (bad := [row for row in rows if row["first_failure"]]):
            return None
        releases = [self._release(row) for row in rows]
        first_bad = releases[rows.index(bad[0])]
        differences = self._rows(
            "incident_differences",
            **which,
            within=self._within,
            most=_COMPARED,
            untelling=_UNTELLING,
        )
        return Incident(
            service=request["service"],
            operations=sorted({name for row in rows for name in row["operations"]}),
            first_seen=min(row["first_failure"] for row in bad),
            last_seen=max(row["last_failure"] for row in bad),
            failures=sum(row["failures"] for row in rows),
            requests=sum(row["requests"] for row in rows),
            trace_ids=bad[-1]["trace_ids"],
            releases=[release for release in releases if release.name][-5:],
            last_healthy=_last_healthy(releases[: rows.index(bad[0])], first_bad),
            first_bad=first_bad if first_bad.name else None,
            differences=[_only(Difference, row) for row in differences],
        )

    def _of_a_slowdown(self, slowdown: Slowdown) -> Incident:
        before, after = (self._release(dict(it)) for it in (slowdown.before, slowdown.after))
        is_a_release = bool(before.name and after.name) and before.name != after.name
        return Incident(
            service=slowdown.service,
            operations=[slowdown.operation],
            first_seen=after.first_seen,
            last_seen=None,
            failures=after.requests,
            requests=before.requests + after.requests,
            trace_ids=[slowdown.trace_ids[1]],
            last_healthy=before if is_a_release else None,
            first_bad=after if after.name else None,
        )

    def _release(self, row: dict[str, Any]) -> Release:
        commit = deployed(self._ctx.repository(self._subject), row["commit"], row["version"])
        # A commit that the repository lacks still tells one release from another.
        version = row["version"] or (None if commit else row["commit"])
        counts = {name: row[name] for name in ("first_seen", "requests", "failures")}
        return Release(version=version, commit=commit, **counts)

    def _from_traces(self, tree: SpanTree, request: SpanRow) -> dict[str, object]:
        like = {key: request[key] for key in ("service", "name", "release", "resource", "time_ns")}
        healthy = self._rows("healthy_requests", repo=self._repo, **like)
        alike = [row for row in healthy if row["name"] == request["name"]][:1]
        if slowdown := self._failure.slowdown:
            alike = [{"trace_id": slowdown.trace_ids[0], "is_same_code": False}]
        beside = self._tree(alike[0]["trace_id"]) if alike else None
        theirs = beside and beside.request_of(request["service"])
        their_calls = beside.calls(theirs) if beside and theirs else []
        worked = [call.served_by for call in their_calls if alike[0]["is_same_code"]]
        # A failure that a passing request got over too does not explain this one.
        origin, gotten_over = tree.origin(request), beside and theirs and beside.origin(theirs)
        requests = filter(None, (request_of(served(row)) for row in healthy))
        return {
            "failing": tree.waterfall(request),
            "healthy": beside.waterfall(theirs) if beside and theirs else None,
            "statements": tree.statements(request)[:20],
            "calls": [
                call.model_copy(update={"has_worked": call.served_by in worked})
                for call in tree.calls(request)[-20:]
            ],
            "arguments": arguments_of(request),
            "is_foreign": self._is_foreign(tree, request["service"]),
            "origin": None if slowdown or origin == gotten_over else origin,
            "served": list(dict.fromkeys(r.request for r in requests if r.method == "GET"))[
                :_SERVED
            ],
        }

    def _is_foreign(self, tree: SpanTree, service: str | None) -> bool:
        """The telemetry of a whole system may be given for one repository."""
        repo, stated = self._subject.repo, self._ctx.settings.services
        others = {span["service"] for span in tree.spans} - {service}
        own = {repo.rpartition("/")[2], *(name for name in stated if stated[name] == repo)}
        frames = [frame for it in self._failure.stack.exceptions for frame in it.frames]
        if service in own or any(frame.in_repo for frame in frames):
            return False
        return service in stated or bool(others & own) or bool(others and frames)


def _of_an_answer(request: SpanRow) -> Incident:
    """Only this request is known to have had it, since answers are not recorded."""
    seen = datetime.fromtimestamp((request["time_ns"] or 0) / 1e9, UTC).replace(tzinfo=None)
    return Incident(
        service=request["service"],
        operations=[request["name"]],
        first_seen=seen,
        last_seen=seen,
        failures=1,
        trace_ids=[request["trace_id"]],
    )


def _only(model: type[_Model], row: dict[str, Any]) -> _Model:
    return model(**{name: value for name, value in row.items() if name in model.model_fields})


def _last_healthy(earlier: list[Release], first_bad: Release) -> Release | None:
    """Those after it had too few requests to tell."""
    healthy = (it for it in reversed(earlier) if it.name and it.requests >= _needed(first_bad))
    return next(healthy, None) if first_bad.name else None


def _needed(bad: Release) -> float:
    """So many requests in a row seldom pass at its rate."""
    # The first failure is what made it a case, so it overstates the rate.
    return math.log(_BY_CHANCE, 1 - bad.failures / (bad.requests + 1))
