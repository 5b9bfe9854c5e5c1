"""Replaces secrets in text with placeholders that are distinct per value."""

import hmac
import os
import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from faultlens.core.atomic_write import write_file
from faultlens.core.errors import StoreError
from faultlens.core.home import Home
from faultlens.core.settings import Redaction
from faultlens.core.source.roles import is_test_path
from faultlens.store.redaction.catalog import CATALOG_RULE
from faultlens.store.redaction.contexts import context_rules, field_rule
from faultlens.store.redaction.diffs import edits
from faultlens.store.redaction.known import (
    assigned_secrets,
    environment_rules,
    is_distinctive,
    known_rules,
    occurrences,
)
from faultlens.store.redaction.names import Names
from faultlens.store.redaction.rule import Rule, TextRange
from faultlens.store.redaction.shapes import shape_rules
from faultlens.store.redaction.values import looks_random

PLACEHOLDER_PREFIX = "[REDACTED:"
PLACEHOLDER = re.compile(r"(\[REDACTED:[a-z_]+:[0-9a-f]{12}\])")

_KEY_BYTES = 32
_LONGER_THAN_A_WORD = 12
# A placeholder ends a word, which can lay bare a secret that was glued to the one before.
_PASSES = 4


class Finding(NamedTuple):
    rule: str
    value: str


class Redactor:
    """Methods that take `found` add to it what they removed."""

    def __init__(self, key: bytes, settings: Redaction) -> None:
        self._key = key
        self.keeps_request_bodies = settings.keep_request_bodies
        self.names = Names(settings.fields)
        self.patterns = [re.compile(pattern) for pattern in settings.patterns]
        self._shapes = shape_rules(self.patterns)
        variables, contexts = environment_rules(self.names, os.environ), context_rules(self.names)
        field = field_rule(self.names)
        # These need no context.
        self._anywhere = [*self._shapes, CATALOG_RULE, *variables]
        self._rules = [*self._anywhere, *contexts, field]
        # Every text that a rule would change matches a hint or one of the user's patterns. As one
        # pattern they outgrow RE2's automaton, and take twenty times as long.
        self.hints = [
            "(?i)" + "|".join(rule.hint for rule in group if rule.hint)
            for group in (self._shapes + variables, [CATALOG_RULE], contexts, [field])
        ]
        self._learnt: set[str] = set()
        self.placeholder = lru_cache(maxsize=1 << 12)(self._placeholder)

    @classmethod
    def for_home(cls, home: Home, settings: Redaction) -> "Redactor":
        path = home.redaction_key
        try:
            if not path.exists():
                write_file(path, os.urandom(_KEY_BYTES), keep_existing=True)
            key = path.read_bytes()
        except OSError as error:
            raise StoreError(f"{path}: {error.strerror}") from None
        if len(key) != _KEY_BYTES:
            raise StoreError(f"{path}: this key is damaged; restore it, or delete it for a new one")
        return cls(key, settings)

    def learn(self, text: str, value: str = "") -> None:
        """From now on removes the secrets of this text wherever they stand, even with no name.

        `value` is removed as well, whatever it looks like, unless it could be an everyday word.
        """
        words = filter(looks_random, re.split(r"""[\s="']+""", text))
        named = (text[slice(*span)] for span in self.credential_spans(text, is_dotenv=True))
        secrets = set(filter(is_distinctive, {*self.credentials_in(text), *named, *words, value}))
        secrets = (
            secrets | {value} if len(value) >= _LONGER_THAN_A_WORD else secrets
        ) - self._learnt
        for rule in known_rules(set(filter(str.isprintable, secrets))):
            self._anywhere.append(rule)
            self._rules.append(rule)
            self.hints.append(rule.hint or "")
        self._learnt |= secrets

    def text(self, text: str, found: list[Finding] | None = None) -> str:
        removed: list[Finding] = []
        for _ in range(_PASSES):
            before = len(removed)
            text = self._replace(text, self._spans, removed)
            if len(removed) == before:
                break
            text = self.again(text, {finding.value for finding in removed[before:]}, removed)
        if found is not None:
            found += removed
        return text

    def again(self, text: str, secrets: Iterable[str], found: list[Finding]) -> str:
        """Remove secrets that were found elsewhere."""
        find = occurrences(set(filter(is_distinctive, secrets)))
        return self._replace(text, lambda part: ((span, "repeat") for span in find(part)), found)

    def credentials_in(self, text: str) -> set[str]:
        """All that redaction would remove, but for personal data."""
        return {text[slice(*span)] for span, _ in self._spans(text, credentials_only=True)}

    def credential_spans(self, text: str, *, is_dotenv: bool) -> list[TextRange]:
        """Where they stand, in order. In a .env file a value is never code, and ends its line."""
        spans = list(self._spans(text, credentials_only=True))
        spans += ((span, "field") for span in assigned_secrets(self.names, text) if is_dotenv)
        return [span for span, _ in _merged(spans)]

    def holds_secret(self, source: str) -> bool:
        """Whether source code has a literal credential in it."""
        return any(self._credentials(source, self._rules))

    def adds_secret(self, diff: str) -> bool:
        """Whether a patch brings in a credential that the lines it shows did not hold before."""
        changes = list(edits(diff))
        existing = "\n".join(change.existing for change in changes)
        return any(self.is_secret_added(change.path, change.added, existing) for change in changes)

    def is_secret_added(self, path: str, added: str, existing: str) -> bool:
        """Tests make up passwords, so there a value counts only by its form or if it is known."""
        rules = self._anywhere if is_test_path(path) else self._rules
        return any(secret not in existing for secret in self._credentials(added, rules))

    def _credentials(self, source: str, rules: list[Rule]) -> Iterator[str]:
        for part in PLACEHOLDER.split(source)[::2]:
            for rule in rules:
                for span in rule.find(part) if rule.is_credential else ():
                    if rule.name != "field" or _is_literal_credential(part, span):
                        yield part[slice(*span)]

    def _placeholder(self, value: str) -> str:
        # Named for what the value is, not for where it stood, so that it is the same everywhere.
        whole = (0, len(value))
        kind = next((rule.name for rule in self._shapes if whole in rule.find(value)), "secret")
        code = hmac.digest(self._key, value.encode(errors="backslashreplace"), "sha256")
        return f"{PLACEHOLDER_PREFIX}{kind}:{code.hex()[:12]}]"

    def _spans(
        self, text: str, *, credentials_only: bool = False
    ) -> Iterator[tuple[TextRange, str]]:
        for rule in self._rules:
            for span in rule.find(text) if rule.is_credential or not credentials_only else ():
                yield span, rule.name

    def _replace(
        self,
        text: str,
        find: Callable[[str], Iterable[tuple[TextRange, str]]],
        found: list[Finding],
    ) -> str:
        pieces: list[str] = []
        for index, part in enumerate(PLACEHOLDER.split(text)):
            position = 0
            for (start, end), rule in _merged(find(part)) if part and index % 2 == 0 else ():
                found.append(Finding(rule, part[start:end]))
                pieces += (part[position:start], self.placeholder(part[start:end]))
                position = end
            pieces.append(part[position:])
        return "".join(pieces)


def _merged(spans: Iterable[tuple[TextRange, str]]) -> list[tuple[TextRange, str]]:
    """Spans that overlap become one, so that no end of a secret is left over."""
    merged: list[tuple[TextRange, str]] = []
    for (start, end), rule in sorted(spans, key=lambda found: found[0][0]):
        if merged and start < merged[-1][0][1]:
            (first, last), rule = merged.pop()
            start, end = first, max(last, end)
        if start < end:
            merged.append(((start, end), rule))
    return merged


def _is_literal_credential(line: str, span: TextRange) -> bool:
    """A message, a variable or a phone number under a sensitive name is not one."""
    value = line[slice(*span)]
    if len(value) < 6 or " " in value or not any(map(str.isalpha, value)):
        return False
    return line[span[0] - 1] in "\"'`" or not value.replace("_", "").isalpha()
