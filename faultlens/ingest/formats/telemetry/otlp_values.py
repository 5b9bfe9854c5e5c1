"""OTLP's typed values in their JSON encoding."""

import math
import re
from typing import Any

from faultlens.ingest.formats.telemetry.conventions import Attributes
from faultlens.ingest.formats.telemetry.values import int64, whole


def attributes_of(holder: dict[str, Any], key: str = "attributes") -> Attributes:
    pairs = holder.get(key) or {}
    # The protobuf decoder has unpacked them already.
    if type(pairs) is dict:
        return pairs
    return {pair.get("key", ""): any_value(pair.get("value")) for pair in pairs}


def any_value(value: Any) -> Any:
    if type(value) is not dict:
        return value
    if string := value.get("stringValue"):
        return string
    for kind, held in value.items():
        if held is None:
            continue
        if kind in ("stringValue", "boolValue", "bytesValue"):
            return held
        if kind == "intValue":
            number = int64(held)
            return held if number is None else number
        if kind == "doubleValue":
            return double(held)
        if kind == "arrayValue":
            return [any_value(item) for item in held.get("values") or ()]
        if kind == "kvlistValue":
            return attributes_of(held, "values")
        raise ValueError(f"{kind!r:.50} is not a kind of OTLP value")
    return None


def double(value: Any) -> float | str:
    """JSON has no NaN or infinity, so these are kept as words."""
    number = float(value)
    return number if math.isfinite(number) else str(number)


def enum(value: Any, prefix: str, names: tuple[str | None, ...]) -> str | None:
    """The name of an enum's member, given its number or its name with or without the prefix."""
    if isinstance(value, str) and not value.isdecimal():
        name = value.lower().removeprefix(prefix)
        if name not in (*names, "unspecified", "unset", ""):
            raise ValueError(f"{value!r:.50} is not a {prefix.replace('_', ' ').strip()}")
        return name if name in names else None
    number = value if type(value) is int else whole(value or 0)
    return names[number] if 0 <= number < len(names) else None


def camel_case(value: Any) -> Any:
    """The value with its keys in camel case.

    In OTLP every key is a field's name. The user's own keys are values, and stay.
    """
    if isinstance(value, list):
        return [camel_case(item) for item in value]
    if isinstance(value, dict):
        return {
            re.sub(r"_([a-z])", lambda found: found[1].upper(), key): camel_case(item)
            for key, item in value.items()
        }
    return value
