"""A large OTLP/JSON file as a short text, in which each run of records is only a place in it.

Parsed, JSON takes ten times the room of its text. What is not strictly valid stays in the text, on
its own line, and so is read or refused as in a small file.
"""

import mmap
import re
import uuid
from collections.abc import Callable, Iterator
from typing import Any

import orjson

from faultlens.ingest.formats.telemetry.otlp_values import camel_case
from faultlens.ingest.sources import Source

LARGE_BYTES = 16 << 20

_LIST = re.compile(rb'"(?:spans|logRecords|log_records)"\s*:\s*\[\s*')
_COMMA = re.compile(rb"\s*,\s*")
# No file can hold it.
_KEY = uuid.uuid4().hex


def _nested(levels: int) -> bytes:
    inner = b"|" + _nested(levels - 1) if levels else b""
    return rb'[{\[](?:[^"{}\[\]]++|"(?:[^"\\\n]++|\\.)*+"' + inner + rb")*+[}\]]"


def documents_of(source: Source) -> tuple[str, Callable[[Any], Any]]:
    """The text to parse, and what makes a request with keys in camel case of each value in it."""
    if source.path.stat().st_size < LARGE_BYTES or not source.encoding.startswith("utf-8"):
        return (text := source.text()), _spelling_of(text)
    source.check_size()
    with (
        source.path.open("rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content,
    ):
        text = b"".join(_kept(content)).decode(source.encoding, errors="replace")
    respell = _spelling_of(text)
    return text, lambda value: _restored(respell(value), source)


def _spelling_of(text: str) -> Callable[[Any], Any]:
    # Looking at the text is far cheaper than looking at every key.
    return camel_case if re.search(r'_[a-z]+"\s*:', text) else lambda value: value


def _restored(value: Any, source: Source) -> Any:
    """With lists that read their records from the file as they are gone through."""
    if isinstance(value, dict):
        return {key: _restored(item, source) for key, item in value.items()}
    if not isinstance(value, list):
        return value
    if any(isinstance(item, dict) and _KEY in item for item in value):
        return _Records(value, source)
    return [_restored(item, source) for item in value]


class _Records(list[Any]):
    def __init__(self, items: list[Any], source: Source) -> None:
        super().__init__(items)
        self._source = source

    def __iter__(self) -> Iterator[Any]:
        with self._source.path.open("rb") as file:
            for item in super().__iter__():
                if isinstance(item, dict) and _KEY in item:
                    file.seek(item[_KEY][0])
                    text = f"[{file.read(item[_KEY][1]).decode()}]"
                    yield from _spelling_of(text)(orjson.loads(text))
                else:
                    yield item


def _kept(content: mmap.mmap) -> Iterator[bytes]:
    # Compiled here, so that no command's start waits for it.
    runs = re.compile(rb"%b(?:\s*,\s*%b){0,511}+" % (_nested(24), _nested(24)))
    copied = position = 0
    while opening := _LIST.search(content, position):
        position = opening.end()
        while (run := runs.match(content, position)) and _is_valid(records := run[0]):
            yield content[copied:position]
            yield orjson.dumps({_KEY: [position, len(records)]}) + b"\n" * records.count(b"\n")
            copied = position = run.end()
            # Pages that were read count as this process's memory until they are given back.
            content.madvise(mmap.MADV_DONTNEED)
            if comma := _COMMA.match(content, position):
                position = comma.end()
    yield content[copied:]


def _is_valid(records: bytes) -> bool:
    try:
        orjson.loads(b"[%b]" % records)
    except orjson.JSONDecodeError:
        return False
    return True
