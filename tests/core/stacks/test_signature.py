"""What counts as the same failure."""

from dataclasses import replace

import pytest

from faultlens.core.stacks.models import Frame, Raised, Stack
from faultlens.core.stacks.signature import Signature


def signature(
    type_="KeyError", message="'user_12'", path="a.py", function="f", code="x[k]", line=1
):
    frames = [Frame(path, line, function, code, in_repo=True)]
    return Signature.of(Stack([Raised(type_, message, frames)]))


@pytest.mark.parametrize(
    "change", [{"message": "'user_7'"}, {"line": 90}, {"path": "moved.py"}, {"function": "renamed"}]
)
def test_values_lines_and_one_rename_do_not_make_another_failure(change):
    assert signature().matches(signature(**change))


@pytest.mark.parametrize(
    "change",
    [{"type_": "TypeError"}, {"message": "'currency'"}, {"path": "b.py", "function": "g"}],
)
def test_another_error_or_place_does(change):
    assert not signature().matches(signature(**change))


def test_assertions_are_told_apart_by_their_statement():
    first = signature("AssertionError", "assert [1, 2] == [1]", code="assert a == b")
    assert first.matches(signature("AssertionError", "assert [...] == [1]", code="assert a == b"))
    assert not first.matches(signature("AssertionError", "assert [1, 2] == [1]", code="assert c"))


def test_a_message_that_varies_leaves_only_the_statement_to_go_by():
    varying = replace(signature(), message_varies=True)
    assert varying.matches(signature(message="'other'"))
    assert not varying.matches(signature(message="'other'", code="y[k]"))
    assert not varying.matches(Signature.of(Stack([Raised("KeyError", "'other'")])))


@pytest.mark.parametrize(
    ("type_", "message", "one", "other", "is_one_error"),
    [
        ("LookupError", "no customer with id='{}'", "cus_NffrFeUfNV2Hib", "cus_HhYtRe9WqAs", True),
        ("LookupError", "no customer {}", "cus_NffrFeUfNV2Hib", "cus_Qx7kLmPaZbTw4r", True),
        ("ValueError", "can't find user '{}' here", "alice", "Bob Doe", True),
        ("NumberFormatException", 'For input string: "{}"', "abc", "", True),
        ("KeyError", "'{}'", "ann@example.test", "bo@example.test", True),
        ("KeyError", "'{}'", "total", "currency", False),
        ("AttributeError", "'{}' object has no attribute 'x'", "NoneType", "str", False),
        ("ProgrammingError", 'column "{}" does not exist', "total", "tax", False),
        ("OperationalError", "failed with (2003, '{}')", "cannot connect", "disk is full", False),
    ],
)
def test_quoted_values_make_no_new_error_and_quoted_names_do(
    type_, message, one, other, is_one_error
):
    first, second = (signature(type_, message.format(value)) for value in (one, other))
    assert (first.id == second.id) == is_one_error
    assert not first.matches(second)
