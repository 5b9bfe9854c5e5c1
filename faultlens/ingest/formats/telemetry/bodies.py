"""Request bodies, and the fingerprint that stands in for one that may not be kept."""

import re
from typing import Any
from urllib.parse import parse_qs

from faultlens.core.hashing import digest
from faultlens.ingest.json_documents import BrokenJsonError, parse

_FORM = re.compile(r"[\w.%\[\]-]+=[^&=\s]*(&[\w.%\[\]-]+=[^&=\s]*)*")


def parse_body(body: Any) -> Any:
    """JSON and forms become values. Other text stays as it is."""
    if not isinstance(body, str):
        return body
    if body.lstrip().startswith(("{", "[")):
        try:
            return parse(body)
        except BrokenJsonError:
            return body
    # Padded base64 looks like a form with one empty field, and its "name" would be the content.
    if _FORM.fullmatch(body) and "=" in body.rstrip("="):
        fields = parse_qs(body, keep_blank_values=True)
        return {name: values if values[1:] else values[0] for name, values in fields.items()}
    return body


def fingerprint(body: Any) -> str | None:
    """A hash of keys and types. Values, key order and the lengths of lists do not count."""
    return None if body in (None, "") else digest(_shape(body))


def _shape(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{key!r}:{_shape(value[key])}" for key in sorted(value)) + "}"
    if isinstance(value, list):
        return "[" + ",".join(sorted(set(map(_shape, value)))) + "]"
    # JSON has one kind of number, and producers write 2.0 as 2.
    return "number" if type(value) in (int, float) else type(value).__name__
