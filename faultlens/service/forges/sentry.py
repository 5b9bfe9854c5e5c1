"""The webhooks of a Sentry integration: `error`, and `event_alert` from an alert rule."""

import hmac
from collections.abc import Mapping
from typing import Any


def is_signed(secret: str, headers: Mapping[str, str], body: bytes) -> bool:
    expected = hmac.digest(secret.encode(), body, "sha256").hex()
    return hmac.compare_digest(expected.encode(), headers.get("sentry-hook-signature", "").encode())


def event_of(payload: Any) -> dict[str, Any] | None:
    """None for the other resources. An issue has no stack trace, only an address to ask at."""
    match payload:
        case {"data": {"event": {"event_id": _} as event} | {"error": {"event_id": _} as event}}:
            # A reader tells the format from the first bytes, and Sentry sorts its keys.
            return {"event_id": event["event_id"], "platform": event.get("platform"), **event}
    return None
