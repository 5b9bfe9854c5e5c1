"""Secrets of every kind, in evidence of every kind, through the real command."""

import json
from xml.sax.saxutils import escape, quoteattr

from support.secrets import BY_SHAPE, PASSWORD, PRIVATE_KEY, stored_text

TRACE_ID, COMMIT = "4bf92f3577b34da6a3ce929d0e0e4736", "0123456789abcdef" * 2 + "01234567"
COOKIE, BEARER, IN_URL, IN_BODY, IN_FIELD, OWN = (f"Zq81x{n}Lm44plant" for n in range(6))
PLANTED = [
    *(secret for _, secret in BY_SHAPE),
    *PRIVATE_KEY.split("\n")[1:-1],
    *(PASSWORD, COOKIE, BEARER, IN_URL, IN_BODY, IN_FIELD, OWN, "CUST-Lovelace"),
]
PROSE = "\n".join(
    [
        *(f"saw {secret} here" for _, secret in BY_SHAPE),
        f"login with password={PASSWORD} failed",
        f"Cookie: id={COOKIE}",
        f"Authorization: Bearer {BEARER}",
        f"postgres://shop:{IN_URL}@db/shop for CUST-Lovelace",
    ]
)
TRACE = f"""Traceback (most recent call last):
  File "/app/cart.py", line 2, in total
    connect(password="{PASSWORD}")
ValueError: {PASSWORD} was refused
{PROSE}"""
FIELDS = {"db.password": IN_FIELD, "loyalty_code": OWN, "note": PROSE, "again": IN_FIELD}


def attributes(values):
    return [{"key": key, "value": {"stringValue": value}} for key, value in values.items()]


def evidence():
    resource = {"attributes": attributes({"service.name": "shop", **FIELDS})}
    span = {
        "traceId": TRACE_ID,
        "spanId": TRACE_ID[:16],
        "name": f"GET /reset?token={BEARER}",
        "startTimeUnixNano": "1750000000000000000",
        "status": {"code": 2, "message": PROSE},
        "attributes": attributes({**FIELDS, "http.request.body": IN_BODY}),
        "events": [
            {
                "name": "exception",
                "attributes": attributes({"exception.stacktrace": TRACE, **FIELDS}),
            }
        ],
    }
    record = {"body": {"stringValue": TRACE}, "attributes": attributes(FIELDS)}
    point = {"asInt": "1", "attributes": attributes(FIELDS)}
    metric = {"name": "logins", "gauge": {"dataPoints": [point]}}
    frame = {"filename": "cart.py", "lineno": 2, "context_line": f'password = "{PASSWORD}"'}
    event = {
        "event_id": TRACE_ID,
        "platform": "python",
        "timestamp": 1750000000,
        "exception": {
            "values": [{"type": "ValueError", "value": PROSE, "stacktrace": {"frames": [frame]}}]
        },
        "request": {
            "url": f"https://shop:{IN_URL}@example.com/",
            "headers": {"Authorization": f"Bearer {BEARER}", "Cookie": f"id={COOKIE}"},
            "data": {"comment": IN_BODY},
        },
        "extra": FIELDS,
    }
    documents = {
        "spans.json": {
            "resourceSpans": [{"resource": resource, "scopeSpans": [{"spans": [span]}]}]
        },
        "logs.json": {"resourceLogs": [{"scopeLogs": [{"logRecords": [record]}]}]},
        "metrics.json": {"resourceMetrics": [{"scopeMetrics": [{"metrics": [metric]}]}]},
        "sentry.json": event,
        "app.jsonl": {"time": "2025-03-01T10:00:00Z", "level": "error", "msg": TRACE, **FIELDS},
    }
    return {name: json.dumps(document) + "\n" for name, document in documents.items()} | {
        "ci.log": "".join(f"2025-03-01T10:00:00.1234567Z {line}\n" for line in TRACE.split("\n")),
        f"{BY_SHAPE[0][1]}.xml": f"""<testsuite>
            <testcase classname="test_cart" name="test_total[{BY_SHAPE[1][1]}]">
              <properties><property name="api_key" value="{IN_FIELD}"/></properties>
              <failure message={quoteattr(PROSE)}>{escape(TRACE)}</failure>
              <system-out>{escape(PROSE)}</system-out>
            </testcase></testsuite>""",
    }


def test_no_planted_secret_reaches_the_store(home, cli, tmp_path):
    home.root.mkdir()
    home.settings.write_text("[redaction]\npatterns = ['CUST-\\w+']\nfields = ['loyalty_code']\n")
    files = evidence()
    for name, text in files.items():
        (tmp_path / name).write_text(text)

    done = cli("ingest", *files, "--commit", COMMIT, cwd=tmp_path)

    query = """SELECT (SELECT count(DISTINCT source) FROM redactions) AS files, trace_id, commit_sha
               FROM errors WHERE source = 'span'"""
    assert cli("sql", query, "--json").json == [
        {"files": len(files), "trace_id": TRACE_ID, "commit_sha": COMMIT}
    ]
    kept = stored_text(home) + done.stdout + done.stderr
    assert "was refused" in kept
    assert [secret for secret in PLANTED if secret in kept] == []
