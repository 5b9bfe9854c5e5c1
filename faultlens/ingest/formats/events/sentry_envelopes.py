"""Splits a Sentry envelope: a header line, then a header line and a payload for each item."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from faultlens.core.decoding import decode
from faultlens.ingest.formats.telemetry.values import whole
from faultlens.ingest.json_documents import BrokenJsonError, parse

_LINE = re.compile(rb"\s*([^\n]*)\n?")
_ITEM_HEADERS = frozenset(
    {"length", "content_type", "filename", "file_name", "attachment_type", "item_count", "platform"}
)
_JSON_ITEMS = ("event", "transaction", "log")


@dataclass(frozen=True)
class EnvelopeItem:
    type: str
    payload: bytes
    envelope: dict[str, Any]


def is_envelope(head: str) -> bool:
    lines = re.split(r"\n\s*", head.lstrip(), maxsplit=2)[:2]
    with suppress(BrokenJsonError):
        match [parse(line) for line in lines]:
            case [dict(envelope), {"type": str(), **item}]:
                # Two lines of a JSON log may have a `type` too, but they have more besides.
                return "type" not in envelope and item.keys() <= _ITEM_HEADERS
    return False


def items(data: bytes) -> Iterator[EnvelopeItem]:
    """The items that hold evidence, of one envelope or of several in a row."""
    envelope: dict[str, Any] = {}
    position = 0
    while (line := _line(data, position))[1]:
        header, position = parse(decode(line[1])), line.end()
        if "type" not in header:
            envelope = header
        elif header["type"] in _JSON_ITEMS:
            # By line, since a stated length no longer holds once the file was edited or scrubbed.
            payload = _line(data, position)
            position = payload.end()
            yield EnvelopeItem(header["type"], payload[1], envelope)
        elif (length := header.get("length")) is not None:
            position = min(position + max(whole(length), 0), len(data))
        else:
            position = _line(data, position).end()


def _line(data: bytes, position: int) -> re.Match[bytes]:
    line = _LINE.match(data, position)
    assert line, "the pattern matches the empty text"
    return line
