"""Structured log records: where loggers put the message, the level and the time."""

import re
from contextlib import suppress
from typing import Any

from faultlens.ingest.formats.telemetry.conventions import BODY, Attributes, flatten
from faultlens.ingest.formats.telemetry.values import instant, text
from faultlens.ingest.json_documents import BrokenJsonError, parse

MESSAGE_KEYS = ("message", "msg", "event", "@m", "@mt", "Message", "log", "body")
LEVEL_KEYS = ("level", "log.level", "levelname", "severity", "severity_text", "lvl", "@l")
TIME_KEYS = ("@timestamp", "timestamp", "time", "ts", "asctime", "created", "@t")
_LOGGER_KEYS = ("logger", "logger_name", "log.logger", "name")
_TRACEBACK = "Traceback (most recent call last):"
_VARIABLE = re.compile(r"\n[ |│]+└ .*")

SEVERITIES = ("trace", "debug", "info", "warn", "error", "fatal")
_LEVELS = {name: name for name in SEVERITIES} | {
    "verbose": "trace",
    "fine": "debug",
    "information": "info",
    "notice": "info",
    "log": "info",
    "warning": "warn",
    "err": "error",
    "exception": "error",
    "severe": "error",
    "dpanic": "error",
    "panic": "fatal",
    "crit": "fatal",
    "critical": "fatal",
    "alert": "fatal",
    "emergency": "fatal",
}


def severity(level: Any) -> str | None:
    """One of `SEVERITIES`, from a level's name or from pino's and bunyan's 10 to 60."""
    if type(level) is int:
        return SEVERITIES[level // 10 - 1] if 10 <= level < 70 else None
    return _LEVELS.get(str(level).lower())


def as_record(message: Any) -> Attributes | None:
    """The object that a message is, or that it spells in JSON."""
    if isinstance(message, str) and message.startswith("{"):
        with suppress(BrokenJsonError):
            message = parse(message)
    return message if isinstance(message, dict) else None


def unpack(body: Any, attributes: Attributes) -> tuple[dict[str, Any], Attributes]:
    """The fields and attributes of an OpenTelemetry log body, which may be a whole record.

    See `split_record`.
    """
    if not (record := as_record(body)):
        return {"body": text(body)}, attributes
    fields, rest = split_record(record)
    return fields, rest | attributes


def split_record(record: Attributes) -> tuple[dict[str, Any], Attributes]:
    """The columns of a log row, and the attributes that are left."""
    rest = dict(from_loguru(record))
    is_message = isinstance(rest.get("body"), str) and rest.keys().isdisjoint(MESSAGE_KEYS[:-1])
    if "body" in rest and not is_message:
        rest[BODY] = rest.pop("body")
    rest = flatten(rest)
    fields = {
        "body": _take(rest, MESSAGE_KEYS, text),
        "severity": _take(rest, LEVEL_KEYS, severity),
        "time_ns": _take(rest, TIME_KEYS, instant),
        "logger": _take(rest, _LOGGER_KEYS, text),
    }
    if caller := re.fullmatch(r"(.+):(\d+)", str(rest.get("caller"))):
        rest = {"code.file.path": caller[1], "code.line.number": caller[2]} | rest
    # Container runtimes and shippers wrap an application's record in one of their own.
    if inner := as_record(fields["body"]):
        inner_fields, inner_rest = split_record(inner)
        stated = {name: value for name, value in inner_fields.items() if value}
        return fields | {"body": None} | stated, rest | inner_rest
    return fields, rest


def from_loguru(record: Attributes) -> Attributes:
    """What loguru's `serialize=True` wrote, in the usual keys. Any other record stays as it is."""
    match record:
        case {
            "text": str(printed),
            "record": {"level": {"no": int(level) | float(level)}, "time": {"repr": time}, **own},
        }:
            parts = flatten({key: own.get(key) for key in ("file", "exception")})
            # Only the formatted text has the frames.
            trace = printed.partition("\n")[2] if own.get("exception") else None
            usual = {
                "message": own.get("message"),
                # A program may add levels of its own. Python counts ten lower than pino.
                "level": severity(min(int(level), 50) + 10),
                "time": time,
                "logger": own.get("name"),
                "code.file.path": parts.get("file.path"),
                "code.line.number": own.get("line"),
                "code.function.name": own.get("function"),
                "exception.type": parts.get("exception.type"),
                "exception.message": parts.get("exception.value"),
                "exception.stacktrace": trace and without_variables(trace),
            }
            stated = {key: value for key, value in usual.items() if value is not None}
            return extra | stated if isinstance(extra := own.get("extra"), dict) else stated
    return record


def without_variables(text: str) -> str:
    """loguru draws values under a traceback's lines, where no name tells redaction of a secret."""
    return _VARIABLE.sub("", text) if "└" in text and _TRACEBACK in text else text


def _take(record: Attributes, keys: tuple[str, ...], read: Any) -> Any:
    """A value that cannot be read stays among the attributes."""
    for key in keys:
        if key in record and (value := read(record[key])):
            del record[key]
            return value
    return None
