"""Signed links to reports: whoever holds one can read that report, and no other."""

import hmac
import secrets

from faultlens.core.atomic_write import write_file
from faultlens.core.home import Home

DEFAULT_PORT = 4318


def report_url(home: Home, case_id: str) -> str:
    """It works while `faultlens serve` runs. A page from the UI may not link to a local file."""
    address = (
        home.address.read_text() if home.address.exists() else f"http://127.0.0.1:{DEFAULT_PORT}"
    )
    return f"{address}/reports/{case_id}?signature={signature_of(home, case_id)}"


def is_signed(home: Home, what: str, signature: str) -> bool:
    return hmac.compare_digest(signature_of(home, what).encode(), signature.encode())


def signature_of(home: Home, what: str) -> str:
    if not home.link_key.exists():
        write_file(home.link_key, secrets.token_bytes(32), keep_existing=True)
    return hmac.digest(home.link_key.read_bytes(), what.encode(), "sha256").hex()[:32]
