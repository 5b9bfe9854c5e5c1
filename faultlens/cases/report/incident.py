"""An incident, its origin and a slowdown, in words."""

from collections.abc import Iterator
from datetime import datetime

from faultlens.cases.incident import Incident, Slowdown
from faultlens.cases.models import Case
from faultlens.core.text import count, quoted, some


def headline(case: Case) -> str | None:
    """Why it fails, where telemetry says so."""
    if slowdown := case.slowdown:
        return _of_a_slowdown(slowdown)
    if not (origin := case.origin) or not case.incident:
        return None
    where = f"the service {quoted(origin.service)}, at {quoted(origin.span)}"
    if origin == case.incident.origin:
        return f"It began in {where}, which failed first."
    return (
        f"It may have begun in {where}: in the replay, the request is served or fails according to "
        "what that answers. Its real answer was not recorded."
    )


def facts(case: Case) -> list[str]:
    return list(_facts(case.incident, is_slow=bool(case.slowdown))) if case.incident else []


def _facts(incident: Incident, *, is_slow: bool) -> Iterator[str]:
    since = f"since {_moment(incident.first_seen)}" if incident.first_seen else "so far"
    of = f" of {quoted(incident.service)}" if incident.service else ""
    operations = some(list(map(quoted, incident.operations)))
    if is_slow:
        yield f"Requests to {operations}{of} have been slow {since}."
    elif incident.requests:
        share = f"{incident.failures:,} of {count(incident.requests, 'request')}"
        yield f"{share} to {operations}{of} had this failure, {since}."
    else:
        yield f"It was reported {count(incident.failures, 'time')} {since}."
    if incident.last_seen and incident.last_seen != incident.first_seen:
        yield f"The latest was at {_moment(incident.last_seen)}."
    bad, healthy = incident.first_bad, incident.last_healthy
    if bad and healthy:
        served = f"{quoted(healthy.name)} served {count(healthy.requests, 'request')} without it"
        yield f"It began with release {quoted(bad.name)}; {served}."
    elif bad:
        yield f"It was first seen in release {quoted(bad.name)}, and none before is shown healthy."
    for it in incident.differences:
        yield (
            f"{quoted(it.key)} is {quoted(it.value, 80)} for {it.failing:,} of {it.of_failing:,} "
            f"failing requests, and {it.passing:,} of {it.of_passing:,} passing ones."
        )


def _of_a_slowdown(it: Slowdown) -> str:
    span = quoted(it.statement or it.span, 120)
    took = f"{quoted(it.operation)} takes {it.after_ms:g} ms, and took {it.before_ms:g}."
    if it.has_multiplied:
        return (
            f"{took} It makes {it.after_count:,} of {span}, and made {it.before_count or 'none'}."
        )
    return f"{took} Most of the difference is in {span}."


def _moment(time: datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M:%S} UTC"
