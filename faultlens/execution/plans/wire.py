"""A request as it is sent."""

import json
import re
from urllib.parse import quote, urlencode

from faultlens.execution.plans.models import Request

_FORM = "application/x-www-form-urlencoded"
_PLACEHOLDER = re.compile(r"(?:\[|%5B)REDACTED(?::|%3A)([a-z_]+)(?::|%3A)([0-9a-f]{12})(?:\]|%5D)")
# Reserved for tests, and of a form that passes a service's validation as the original did.
_STAND_INS = {"email": "user-{}@example.com", "phone": "+12025550100", "card": "4242" * 4}


def on_the_wire(request: Request) -> Request:
    """The request with a text body, a content type, and stand-ins for what redaction removed."""
    headers, body = {name.lower(): v for name, v in request.headers.items()}, request.body
    if isinstance(body, dict) and headers.get("content-type", "").startswith(_FORM):
        body = urlencode(body, doseq=True)
    elif body is not None and not isinstance(body, str):
        body = json.dumps(body, ensure_ascii=False)
        headers.setdefault("content-type", "application/json")
    is_form = headers.get("content-type", "").startswith(_FORM)
    return request.model_copy(
        update={
            "request": _filled(request.request, escaped=True),
            "headers": {name: _filled(value) for name, value in headers.items()},
            "body": body if body is None else _filled(body, escaped=is_form),
        }
    )


def _filled(text: str, *, escaped: bool = False) -> str:
    def stand_in(found: re.Match[str]) -> str:
        value = _STAND_INS.get(found[1], "redacted-{}").format(found[2])
        return quote(value) if escaped else value

    return _PLACEHOLDER.sub(stand_in, text)
