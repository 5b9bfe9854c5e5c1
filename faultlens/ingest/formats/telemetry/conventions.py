"""What attributes mean: OpenTelemetry's names, old and current, and those of common loggers."""

import json
import re
from functools import lru_cache
from typing import Any

from faultlens.ingest.formats.telemetry.bodies import parse_body

Attributes = dict[str, Any]

# The one key under which a request body is stored. Redaction looks for it there.
BODY = "http.request.body"

# Best name first. Case and separators do not count: `request.id` is also `requestId`.
_NAMES = {
    "service": "service.name otelServiceName service dd.service app.name application",
    "version": "service.version dd.version app.version release",
    "commit": "vcs.ref.head.revision vcs.repository.ref.revision git.commit.sha git.commit.id "
    "git.commit git.sha commit.sha vcs.revision",
    "repository": "vcs.repository.url.full git.repository_url vcs.repository.name",
    "env": "deployment.environment.name deployment.environment service.environment environment "
    "dd.env env",
    "trace_id": "trace.id otelTraceID",
    "span_id": "span.id otelSpanID",
    "request_id": "request.id http.request.id http.request.header.x-request-id x-request-id "
    "guid:x-request-id http.response.header.x-request-id req.headers.x-request-id req.id "
    "correlation.id http.request.header.x-correlation-id faas.invocation_id",
    "test": "pytest.nodeid test.case.name test.name",
    "suite": "test.suite.name test.suite",
    "path": "code.file.path pathname log.origin.file.name source.file src.file",
    "line": "code.line.number code.lineno lineno log.origin.file.line source.line src.line",
    "function": "code.function.name code.function funcName log.origin.function source.function "
    "src.func",
    "namespace": "code.namespace",
    "error_code": "error.type error.code err.code",
    "status": "http.response.status_code http.status_code res.statusCode rpc.response.status_code "
    "rpc.grpc.status_code",
    "exception_type": "exception.type exception.class error.kind error.type err.type err.name",
    "exception_message": "exception.message error.message error.msg err.message",
    "stacktrace": "exception.stacktrace error.stack_trace error.stack err.stack exc_info "
    "exception stack_trace stack traceback @x",
    "flag": "feature_flag.key",
    "flag_value": "feature_flag.result.variant feature_flag.variant feature_flag.result.value "
    "feature_flag.value",
    "flags": "feature_flags",
    "method": "http.request.method http.method req.method request.method",
    "url": "url.full http.url url.original req.url request.url http.target url.path",
    "body": f"{BODY} http.request.body.content http.request.data http.request.payload http.body "
    "request.body req.body request.data request.payload",
}
_SEPARATORS = re.compile(r"[-_.]")
_BODY_PART = re.compile(r"(?:http\.)?req(?:uest)?[._]body\.(?!(?:size|bytes|content)$)(.+)")
_HEADER = re.compile(r"(?:http\.)?req(?:uest)?\.headers?\.(.+)")


def flatten(attributes: Attributes, prefix: str = "") -> Attributes:
    """Nested objects as dotted keys. A body and a set of flags stay whole."""
    flat = {}
    for key, value in attributes.items():
        name = prefix + key
        if type(value) is dict and value and not {"body", "flags"} & _meanings(name).keys():
            flat.update(flatten(value, f"{name}."))
        else:
            flat[name] = value
    return flat


def interpret(attributes: Attributes) -> tuple[Attributes, Attributes]:
    """The attributes as they are stored, and the values among them that have a known meaning."""
    if dict in map(type, attributes.values()):
        attributes = flatten(attributes)
    meanings, body_keys = _plan(tuple(attributes))
    known = {}
    for meaning, key in meanings:
        if (value := attributes[key]) is not None and value != "":
            known[meaning] = value
    if body_keys:
        parts = {m[1]: attributes[key] for key in body_keys if (m := _BODY_PART.fullmatch(key))}
        known["body"] = parse_body(known.get("body", parts or None))
        attributes = {key: value for key, value in attributes.items() if key not in body_keys}
        attributes[BODY] = known["body"]
    return attributes, known


def meanings_of(key: str) -> set[str]:
    return {"body"} if _BODY_PART.fullmatch(key) else set(_meanings(key))


def is_join_key(key: str) -> bool:
    return not _meanings(key).keys().isdisjoint(("trace_id", "span_id", "request_id", "service"))


def statement_of(attributes: str | None) -> str:
    """The query of a database's span, from its attributes as they are stored."""
    stored = json.loads(attributes or "{}")
    return str(stored.get("db.query.text") or stored.get("db.statement") or "")


def request_headers(attributes: Attributes) -> Attributes:
    return {m[1]: value for key, value in attributes.items() if (m := _HEADER.fullmatch(key))}


@lru_cache(maxsize=4096)
def _plan(keys: tuple[str, ...]) -> tuple[list[tuple[str, str]], set[str]]:
    """Each meaning with its keys, best last, and the keys that hold a body or a part of one.

    Records of one kind have the same keys, so this is worked out once for all of them.
    """
    ranked = [(rank, meaning, key) for key in keys for meaning, rank in _meanings(key).items()]
    body_keys = {key for key in keys if "body" in _meanings(key) or _BODY_PART.fullmatch(key)}
    return [(meaning, key) for _, meaning, key in sorted(ranked, reverse=True)], body_keys


@lru_cache(maxsize=4096)
def _meanings(key: str) -> dict[str, int]:
    """What the key can mean, and its rank among the names for that."""
    bare = _bare(key)
    return {meaning: names.index(bare) for meaning, names in _bare_names() if bare in names}


@lru_cache
def _bare_names() -> list[tuple[str, list[str]]]:
    return [(meaning, _bare(names).split()) for meaning, names in _NAMES.items()]


def _bare(name: str) -> str:
    return _SEPARATORS.sub("", name).lower()
