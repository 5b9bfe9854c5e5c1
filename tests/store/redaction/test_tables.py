import json
from dataclasses import dataclass

import pytest
from hypothesis import given
from hypothesis import strategies as st

from faultlens.core.settings import Redaction
from faultlens.store.batches import Manifest
from faultlens.store.columns import to_tables
from faultlens.store.redact_tables import redact_tables
from faultlens.store.redaction.redactor import PLACEHOLDER, Redactor
from faultlens.store.rows import Document, Json, Row, Verbatim
from faultlens.store.rows import tests as test_rows
from support.secrets import BY_SHAPE, PASSWORD

TOKEN = BY_SHAPE[0][1]


@dataclass
class Sample(Row):
    table = "errors"

    text: str | None = None
    attributes: Json | None = None
    request: Json | None = None
    document: Document | None = None
    exact: Verbatim | None = None


def redact(*rows, **settings):
    redactor = Redactor(b"k" * 32, Redaction(**settings))
    tables = redact_tables(to_tables(rows), redactor)
    assert redact_tables(tables, redactor) is tables
    return {name: table.to_pylist() for name, table in tables.items()}


def redact_json(value, column="attributes", **settings):
    """With `_` for each placeholder."""
    [row] = redact(Sample(**{column: json.dumps(value)}), **settings)["errors"]
    return json.loads(PLACEHOLDER.sub("_", row[column]))


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ({"db": {"password": "x", "port": 5432}}, {"db": {"password": "_", "port": 5432}}),
        ({"secret": {"a": [1234, None, True]}}, {"secret": {"a": ["_", None, True]}}),
        ({"header.authorization": ["Bearer abc"]}, {"header.authorization": ["Bearer _"]}),
        ({"Cookie": "a=1; b=2"}, {"Cookie": "a=_; b=_"}),
        ({"cookies": {"id": "abc"}}, {"cookies": {"id": "_"}}),
        ([["X-Api-Key", "abc"], ["Accept", "x"]], [["X-Api-Key", "_"], ["Accept", "x"]]),
        ([{"name": "password", "value": "abc"}], [{"name": "password", "value": "_"}]),
        (["run", "--password", "abc", "-v"], ["run", "--password", "_", "-v"]),
        ({"ada@example.com": "ok\n" + TOKEN}, {"_": "ok\n_"}),
        ({"sent": '{"cvv": 123, "n": 1}'}, {"sent": '{"cvv":"_","n":1}'}),
        ({"n": 2**70, "e": "\ud800", "pwd": "abc"}, {"n": 2**70, "e": "\ud800", "pwd": "_"}),
    ],
)
def test_json_keeps_its_shape(value, expected):
    assert redact_json(value) == expected


def test_ordinary_json_is_unharmed():
    value = {
        "PWD": "/home/runner/Work",
        "auth": {"method": "oauth2-code"},
        "reset-password": "on",
        "tokens": 12,
        "count": 4111111111111111,
        "http.request.body.size": 12,
    }
    assert redact_json(value) == value


def test_the_users_rules_reach_json():
    value = {"taxId": 7, "note": "CUST-1"}
    assert redact_json(value, fields=["tax_id"]) == {"taxId": "_", "note": "CUST-1"}
    assert redact_json(value, patterns=[r"^CUST-\d$"]) == {"taxId": 7, "note": "_"}


@pytest.mark.parametrize(
    ("column", "key"), [("request", "body"), ("attributes", "http.request.body")]
)
def test_a_request_body_is_kept_only_when_allowed(column, key):
    value = {"method": "POST", key: {"items": [1], "password": "abc"}}
    assert redact_json(value, column) == {"method": "POST"}
    kept = redact_json(value, column, keep_request_bodies=True)
    assert kept == {"method": "POST", key: {"items": [1], "password": "_"}}


def test_a_secret_found_by_its_context_goes_from_the_whole_batch():
    secret = 'Zq81"x\u00e9-long'
    tables = redact(
        Sample(attributes=json.dumps({"password": secret})),
        Sample(text=f"refused {secret}.", attributes=json.dumps({"tried": [secret]})),
    )
    assert len(set(PLACEHOLDER.findall(str(tables)))) == 1
    assert "Zq81" not in str(tables)


def test_a_test_has_one_id_whatever_else_its_batch_holds():
    name = f"test_login[{TOKEN}-{PASSWORD}]"
    alias = test_rows.TestAlias(f"tests.test_a::{name}", f"tests/test_a.py::{name}")
    record = test_rows.TestRecord(
        alias.alias, "failed", name=name, details=f"password = '{PASSWORD}'"
    )
    [record], [alias] = redact(record)["test_records"], redact(alias)["test_aliases"]
    assert TOKEN not in record["name"]
    assert record["test_name"] == alias["alias"] == f"tests.test_a::{record['name']}"
    assert alias["test_name"] == f"tests/test_a.py::{record['name']}"


def test_a_document_keeps_its_diff_and_its_own_field_names():
    document = {"token": "3f9a1c20b7e45d18", "patch": {"diff": f"-{TOKEN}"}, "message": TOKEN}
    assert redact_json(document, "document") == document | {"message": "_"}


def test_what_was_removed_is_counted(store, sql):
    rows = [test_rows.TestRecord("t", "failed", message=f"{TOKEN} ada@example.com")] * 2
    store.write(Manifest("b", "s", "junit", source="a.xml"), rows)
    assert sql("SELECT source, column_name, rule, count FROM redactions ORDER BY rule") == [
        ("a.xml", "message", "email", 2),
        ("a.xml", "message", "token", 2),
    ]


WORDS = st.sampled_from(["password", "token", "Cookie", "a=b", "value", "name", TOKEN, PASSWORD])
VALUES = st.recursive(
    WORDS | st.text(max_size=5) | st.integers() | st.none(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
)


def shape(value):
    if isinstance(value, dict):
        return [shape(member) for member in value.values()], "object"
    return [shape(member) for member in value] if isinstance(value, list) else value is None


@given(VALUES)
def test_any_json_stays_json_of_its_shape(value):
    redacted = redact_json(value)
    assert shape(redacted) == shape(value)
    assert TOKEN not in str(redacted)
