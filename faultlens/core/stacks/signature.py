"""What makes two errors the same error.

A signature leaves out what changes from run to run and from commit to commit: line numbers,
values, addresses and temporary names.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from faultlens.core.hashing import digest
from faultlens.core.stacks.models import Frame, Stack
from faultlens.core.stacks.wording import without_values

# Raise it whenever a change here would give a stored error another signature.
VERSION = 2

_VOLATILE = re.compile(
    r"""
      (?:[A-Za-z]:)?(?:[\\/][\w.@+~-]+){2,}[\\/]?    # absolute paths
    | \[REDACTED:[^\]]*\]
    | \b0x[0-9a-fA-F]+
    | \b[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}\b
    | \b(?=[a-f]*\d)[0-9a-f]{6,}\b
    | (?P<number>(?<!\w)-?\d+(?:\.\d+)?(?:e[-+]?\d+)?) | \d+
    """,
    re.VERBOSE,
)
# A signature masks these as hex ids. Only one with more digits is taken for an id or a time.
_LONG_NUMBER = re.compile(r"\d{6,9}")
# Dates and times of day, which differ between any two runs.
_TIME = re.compile(
    r"""
      (?<!\d)20\d\d([-./_]?)[01]\d\1[0-3]\d(?:[T_-]?\d{6}|(?![\d.]\d|\d))
    | (?<!\d)\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?!\d)
    | \b(?:date|datetime|time)\([\d, ]+
    """,
    re.VERBOSE,
)
# How a runner words and shortens the two sides of a comparison depends on its verbosity.
_ASSERTION = re.compile(r"Assertion|ComparisonFailure|DocTestFailure")
_LIBRARY = re.compile(
    r"(site|dist)-packages|node_modules|/lib/python\d|^node:|^<|/pkg/mod/|/src/(runtime|testing)/"
    r"|^/rustc/|/\.cargo/|^/usr/include/|^(System|Microsoft|Xunit|NUnit)/"
    r"|^(javax?|jdk|sun|junit|org/(junit|opentest4j|assertj|hamcrest|testng))/"
)
_MESSAGE_LENGTH = 160
_PLACEHOLDER = re.compile(r"\[REDACTED:[^\]]*\]")
# A missing value is another failure than a wrong one.
_SECRET = re.compile(r"(?!(?:None|null|nil|undefined)\b)[^\s\"']+")
# The error of a test that ran past its time limit.
TIMEOUT = "TestTimeout"
# These strike wherever the code happens to be, so neither place nor wording tells them apart.
_PLACELESS = (TIMEOUT, "RecursionError", "StackOverflowError")


@dataclass(frozen=True)
class Signature:
    type: str
    # The first line of the message, with its volatile parts masked.
    message: str
    # The innermost frame of the project's own code.
    path: str | None
    function: str | None
    statement: str | None
    # Reruns showed that it does, as when it lists a set.
    message_varies: bool = False
    # If secrets were removed from the message, the masked text before, between and after them.
    around_secrets: tuple[str, ...] = field(default=(), compare=False)

    @classmethod
    def of(cls, stack: Stack) -> "Signature":
        raised = stack.exceptions[0]
        type_ = (raised.type or "").rpartition(".")[2]
        if type_ in _PLACELESS:
            return cls(type_, "", None, None, None)
        first_line = raised.summary[: 4 * _MESSAGE_LENGTH]
        site = _site(stack) or Frame("")
        return cls(
            type=type_,
            message=_VOLATILE.sub("_", first_line)[:_MESSAGE_LENGTH].strip(),
            path=site.path or None,
            function=site.function and site.function.rpartition(".")[2],
            statement=site.code and " ".join(site.code.split()),
            around_secrets=_around_secrets(first_line),
        )

    @property
    def is_assertion(self) -> bool:
        return bool(_ASSERTION.search(self.type))

    @property
    def is_blank(self) -> bool:
        """Whether it says only that a test failed, as CTest's reports often do."""
        return not (self.type or self.path) and self.message in ("", "Failed")

    @property
    def wording(self) -> str:
        """The message without the values that it quotes. With no place, it is all there is."""
        return without_values(self.type, self.message) if self.path else self.message

    @property
    def id(self) -> str:
        what = self.statement if self.is_assertion and self.statement else self.wording
        return digest(self.type, what, self.path, self.function)

    def matches(self, other: "Signature") -> bool:
        """Whether both describe one failure, judged by what both of them know.

        Looser than equal ids: a report may lack the type or the frames, and between two commits
        either the file or the function may have been renamed. Quoted values do count here, since a
        rerun that fails on another value has not shown the reported failure.
        """
        if self.type and other.type and self.type != other.type:
            return False
        same_function = self.function is not None and self.function == other.function
        if self.path and other.path and self.path != other.path and not same_function:
            return False
        if self.is_assertion and self.statement and other.statement:
            return self._has_statement_of(other)
        if (
            self.function
            and other.function
            and not same_function
            and not self._has_statement_of(other)
        ):
            return False
        if self.message_varies or other.message_varies:
            # Then the place is all that there is to go by.
            return bool(self.statement) and self._has_statement_of(other)
        # A report with no message at all says only that the test failed.
        return self._has_message_of(other) or not (self.type or self.message)

    def _has_message_of(self, other: "Signature") -> bool:
        return (
            self.message == other.message
            or _fills(self.around_secrets, other.message)
            or _fills(other.around_secrets, self.message)
        )

    def _has_statement_of(self, other: "Signature") -> bool:
        one, two = self.statement or "", other.statement or ""
        if one == two or (_PLACEHOLDER.search(one) and _PLACEHOLDER.search(two)):
            return one == two
        return _fills(_PLACEHOLDER.split(one), two) or _fills(_PLACEHOLDER.split(two), one)


def numbers_in(message: str) -> list[str]:
    """The numbers that a signature masks, less those in a path, an id, a name or a time."""
    masked = _VOLATILE.finditer(_TIME.sub(" ", message))
    return [found[0] for found in masked if found["number"] or _LONG_NUMBER.fullmatch(found[0])]


def _around_secrets(line: str) -> tuple[str, ...]:
    parts = _PLACEHOLDER.split(line)
    return tuple(_VOLATILE.sub("_", part) for part in parts) if len(parts) > 1 else ()


def _fills(around: Sequence[str], text: str) -> bool:
    """Whether `text` is the same but for the secrets, which it still holds.

    That is so when it was stored before the rule that finds them was added.
    """
    if len(around) < 2 or not any(map(str.isalpha, "".join(around))):
        return False
    start = 0
    for before, after in pairwise(around):
        secret = text.startswith(before, start) and _SECRET.match(text, start + len(before))
        if not secret:
            return False
        start = text.find(after, secret.start() + 1) if after else secret.end()
        if start < 0:
            # A long message was cut.
            return len(text) >= _MESSAGE_LENGTH and after.startswith(text[secret.end() :])
        if start > secret.end():
            return False
    return text[start:] == around[-1].rstrip()


def _site(stack: Stack) -> Frame | None:
    for raised in stack.exceptions:
        # Python prints the innermost frame last, so a cut takes it. The others print it first.
        if not (raised.incomplete and stack.language == "python"):
            for frame in raised.frames:
                if frame.in_repo or (frame.in_repo is None and not _is_library(frame.path)):
                    return frame
    return None


def _is_library(path: str) -> bool:
    """A guess, for frames that had no commit to be matched to."""
    return bool(_LIBRARY.search(path))
