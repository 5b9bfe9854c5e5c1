from faultlens.reproduce.replay.inference.shapes import (
    OpenApi,
    of_paths,
    paths_read,
    sent_by_tests,
    with_value,
)

SCHEMA = """
paths:
  /orders/{id}/lines:
    post:
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Line"}}}}
components:
  schemas:
    Line:
      properties:
        qty: {type: integer, minimum: 2}
        unit: {enum: [kg, box]}
        due: {anyOf: [{type: "null"}, {type: string, format: date}]}
        tags: {type: array, items: {type: boolean}}
"""


def test_a_document_has_the_fields_that_code_reads():
    python = 'body["user"].get("email", "")\nbody["lines"][0]["qty"]\nos.environ["HOME"]'
    assert of_paths(paths_read(python)) == {
        "user": {"email": "user@example.com"},
        "lines": [{"qty": 1}],
    }
    script = 'const { a, b = 1 } = req.body; req.body.c?.d.trim(); const { e } = require("x");'
    assert of_paths(paths_read(script)) == {"a": "a", "b": "a", "c": {"d": "a"}}


def test_an_edit_leaves_the_document_as_it_was():
    document = {"a": [{"b": 1, "c": 2}]}
    assert with_value(document, ("a", 0, "b"), ...) == {"a": [{"c": 2}]}
    assert with_value(document, ("a", 0), ...) == {"a": []}
    assert document == {"a": [{"b": 1, "c": 2}]}


def test_a_body_is_taken_from_a_test_of_the_same_route():
    source = """
        client.post("/users", json={"name": "x"})
        client.post(f"/orders/{n}/lines", json={"qty": 2, "note": None, "at": {"x": 1.5}})
        await request(app).post(`/orders/${n}/lines`).send({ qty: 3, unit: 'kg' });
    """
    assert list(sent_by_tests(source, "POST", "/orders/7/lines")) == [
        {"qty": 2, "note": None, "at": {"x": 1.5}},
        {"qty": 3, "unit": "kg"},
    ]


def test_a_body_is_made_from_a_schema_and_a_broken_one_gives_none():
    schema = OpenApi(SCHEMA)
    [body] = schema.bodies("POST", "/api/orders/7/lines")
    assert body == {"qty": 2, "unit": "kg", "due": "2024-01-02", "tags": [True]}
    assert schema.choices == ["kg", "box"]
    for broken in ("", "{", "paths: 3", SCHEMA.replace("schemas:", "others:")):
        assert OpenApi(broken).bodies("POST", "/orders/7/lines") == []
