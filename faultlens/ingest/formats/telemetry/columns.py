"""From attributes with a known meaning to the columns that signals are joined by."""

import re
from collections.abc import Iterable
from typing import Any

from faultlens.ingest.formats.telemetry.bodies import fingerprint
from faultlens.ingest.formats.telemetry.conventions import Attributes
from faultlens.ingest.formats.telemetry.values import int64, text, to_json

# A release that is a commit id, or ends in one as `shop@<sha>` does.
_COMMIT_IN_VERSION = re.compile(r"(?:^|[@+])([0-9a-f]{40})$")
_REPOSITORY_URL = re.compile(r"(?:\w+://[^/]*/|[^/:]+:)(.+?)(?:\.git)?/*")


def signal_columns(known: Attributes) -> dict[str, Any]:
    """Who sent it."""
    version, repository = _word(known.get("version")), _word(known.get("repository"))
    commit = _word(known.get("commit"))
    if not commit and version and (found := _COMMIT_IN_VERSION.search(version)):
        commit = found[1]
    if repository and (found := _REPOSITORY_URL.fullmatch(repository)):
        repository = found[1]
    return {
        "service": _word(known.get("service")),
        "version": version,
        "commit_sha": commit and commit.lower(),
        "repository": repository,
        "env": _word(known.get("env")),
    }


def event_columns(known: Attributes, events: Iterable[Attributes] = ()) -> dict[str, Any]:
    """Where and for whom it happened. `events` are those of a span, which may evaluate flags."""
    columns: dict[str, Any] = {}
    if "request_id" in known:
        columns["request_id"] = _word(known["request_id"])
    if "test" in known:
        columns["test_name"] = _test_name(known)
    if "path" in known:
        columns["path"], columns["line"] = text(known["path"]), int64(known.get("line"))
    if "function" in known:
        function, namespace = text(known["function"]) or "", text(known.get("namespace"))
        qualify = namespace and not function.startswith(f"{namespace}.")
        columns["symbol"] = f"{namespace}.{function}" if qualify else function
    if "body" in known:
        columns["payload_fingerprint"] = fingerprint(known["body"])
    flags = _flags(known)
    for event in events:
        flags |= _flags(event)
    if flags:
        columns["feature_flags"] = to_json(flags)
    return columns


def _flags(known: Attributes) -> Attributes:
    flags = dict(known["flags"]) if isinstance(known.get("flags"), dict) else {}
    if "flag" in known:
        flags[str(known["flag"])] = known.get("flag_value")
    return flags


def _test_name(known: Attributes) -> str | None:
    name, suite = _word(known["test"]), _word(known.get("suite"))
    is_bare = name and not re.search(r"[./]|::", name.partition("[")[0])
    return f"{suite}::{name}" if suite and is_bare else name


def _word(value: Any) -> str | None:
    """Headers are recorded as lists, nearly always of one value."""
    return text(value[0] if type(value) is list and value else value)
