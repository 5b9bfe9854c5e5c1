"""Ids, numbers and times as producers spell them. What cannot be read raises `ValueError`."""

import base64
import re
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

import orjson

_INT64 = range(-(1 << 63), 1 << 63)
_HEX = re.compile(r"(?:0x)?([0-9a-f]+)")
_LOWER_HEX = re.compile(r"0*+[0-9a-f]+")
_NUMBER = re.compile(r"-?\d{1,30}(\.\d+)?([eE][-+]?\d\d?)?")
DATE_TIME = re.compile(
    r"(?P<day>\d{4}[-/]\d\d[-/]\d\d)[T ](?P<clock>\d\d:\d\d:\d\d)(?:[.,](?P<fraction>\d+))?"
    r"(?P<zone>Z| ?[-+]\d\d:?\d\d\b| UTC\b)?"
)


def text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value or None
    return to_json(value)


def to_json(value: Any) -> str:
    return orjson.dumps(value, option=orjson.OPT_SORT_KEYS).decode()


def hex_id(value: Any, digits: int, *, trimmed: bool = False) -> str | None:
    """Lower-case hex, from hex or base64. None for the empty or zero id, which means no id.

    A 64-bit trace id is padded, as it is when it crosses into a 128-bit system. `trimmed` is for
    producers that drop leading zeros.
    """
    if not value:
        return None
    if isinstance(value, str):
        if len(value) == digits and _LOWER_HEX.fullmatch(value):
            return value
        found = _HEX.fullmatch(value.lower())
        if found and (len(found[1]) in (16, digits) or (trimmed and len(found[1]) < digits)):
            return found[1].zfill(digits) if found[1].strip("0") else None
        if re.fullmatch(rf"[\w+/-]{{{-(-digits * 2 // 3)}}}=*", value, re.ASCII):
            return hex_id(base64.urlsafe_b64decode(value + "==").hex(), digits)
    raise ValueError(f"the id {value!r:.50} is not {digits} hex digits or their base64")


def optional_id(value: Any, digits: int) -> str | None:
    """An id from a free-form field, where `trace_id` may hold anything."""
    # Without the check for hex, any word of the right length would pass for base64.
    if isinstance(value, str) and _HEX.fullmatch(value := value.lower().replace("-", "")):
        return hex_id(value, digits) if len(value.removeprefix("0x")) in (16, digits) else None
    return None


def whole(value: Any, scale: int = 1) -> int:
    """A number, or its digits, times `scale`. It never passes through a float."""
    if type(value) is int or (type(value) is str and value.isdecimal()):
        return int(value) * scale
    if not _NUMBER.fullmatch(str(value)):
        raise ValueError(f"{value!r:.50} is not a number")
    return int(Decimal(str(value)) * scale)


def int64(value: Any) -> int | None:
    """A whole number. None for what is no number, or too large for a column."""
    try:
        number = whole(value)
    except ValueError:
        return None
    return number if number in _INT64 else None


def instant(value: Any) -> int | None:
    """Nanoseconds since 1970, from a date and time (UTC unless it says) or a Unix time."""
    if isinstance(value, str) and (found := DATE_TIME.fullmatch(value)):
        zone = (found["zone"] or "").strip().replace("UTC", "")
        try:
            moment = datetime.fromisoformat(
                f"{found['day'].replace('/', '-')}T{found['clock']}{zone}"
            )
        except ValueError:
            return None
        seconds = int(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())
        return seconds * 10**9 + int((found["fraction"] or "")[:9].ljust(9, "0"))
    # Between 1973 and 5138 the size of a Unix time tells its unit.
    size = int64(value) or 0
    for scale in (10**9, 10**6, 10**3, 1):
        if 10**17 <= size * scale < 10**20:
            return whole(value, scale)
    return None
