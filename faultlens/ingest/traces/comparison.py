"""How a failing trace differs from the closest passing one."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from faultlens.ingest.traces.models import Comparison, SpanCount, ValueDifference
from faultlens.ingest.traces.span_path import SpanRow

# These differ between any two traces, or only repeat that one of them failed.
_UNTELLING = re.compile(
    r"""
      ^(thread|exception|error|otel|code|test|pytest|feature_flag)\b
    | (request|correlation|trace|span)[-_.]?id$ | traceparent
    | (client|peer|sock)\b.*\bport$ | ^peer\.address$
    | status(_code|_text)?$ | ^grpc\.error | ^http\.request\.body$
    """,
    re.VERBOSE | re.IGNORECASE,
)
_KINDS = ("flag", "release", "attribute")


class _Key(NamedTuple):
    kind: Literal["flag", "release", "attribute"]
    service: str | None
    span: str | None
    key: str


@dataclass(frozen=True)
class Passing:
    trace_id: str
    test_name: str | None
    likeness: float
    spans: Sequence[SpanRow]


class _Profile:
    """What a trace did, and the values it did it with."""

    def __init__(self, spans: Sequence[SpanRow]) -> None:
        self.operations = Counter((span["service"], span["name"]) for span in spans)
        self._services = {span["service"] for span in spans}
        self.values: defaultdict[_Key, set[str]] = defaultdict(set)
        for span in spans:
            for key, value in _values(span):
                self.values[key].add(json.dumps(value, ensure_ascii=False))

    def reached(self, key: _Key) -> bool:
        """Whether the trace came to where it could have had this key."""
        return (
            (key.service, key.span) in self.operations
            if key.kind == "attribute"
            else key.service in self._services
        )

    def unlike(self, other: "_Profile") -> list[_Key]:
        return [
            key
            for key in self.values.keys() | other.values.keys()
            if self.reached(key) and other.reached(key)
            if self.values.get(key) != other.values.get(key)
        ]

    def distance(self, other: "_Profile") -> int:
        uneven = (self.operations - other.operations) + (other.operations - self.operations)
        return len(uneven) + len(self.unlike(other))

    def shown(self, key: _Key) -> str | None:
        return ", ".join(sorted(self.values.get(key, ()))) or None


def compare(
    spans: Sequence[SpanRow], path: Sequence[SpanRow], candidates: Sequence[Passing]
) -> Comparison:
    """Compares a failing trace with the closest passing one.

    Of the candidates that are most alike in operations, the closest differs in fewest values.
    """
    failing = _Profile(spans)
    profiles = [_Profile(candidate.spans) for candidate in candidates]
    closest, passing = min(
        zip(candidates, profiles, strict=True),
        key=lambda pair: (-pair[0].likeness, failing.distance(pair[1])),
    )
    differences = [
        ValueDifference(
            **key._asdict(),
            failing=failing.shown(key),
            passing=passing.shown(key),
            also_passes=any(
                other.reached(key) and other.shown(key) == failing.shown(key) for other in profiles
            ),
        )
        for key in failing.unlike(passing)
    ]
    depth = {(span["service"], span["name"]): index for index, span in enumerate(path, 1)}
    differences.sort(
        key=lambda d: (
            d.also_passes,
            _KINDS.index(d.kind),
            -depth.get((d.service, d.span), 0),
            (d.service or "", d.span or "", d.key),
        )
    )
    counts = [
        SpanCount(
            service=service,
            name=name,
            failing=failing.operations[service, name],
            passing=passing.operations[service, name],
        )
        for service, name in passing.operations | failing.operations
        # The span that stands for a test is named after it, so two tests always differ in that.
        if not any(_is_test(name, test) for test in (closest.test_name, spans[0]["test_name"]))
    ]
    return Comparison(
        trace_id=closest.trace_id,
        test_name=closest.test_name,
        likeness=closest.likeness,
        candidates=len(candidates),
        missing=tuple(count for count in counts if count.failing < count.passing),
        extra=tuple(count for count in counts if count.failing > count.passing),
        differences=tuple(differences),
    )


def _is_test(span_name: str, test_name: str | None) -> bool:
    return bool(test_name and span_name.endswith(test_name.rpartition("::")[2]))


def _values(span: SpanRow) -> Iterator[tuple[_Key, Any]]:
    service, name = span["service"], span["name"]
    for flag, value in json.loads(span["feature_flags"] or "{}").items():
        yield _Key("flag", service, None, flag), value
    for column in ("version", "commit_sha", "env"):
        if span[column]:
            yield _Key("release", service, None, column), span[column]
    if span["payload_fingerprint"]:
        yield _Key("attribute", service, name, "payload_fingerprint"), span["payload_fingerprint"]
    for key, value in json.loads(span["attributes"] or "{}").items():
        if not _UNTELLING.search(key):
            yield _Key("attribute", service, name, key), value
