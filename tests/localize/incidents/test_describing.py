import random

import pytest

from faultlens.cases.report.as_json import case_json
from faultlens.cases.report.incident import facts, headline
from faultlens.cases.report.markdown import markdown
from support.repos import Repo
from support.services import cases_from
from support.shop import break_discount
from support.telemetry import below, event, jsonl, served, traces

pytestmark = pytest.mark.slow


def test_the_release_the_flag_and_the_commits_of_an_incident(cases_of, repo, home):
    repo.git("tag", "v1.0")
    break_discount(repo)
    fault = repo.commit("Give discounts")
    innocent = repo.commit("Later", {"NEWS": "A sale"})
    repo.git("tag", "v1.1")
    chance = random.Random(0)

    def requests(numbers, is_bad):
        for n in numbers:
            flag = {"feature_flag.key": "sale", "feature_flag.result.variant": "on" * (n % 4 == 0)}
            values = flag | {"cloud.region": chance.choice("abc"), "user.id": n}
            yield served(n, 900 - n, "KeyError" if is_bad and not n % 4 else None, values=values)

    [case] = cases_of(
        traces(*requests(range(1, 101), False), resource={"service.version": "1.0"}),
        traces(*requests(range(101, 201), True), resource={"service.version": "1.1"}),
        traces(served(300, name="GET /other")),
    )
    incident = case.incident
    assert (incident.failures, incident.requests, incident.operations) == (25, 200, ["GET /"])
    assert (incident.last_healthy.version, incident.first_bad.version) == ("1.0", "1.1")
    assert [(it.key, it.value, it.failing, it.passing) for it in incident.differences] == [
        ("flag sale", "on", 25, 25),
        ("service.version", "1.1", 25, 75),
    ]
    assert incident.trace_ids == [f"{n:032x}" for n in (200, 196, 192)]
    assert {it.commit for it in case.suspect_commits[:2]} == {fault, innocent}
    assert "`1.0` served 100 requests without it" in markdown(case)
    assert case_json(case, home.root)["incident"]["failures"] == 25


def test_a_few_requests_show_no_healthy_release_and_no_difference(cases_of):
    [case] = cases_of(
        traces(served(1, 9), served(2, 8), resource={"service.version": "1.0"}),
        traces(served(3, 7), served(4, 6, "KeyError"), resource={"service.version": "1.1"}),
    )
    assert (case.incident.last_healthy, case.incident.differences) == (None, [])
    assert "none before is shown healthy" in facts(case)[-1]


def calling(request, *statuses):
    """Its calls to `rates`, each of which calls `bank` and answers as that does."""
    for number, status in enumerate(statuses, 1):
        above = request
        for depth, service in enumerate(("rates", "bank")):
            said = {"http.request.method": "GET", "url.full": f"http://{service}/{service}/1"}
            said["http.response.status_code"] = status
            at, is_error = 10 * number + 2 * depth, status >= 500
            call = below(above, at, "GET", said, error=status >= 400)
            above = below(call, at + 1, f"GET /{service}/<id>", said, kind=2, error=is_error)
            yield traces(call, resource={"service.name": ("shop", "rates")[depth]})
            yield traces(above, resource={"service.name": service})


def test_a_failure_that_was_passed_up_began_in_the_last_service_that_had_it(cases_of, home):
    request = served(1, raised="HTTPError")
    [case] = cases_of(traces(request), *calling(request, 200, 503))
    origin = case_json(case, home.root)["origin"]
    assert origin == {"service": "bank", "span": "GET /bank/<id>"}
    assert (case.suspect_commits, case.ranking.confidence) == ([], None)
    assert "which failed first" in headline(case)
    assert [bar.depth for bar in case.incident.failing.bars][:5] == [0, 1, 2, 3, 4]


def test_a_failure_that_was_got_over_or_asked_for_is_no_origin(cases_of):
    retried, refused = served(1, raised="KeyError"), served(2, raised="HTTPError", name="GET /a")
    usual, failing = served(3, name="GET /b"), served(4, raised="TypeError", name="GET /b")
    cases = cases_of(
        traces(retried, refused, usual, failing),
        *calling(retried, 503, 200),
        *calling(refused, 404),
        *calling(usual, 503),
        *calling(failing, 503),
    )
    raised = [case for case in cases if case.incident.service == "shop"]
    assert [case.origin for case in raised] == [None] * len(raised)
    assert len(raised) >= 1


@pytest.mark.parametrize("is_stored_already", [False, True])
def test_an_error_of_a_service_with_other_code_has_no_suspect_commit_here(
    cases_of, home, tmp_path, is_stored_already
):
    request = served(1, raised="HTTPError")
    call = below(request, 1, "GET", {"http.request.method": "GET", "url.full": "http://rates/a"})
    stack = 'Traceback (most recent call last):\n  File "/srv/rates.py", line 2, in rate\nKeyError'
    said = {"exception.type": "KeyError", "exception.stacktrace": stack}
    theirs = below(call, 2, "GET /a", kind=2, error=True) | {"events": [event("exception", said)]}
    documents = traces(request, call), traces(theirs, resource={"service.name": "rates"})
    if is_stored_already:
        (other := Repo(tmp_path / "rates")).commit("Start", {"rates.py": ""})
        (file := tmp_path / "first.jsonl").write_text(jsonl(*documents))
        with cases_from(home, other, file):
            pass
    cases = cases_of(*documents)
    assert {it.incident.requests for it in cases} == {1}
    assert {it.incident.service: it.incident.is_foreign for it in cases} == {
        "shop": False,
        "rates": True,
    }
    assert not any(case.suspect_commits for case in cases)


def test_a_refusal_and_the_call_under_an_exception_open_no_case(cases_of):
    failing = served(1, 9, "DataError")
    query = below(failing, 1, "UPDATE", error=True) | {"events": served(9, 9, "Cut")["events"]}
    refused = served(2, 8, "Http404", values={"http.response.status_code": 404})
    [case] = cases_of(traces(failing, query, refused))
    assert case.failures[0].signature.type == "DataError"


@pytest.mark.parametrize(("served_first", "origin"), [(0, None), (30, "rates")])
def test_an_unchanged_service_is_no_origin_if_it_fails_with_its_callers_release(
    cases_of, served_first, origin
):
    documents = []
    for n in range(1, 31 + served_first):
        fails = n > 20 + served_first
        request = served(n, 900 - n, "HTTPError" if fails else None)
        said = {"http.request.method": "GET", "url.full": "http://rates/a"}
        call = below(request, 1, "GET", said | {"http.response.status_code": 200 + 300 * fails})
        answer = below(call, 2, "GET /a", kind=2, error=fails)
        documents += [
            traces(request, call, resource={"service.version": "2" if n > 20 else "1"}),
            traces(answer, resource={"service.name": "rates", "service.version": "7"}),
        ]
    [case] = cases_of(*documents)
    assert (case.origin and case.origin.service) == origin
