"""Finds secrets again where nothing around them gives them away."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping

from faultlens.store.redaction.names import Names, Sense
from faultlens.store.redaction.rule import WORD_START, Rule, TextRange
from faultlens.store.redaction.values import is_secret, looks_random, looks_secret, scheme_length

_PREFIX = 6
_LONG = 16
_STARTS = re.compile(rf"{WORD_START}(?=(.{{{_PREFIX}}}))", re.DOTALL)
_ASSIGNMENT = re.compile(
    r"""(?m)^[# \t]*(?:export )?(\w+)[ \t]*=[ \t]*"""
    r"""(?:"((?:\\.|[^"\\])*+)"|'([^']*+)'|(\S++(?:[ \t]++(?!#)\S++)*+))"""
)
_NAME = re.compile(r"[a-z]{1,12}(?:[_.-][a-z]{1,12})?")


def is_distinctive(secret: str) -> bool:
    """A password such as `postgres` cannot be removed everywhere without harm."""
    return looks_secret(secret.replace(" ", "_")) and not _NAME.fullmatch(secret)


def environment_rules(names: Names, variables: Mapping[str, str]) -> list[Rule]:
    """Finds the values of the variables whose names mark them as secrets.

    A short password of plain words is passed over, since it may name a folder or a database too.
    """
    secrets = {
        value
        for name, value in variables.items()
        if (sense := names.sense(name))
        and sense not in (Sense.UNLIKELY, Sense.PERSONAL)
        and value.isprintable()
        and not value.startswith("/")
        and is_secret(name, sense, value)
        and is_distinctive(value)
        and (looks_random(value) or len(value) >= _LONG)
    }
    return known_rules(secrets)


def assigned_secrets(names: Names, text: str) -> Iterator[TextRange]:
    """The whole values of the lines `NAME=value` whose names mark them as secrets."""
    for line in _ASSIGNMENT.finditer(text):
        name, value = line[1], line.lastindex or 0
        sense = names.sense(name)
        if sense and sense is not Sense.PERSONAL and is_secret(name, sense, line[value]):
            yield line.start(value) + scheme_length(line[value]), line.end(value)


def known_rules(secrets: set[str]) -> list[Rule]:
    # The start of each, as far as JSON spells it the same.
    hint = "|".join(re.escape(re.split(r'["\\]', secret)[0][:_LONG]) for secret in sorted(secrets))
    return [Rule("variable", f"(?:{hint})", occurrences(secrets))] if secrets else []


def occurrences(secrets: set[str]) -> Callable[[str], Iterator[TextRange]]:
    """Finds them as whole words, in one pass however many they are."""
    lengths: defaultdict[str, set[int]] = defaultdict(set)
    for secret in secrets:
        lengths[secret[:_PREFIX]].add(len(secret))

    def find(text: str) -> Iterator[TextRange]:
        # Plain search is far quicker while they are few.
        if len(secrets) < 50 and not any(secret in text for secret in secrets):
            return
        for match in _STARTS.finditer(text):
            for length in lengths.get(match[1], ()):
                start, end = match.start(), min(match.start() + length, len(text))
                if text[start:end] in secrets and not text[end : end + 1].isalnum():
                    yield start, end

    return find
