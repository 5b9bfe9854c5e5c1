"""From evidence to a plan, without running anything."""

import json

import pytest

from faultlens.reproduce.replay.planning import plan_of
from support.projects import configure
from support.services import BAD, KEEP_BODIES, PACKAGE, cases_from, sentry_event

POST = {"http.request.method": "POST", "url.path": "/price", "http.response.status_code": 500}
BODY = {"http.request.body.content": '{"sale": true}'}
RAISED = {"exception.type": "TypeError", "exception.message": "no currency"}


def span(number, attributes, *, kind=2, parent=None, trace=1, service="shop", name="op", status=""):
    def listed(values):
        return [{"key": key, "value": {"stringValue": str(v)}} for key, v in values.items()]

    made = {
        "traceId": f"{trace:032x}",
        "spanId": f"{number:016x}",
        "parentSpanId": f"{parent:016x}" if parent else "",
        "name": name,
        "kind": kind,
        "startTimeUnixNano": 10**18 + number,
        "attributes": listed(attributes),
        "status": {"code": 2, "message": status},
    }
    resource = {"attributes": listed({"service.name": service})}
    return {"resourceSpans": [{"resource": resource, "scopeSpans": [{"spans": [made]}]}]}


@pytest.fixture
def plans(home, repo, tmp_path):
    repo.commit("Start", {"price.js": BAD, "package.json": PACKAGE, "f.js": "FEATURE_SALES"})
    configure(home, KEEP_BODIES)

    def derive(*records, file=tmp_path / "evidence.json"):
        if records:
            file.write_text("\n".join(map(json.dumps, records)))
        with cases_from(home, repo, file) as (ctx, cases):
            return [plan_of(ctx, case) for case in cases]

    return derive


def test_the_request_is_the_one_served_and_not_one_sent(plans):
    outgoing = {"http.request.method": "GET", "url.full": "https://rates.example/eur", **RAISED}
    served = POST | BODY | {"url.query": "a=b c", "feature_flag.key": "sales"}
    served |= {"feature_flag.result.variant": "on", "http.request.header.host": "shop.example"}
    [(plan, lacks)] = plans(
        span(1, POST | {"url.path": "/gateway"}, service="gateway"),
        span(2, served, parent=1),
        span(3, outgoing, kind=3, parent=2),
    )
    assert not lacks
    assert plan.service.start == "node server.js"
    assert plan.action.model_dump(exclude_defaults=True) == {
        "request": "POST /price?a=b%20c",
        "body": {"sale": True},
    }
    assert plan.variables == {"FEATURE_SALES": "on"}
    assert (plan.expect.status, plan.expect.error.message) == (500, "no currency")


def test_failed_spans_without_an_exception_make_one_case_for_each_cause(plans, repo):
    def trace(number, cause):
        inner = span(2 * number + 1, {}, kind=1, parent=2 * number, trace=number, status=cause)
        return span(2 * number, POST | BODY, trace=number), inner

    records = [*trace(1, "row 7 is locked"), *trace(2, "row 9 is locked"), *trace(3, "disk full")]
    expected = ["op: disk full", "op: row 9 is locked"]
    assert sorted(plan.expect.span for plan, _ in plans(*records)) == expected
    # The warehouse now has these spans under the first run.
    repo.commit("Later")
    assert sorted(plan.expect.span for plan, _ in plans(*records)) == expected


def test_the_same_file_gives_its_body_once_bodies_are_kept(plans, home):
    configure(home, "")
    assert plans(span(1, POST | BODY | RAISED))[0][1]
    configure(home, KEEP_BODIES)
    assert plans()[0][0].action.body == {"sale": True}


def test_a_request_that_was_refused_is_no_case(plans):
    assert plans(span(1, POST | BODY | {"http.response.status_code": 404})) == []


def test_a_sentry_event_loses_its_host(plans, tmp_path):
    sentry_event(tmp_path / "evidence.json", data={"sale": True}, headers={"Host": "shop.example"})
    [(plan, _)] = plans()
    assert (plan.action.request, plan.action.headers) == ("POST /price", {})
    assert plan.expect.error.path == "price.js"


def test_of_several_reports_of_an_error_the_whole_one_is_taken(plans):
    [(plan, lacks)] = plans(span(1, RAISED), span(2, POST | BODY | RAISED, trace=2))
    assert (plan.action.body, lacks) == ({"sale": True}, [])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("attributes", "settings", "lack"),
    [
        (POST | BODY, "", "was not kept. Set `keep_request_bodies = true`"),
        (POST, KEEP_BODIES, "was not captured"),
        ({}, KEEP_BODIES, "has no request for this error"),
    ],
)
def test_what_is_lacking_is_named(plans, home, attributes, settings, lack):
    configure(home, settings)
    [(_, [said])] = plans(span(1, attributes | RAISED))
    assert lack in said


@pytest.mark.slow
@pytest.mark.parametrize(
    ("files", "settings", "start"),
    [
        ({"Procfile": "worker: work\nweb: serve -p $PORT\n"}, "", "serve -p $PORT"),
        ({"Procfile": "web: serve\n"}, '[replay]\nstart = "mine"', "mine"),
        ({"package.json": "[]"}, "", None),
    ],
)
def test_the_operators_command_comes_before_the_repositorys(
    plans, home, repo, files, settings, start
):
    repo.commit("Change the start", files)
    configure(home, KEEP_BODIES + settings)
    [(plan, lacks)] = plans(span(1, POST | BODY | RAISED))
    assert (plan.service and plan.service.start) == start
    assert bool(start) != any("Set `start` under [replay]" in lack for lack in lacks)
