"""Redacts JSON, keeping its shape."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from faultlens.store.redaction.commands import COMMAND_RULE
from faultlens.store.redaction.names import Sense
from faultlens.store.redaction.redactor import PLACEHOLDER, PLACEHOLDER_PREFIX, Finding, Redactor
from faultlens.store.redaction.values import cookie_values, is_secret, scheme_length

REQUEST_BODY = "request_body"
# For JSON, beside the rules' own hints: bodies, escapes that would hide a secret from those hints.
HINT = r'body(?:\.content)?\\*"|\\[u/nrt]'

_BODY_PATHS = (".http.request.body", ".http.request.body.content")
# In a document these are source code, ids and places, which are used again and must stay exact.
_EXACT = frozenset({"diff", "commit", "id", "tree", "repo", "folder", "run_id", "last_green"})
# These hold commits, among other things.
_COMMITS = frozenset({"good", "bad", "parent", "candidates"})
_COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_COLLECTION = re.compile(r"(?i)(?:secrets|passwords|credentials|creds|tokens|keys)$")

Rewrite = Callable[[str], str]


def rewrite_json(text: str, rewrite: Callable[[Any], Any], otherwise: Rewrite) -> str:
    """The same text if `rewrite` changes nothing. `otherwise` takes text that is not JSON."""
    try:
        value = json.loads(text)
        rewritten = rewrite(value)
        if rewritten == value:
            return text
        serialized = json.dumps(rewritten, ensure_ascii=False, separators=(",", ":"))
        # A lone surrogate becomes the escape that it came as.
        return serialized.encode(errors="backslashreplace").decode()
    except (ValueError, RecursionError):
        return otherwise(text)


def map_strings(value: Any, rewrite: Rewrite, *, is_document: bool) -> Any:
    """Rewrite every string, keys included, whatever it stands under."""
    if isinstance(value, dict):
        return {
            rewrite(key): member
            if is_document and _is_exact(key, member)
            else map_strings(member, rewrite, is_document=is_document)
            for key, member in value.items()
        }
    if isinstance(value, list):
        return [map_strings(member, rewrite, is_document=is_document) for member in value]
    return rewrite(value) if isinstance(value, str) else value


def _is_exact(key: str, value: Any) -> bool:
    values = value if isinstance(value, list) else [value]
    return key in _EXACT or (
        key in _COMMITS and all(isinstance(one, str) and _COMMIT.fullmatch(one) for one in values)
    )


def _is_flag_or_header(text: str) -> bool:
    """Node lists the names and values of headers in turn."""
    return text.lower().startswith(("--", "x-")) or text.lower() in ("authorization", "cookie")


@dataclass
class FieldRedactor:
    """Redacts JSON that came from outside, where a key can mark its value as a secret."""

    redactor: Redactor
    text: Rewrite
    found: list[Finding]

    def redact(self, value: Any, path: str, label: str | None = None) -> Any:
        """`label` is the sensitive name that the value stands under, if any."""
        if isinstance(value, dict):
            return self._object(value, path, label)
        if isinstance(value, list):
            return [
                self.redact(member, path, self._label_before(value, index) or label)
                for index, member in enumerate(self._without_passwords(value))
            ]
        if value is None or isinstance(value, bool):
            return value
        if label and (hidden := self._hidden(label, str(value))):
            return hidden
        if isinstance(value, str) and value.startswith(("{", "[")):
            return rewrite_json(value, lambda inner: self.redact(inner, path), self.text)
        return self.text(value) if isinstance(value, str) else value

    def _object(self, members: dict[str, Any], path: str, label: str | None) -> dict[str, Any]:
        # What a map of secrets holds is judged as if it stood under a plain `key`.
        fallback = "key" if label and _COLLECTION.search(label) else None
        if label and self.redactor.names.sense(label) not in (Sense.SECRET, Sense.LISTED):
            label = None
        # As in `{"name": "password", "value": ...}`.
        named = self._sensitive(members.get("name") or members.get("key") or members.get("Name"))
        redacted = {}
        for key, member in members.items():
            below = f"{path[-40:]}.{key}"
            if below.endswith(_BODY_PATHS) and self._drops(member):
                self.found.append(Finding(REQUEST_BODY, ""))
            else:
                own = named if key in ("value", "Value") else self._sensitive(key)
                redacted[self.text(key)] = self.redact(member, below, label or own or fallback)
        return redacted

    def _without_passwords(self, arguments: list[Any]) -> list[Any]:
        """A command's arguments say what they are only together."""
        if len(arguments) < 2 or not all(isinstance(argument, str) for argument in arguments):
            return arguments
        line = " ".join(arguments)
        for secret in {line[slice(*span)] for span in COMMAND_RULE.find(line)}:
            if PLACEHOLDER_PREFIX not in secret:
                self.found.append(Finding(COMMAND_RULE.name, secret))
                hidden = self.redactor.placeholder(secret)
                arguments = [
                    one.removesuffix(secret) + hidden if place and one.endswith(secret) else one
                    for place, one in enumerate(arguments)
                ]
        return arguments

    def _drops(self, body: Any) -> bool:
        return body is not None and not self.redactor.keeps_request_bodies

    def _label_before(self, members: list[Any], index: int) -> str | None:
        """A header as a pair, or a flag among a command's arguments."""
        before = members[index - 1] if index else None
        if isinstance(before, str) and (len(members) == 2 or _is_flag_or_header(before)):
            return self._sensitive(before) if "=" not in before and " " not in before else None
        return None

    def _sensitive(self, name: object) -> str | None:
        return name if isinstance(name, str) and self.redactor.names.sense(name) else None

    def _hidden(self, label: str, value: str) -> str | None:
        sense = self.redactor.names.sense(label)
        if not sense or not is_secret(label, sense, value):
            return None
        pieces: list[str] = []
        position = 0
        spans = list(cookie_values(label, value, 0)) or [(scheme_length(value), len(value))]
        for start, end in spans:
            if (secret := value[start:end]) and not PLACEHOLDER.fullmatch(secret):
                self.found.append(Finding("field", secret))
                pieces += (value[position:start], self.redactor.placeholder(secret))
                position = end
        return self.text("".join(pieces) + value[position:])
