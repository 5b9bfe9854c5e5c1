"""The values in a report's attributes and properties. One that makes no sense is unknown."""

import math
import re
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

from faultlens.ingest.formats.telemetry.values import optional_id, to_json
from faultlens.store.rows.runs import RunMetadata

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
COMMIT = re.compile(r"[0-9a-fA-F]{7,64}")
_TRACEPARENT = re.compile(r"00-(\w{32})-\w{16}-\w\w")
_FLAG = re.compile(r"feature[_.-]?flags?\.(.+)")
_VARIABLES = ("TZ", "LANG", "LC_ALL", "PYTHONHASHSEED")
_RUNTIMES = {"java.version": "java", "go.version": "go", "python.version": "python"}
# Properties by their letters alone, so that `git.commit` and `GITCOMMIT` are one.
_METADATA = {
    "commit_sha": ("commit", "commitsha", "gitcommit", "gitsha", "githubsha", "cicommitsha"),
    "head_sha": ("head", "headsha"),
    "branch": ("branch", "gitbranch", "githubrefname", "cicommitrefname"),
    "job": ("job", "jobname", "githubjob", "cijobname"),
    "runtime": ("runtime",),
    "image_digest": ("imagedigest",),
    "env": ("env", "environment"),
}


def duration(text: str | None) -> float | None:
    """Seconds, in any locale: the last separator is the decimal one."""
    if not text:
        return None
    if "," in text:
        *whole, fraction = re.split("[,.]", "".join(text.split()))
        text = f"{''.join(whole)}.{fraction}"
    try:
        seconds = float(text)
    except ValueError:
        return None
    return seconds if 0 <= seconds < math.inf else None


def whole_number(text: str | None) -> int | None:
    return int(text) if text and text.isdecimal() and len(text) < 10 else None


def timestamp(text: str | None) -> int | None:
    try:
        return nanoseconds(datetime.fromisoformat(text)) if text else None
    except ValueError:
        return None


def nanoseconds(moment: datetime) -> int | None:
    """UTC unless it has a zone. Tools that lack a time write the year 1 or 1970."""
    if not 1970 < moment.year < 2262:
        return None
    return (
        (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) // timedelta(microseconds=1) * 1000
    )


def in_range(time_ns: int | None) -> int | None:
    return time_ns if time_ns and 0 < time_ns < 1 << 63 else None


def trace_id(text: str) -> str | None:
    """A trace id, from the id itself or from a W3C `traceparent`."""
    parent = _TRACEPARENT.fullmatch(text.strip())
    return optional_id(parent[1] if parent else text.strip(), 32)


def correlation_ids(properties: Mapping[str, str]) -> tuple[str | None, str | None]:
    """A test's trace id and request id."""
    named = _by_letters(properties)
    trace = _first(named, ("traceid", "oteltraceid", "traceparent"))
    return trace and trace_id(trace), _first(named, ("requestid", "xrequestid", "correlationid"))


def run_metadata(properties: Mapping[str, str], time_ns: int | None) -> list[RunMetadata]:
    """One row, or none if nothing is known. Other properties stay out: Surefire lists them all."""
    named = _by_letters(properties)
    stated: dict[str, Any] = {column: _first(named, keys) for column, keys in _METADATA.items()}
    for column in ("commit_sha", "head_sha"):
        commit = COMMIT.fullmatch(stated[column] or "")
        stated[column] = commit[0].lower() if commit else None
    for key, language in _RUNTIMES.items():
        if properties.get(key) and not stated["runtime"]:
            stated["runtime"] = f"{language} {properties[key].removeprefix(language)}"
    flags = {flag[1]: value for key, value in properties.items() if (flag := _FLAG.fullmatch(key))}
    variables = {key: properties[key] for key in _VARIABLES if properties.get(key)}
    row = RunMetadata(
        **stated, feature_flags=as_json(flags), variables=as_json(variables), time_ns=time_ns
    )
    return [] if row == RunMetadata() else [row]


def as_json(mapping: Mapping[str, object]) -> str | None:
    return to_json(mapping) if mapping else None


def _by_letters(properties: Mapping[str, str]) -> dict[str, str]:
    return {re.sub("[^a-z0-9]", "", key.lower()): value for key, value in properties.items()}


def _first(named: Mapping[str, str], keys: tuple[str, ...]) -> str | None:
    return next((named[key] for key in keys if named.get(key)), None)
