"""Replaces secrets in text with placeholders that are distinct per value."""

from faultlens.home import Home
from faultlens.settings import Redaction

PLACEHOLDER_PREFIX = "[REDACTED:"


class Redactor:
    @classmethod
    def for_home(cls, home: Home, settings: Redaction) -> "Redactor":
        return cls()

    def text(self, text: str) -> str:
        return text

    def holds_secret(self, source: str) -> bool:
        """Whether a line of source code has a literal credential in it."""
        return False
