"""JSON files: one document, or several in a row as in JSON Lines.

Whole numbers of up to 64 bits are exact. Every value returned can be written with `orjson`, and
is shallow enough to be walked recursively.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import orjson

from faultlens.core.errors import InputError
from faultlens.ingest.sources import Source

# The most that orjson writes.
MAX_DEPTH = 254
_TOO_DEEP = f"JSON nested more than {MAX_DEPTH} levels deep"
_SPACE = re.compile(r"\s*")
# Inside a document, even a pretty-printed one, no line starts with a brace.
_DOCUMENT_START = re.compile(r"\n(?=\{)")
_DECODER = json.JSONDecoder(parse_constant=str, strict=False)


@dataclass(frozen=True, slots=True)
class Document:
    line: int
    value: Any
    # The file holds nothing else.
    is_alone: bool = False


class BrokenJsonError(ValueError):
    def __init__(self, cause: str, line: int = 1) -> None:
        super().__init__(cause)
        self.line = line


def has_key(source: Source, pattern: str) -> bool:
    """Whether the file starts like JSON and has, near its start, a key that matches in any case.

    It needs no whole value, so a file that was cut off is still told for what it is.
    """
    return bool(
        re.match(r"\s*(\[\s*)*\{", source.head)
        and re.search(rf'(?<!\\)"(?:{pattern})"\s*:', source.head, re.IGNORECASE)
    )


def load_document(source: Source) -> Any:
    """The value of a file that must hold exactly one."""
    try:
        return parse(source.text())
    except BrokenJsonError as error:
        raise InputError(source.name, f"line {error.line}: {error}") from None


def load_documents(source: Source) -> tuple[list[Document], list[str]]:
    """The file's values, and a problem for each broken line. Refuses a file without a value."""
    problems: list[str] = []
    return list(stream_documents(source, problems)), problems


def stream_documents(
    source: Source, problems: list[str], text: str | None = None
) -> Iterator[Document]:
    """The same one by one, since a parsed value takes ten times the room of its text."""
    is_empty = True
    for document in _documents(text or source.text(), problems):
        is_empty = False
        yield document
    if is_empty:
        raise InputError(source.name, "; ".join(problems[:3]) or "the file is empty")


def split_documents(text: str) -> tuple[list[Document], list[str]]:
    problems: list[str] = []
    return list(_documents(text, problems)), problems


def _documents(text: str, problems: list[str]) -> Iterator[Document]:
    with suppress(BrokenJsonError):
        yield Document(1, parse(text), is_alone=True)
        return
    line = 1
    # The members of a broken array are not documents, however it is laid out.
    for part in [text] if re.match(r"\s*\[\s*\n", text) else _DOCUMENT_START.split(text):
        try:
            for offset, value in _values(part):
                yield Document(line + offset, value)
        except BrokenJsonError as error:
            problems.append(f"line {line + error.line - 1}: {error}")
        line += part.count("\n") + 1


def parse(text: str) -> Any:
    """Exactly one value. Raises `BrokenJsonError`."""
    values = _values(text)
    first = next(values, None)
    if first is None:
        raise BrokenJsonError("not valid JSON: there is no value")
    if second := next(values, None):
        raise BrokenJsonError("not valid JSON: a second value follows the first", second[0] + 1)
    return first[1]


def _values(text: str) -> Iterator[tuple[int, Any]]:
    """Each value, with the number of lines before it."""
    try:
        value = orjson.loads(text)
    except orjson.JSONDecodeError:
        yield from _loose_values(text)
    else:
        yield 0, _shallow(value, 1)


def _loose_values(text: str) -> Iterator[tuple[int, Any]]:
    """Also takes what loggers write though the standard forbids it: NaN, and half an emoji."""
    end = counted = lines = 0
    while (space := _SPACE.match(text, end)) and (start := space.end()) < len(text):
        lines, counted = lines + text.count("\n", counted, start), start
        try:
            value, end = _DECODER.raw_decode(text, start)
            value = orjson.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
        except RecursionError:
            raise BrokenJsonError(_TOO_DEEP, lines + 1) from None
        except orjson.JSONDecodeError as error:
            raise BrokenJsonError(f"not valid JSON: {error.msg}", lines + 1) from None
        except json.JSONDecodeError as error:
            last = text.rstrip().count("\n") + 1
            cut = error.msg.startswith("Unterminated") or not text[error.pos :].strip()
            cause = "it ends in the middle of a value" if cut else error.msg.lower()
            raise BrokenJsonError(f"not valid JSON: {cause}", min(error.lineno, last)) from None
        except ValueError:
            raise BrokenJsonError("a number has too many digits", lines + 1) from None
        yield lines, _shallow(value, lines + 1)


def _shallow(value: Any, line: int) -> Any:
    # Writing it out is many times faster than walking it in Python.
    try:
        orjson.dumps(value)
    except orjson.JSONEncodeError:
        raise BrokenJsonError(_TOO_DEEP, line) from None
    return value
