"""Values are printed in bounds, and none of the project's code runs for that."""

import collections
import dataclasses
import datetime
import decimal
import enum
import os
from pathlib import PurePosixPath
from unittest import mock

import numpy as np
import pytest

from support.collector import collector_module

printing = collector_module("printing")
LONGEST, MISSING = printing.LONGEST, printing.MISSING
attribute, printed = printing.attribute, printing.printed


class Size(enum.IntEnum):
    LARGE = 2


@dataclasses.dataclass(slots=True)
class Box:
    grams: int
    size: Size


def called(*arguments):
    sent = mock.Mock()
    sent.send(*arguments)
    return sent


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ({"a": [1, 2.5, None], "b": (b"x",)}, "{'a': [1, 2.5, None], 'b': (b'x',)}"),
        ({"pear", "apple"}, "{'apple', 'pear'}"),
        (Box(3, Size.LARGE), "Box(grams=3, size=Size.LARGE)"),
        (collections.namedtuple("Point", "x y")(1, 2), "Point(x=1, y=2)"),
        (collections.Counter("aa"), "Counter({'a': 2})"),
        (decimal.Decimal("1.50"), "Decimal('1.50')"),
        (datetime.datetime(2026, 1, 2, tzinfo=datetime.UTC), "datetime(2026-01-02T00:00:00+00:00)"),
        (PurePosixPath("a/b"), "PurePosixPath('a/b')"),
        (KeyError("gone"), "KeyError('gone')"),
        (np.arange(4).reshape(2, 2), "array([0, 1, 2, 3], shape=(2, 2))"),
        (called(3), "Mock(calls=[('send', (3,), {})])"),
        (os.environ, "<_Environ>"),
        (object(), "<object>"),
        (called, "<function called>"),
        (1 << 20_000, "<20001 bits>"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_everyday_values(value, text):
    assert printed(value) == text


def test_large_and_circular_values_are_cut():
    circle = []
    circle.append(circle)
    assert printed(circle) == "[[[[[… 1 more]]]]]"
    assert printed(list(range(10**5))).endswith("39, … 99960 more]")
    assert len(printed(["x" * 10**6] * 10**3)) <= LONGEST


def test_no_code_of_the_project_runs():
    ran = []

    def spy(name):
        return lambda *_: ran.append(name)

    special = ["repr", "str", "iter", "len", "getitem", "getattr", "getattribute", "eq", "bool"]
    spies = {f"__{name}__": spy(name) for name in special}
    meta = type("Meta", (type,), {"__hash__": spy("hash"), "__eq__": spy("eq")})
    more = {name: property(spy(name)) for name in ("total", "__class__", "__dict__")}
    bases = (object, list, dict, set, str, int, tuple, Exception)
    values = [meta("Lazy", (base,), spies | more)() for base in bases]
    rows = iter([1, 2])
    ran.clear()
    for value in [*values, values, rows, (row for row in rows)]:
        printed(value)
        assert attribute(value, "total") is MISSING
    assert not ran
    assert list(rows) == [1, 2]


def test_a_table_by_identity_looks_the_same_in_each_process():
    snapshots = collector_module("snapshots")
    owners = object(), object()
    first, second = (
        snapshots.Snapshot([snapshots.Place("seen", {id(owner): owner, 8: owner}, None)]).texts
        for owner in owners
    )
    assert first == second and "seen[8]" in first
