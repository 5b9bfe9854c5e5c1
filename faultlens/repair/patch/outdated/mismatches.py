"""What a failing test expected and what it got, read from the words of its failure."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from faultlens.repair.patch.outdated.assertions import MARK, Assertion
from faultlens.repair.patch.outdated.literals import Unknown, parse_value, value_of

_VALUE = r"""(?:"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|[^\s,;]+)"""
# With the groups `a` and `b`, the values are in the order of the assertion's operands.
_FORMS = tuple(
    re.compile(form, re.MULTILINE)
    for form in (
        # JUnit, AssertJ, Jest and testify
        r"expected: ?<(?P<expected>(?s:.*?))> but was: ?<(?P<actual>(?s:.*))>",
        r"^\s*[eE]xpected *: (?P<expected>.+)\n\s*(?:Received|but was|actual) *: (?P<actual>.+)",
        # Chai and Vitest
        r"expected (?P<actual>.+) to (?:be|(?:deeply |strictly )?equal) "
        r"(?P<expected>.+?)(?: //.*)?$",
        # What Go's tests write by custom
        rf"(?i)(?:\bgot:?|=) (?P<actual>{_VALUE})[,;]? +"
        rf"(?:but )?(?:want|expect)(?:ed)?:? (?P<expected>{_VALUE})",
        rf"(?i)\b(?:want|expect)(?:ed)?:? (?P<expected>{_VALUE})[,;]? +"
        rf"(?:but )?got:? (?P<actual>{_VALUE})",
        # pytest, unittest and Node
        r"^(?:assert |\w+ differ: )?(?P<a>.+?) (?:==|!==?|is) (?P<b>.+?)(?: ± \S+)?$",
        rf"\bgot:? (?P<actual>{_VALUE})",
    )
)
# A test that is made to expect these has most likely been made to accept a fault.
_NOTHING = re.compile(r"(?i)|null|none|nil|<nil>|undefined|nan|[+-]?inf(inity)?")


class Mismatch(NamedTuple):
    expected: object
    actual: object


def mismatches(message: str, assertion: Assertion | None) -> Iterator[Mismatch]:
    """The ways to read it, the likeliest first. A value that was printed bare may be a string."""
    for expected, actual, may_be_bare in _printed(message, assertion):
        if not _NOTHING.fullmatch(actual.strip()):
            typed = Mismatch(_value(expected, assertion), parse_value(actual))
            if not isinstance(typed.actual, Unknown) and _is_alike(*typed):
                yield typed
            bare = expected or typed.expected
            if may_be_bare and isinstance(bare, str) and actual[0] not in "\"'":
                yield Mismatch(bare, actual)


def _printed(message: str, assertion: Assertion | None) -> Iterator[tuple[str | None, str, bool]]:
    side = assertion.expected if assertion else 1
    if MARK in message:
        with suppress(ValueError, TypeError, LookupError):
            both = json.loads(message.partition(MARK)[2].partition("\n")[0])
            yield str(both[side]), str(both[1 - side]), False
        return
    for form in _FORMS:
        for found in form.finditer(message):
            parts = found.groupdict()
            if "a" in parts:
                yield parts["ab"[side]], parts["ba"[side]], False
            else:
                yield parts.get("expected"), parts["actual"], True


def _value(expected: str | None, assertion: Assertion | None) -> object:
    if expected is not None:
        return parse_value(expected)
    return value_of(assertion.operands[assertion.expected]) if assertion else Unknown()


def _is_alike(expected: object, actual: object) -> bool:
    """A value of another type is seldom meant, though a whole number may become a fraction."""
    return type(expected) is type(actual) or {type(expected), type(actual)} == {int, float}
