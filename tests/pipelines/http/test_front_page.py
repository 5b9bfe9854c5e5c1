import re
import time

import pytest

from faultlens.service.tokens import Role, Tokens
from faultlens.store.registry import Registry
from support.browser import browser_page
from support.serving import client, junit, upload
from support.telemetry import TRACEBACK, attributes, event, log, logs, metrics, span, traces

MARKUP = "<img src=x onerror=alert(1)><script>alert(2)</script>"


@pytest.mark.slow
def test_a_browser_signs_in_and_sees_text_as_text(home, address, http, commit, triage):
    name = f"test_discount[{MARKUP}]"
    upload(http, junit([name], message=f"AssertionError: {MARKUP}"), repo="shop", run_id="1")
    upload(http, junit([], [name]), repo="shop", run_id="2")
    raised = {"exception.stacktrace": TRACEBACK.replace("division by zero", MARKUP)}
    http.post("/v1/traces", json=traces(span(error=True, events=[event("exception", raised)])))
    triage()

    with browser_page() as page:
        page.goto(address)
        page.fill("#token", "flt_wrong")
        page.click("button")
        assert "not valid" in page.inner_text("[role=alert]")
        page.fill("#token", Tokens(home).create([Role.READ]))
        page.click("button")
        for part in ("#cases", "#flaky", "#incidents"):
            assert MARKUP in page.inner_text(part)
        assert page.locator("img, script").count() == 0
        assert page.locator("#trends figure").count() > 1
        page.screenshot(path=home.root / "front.png", full_page=True)

        page.click("#cases >> text=test_discount")
        assert MARKUP in page.inner_text("header")
        assert page.locator("img, script").count() == 0
        page.goto(f"{address}/docs")
        assert "/ingest/ci" in page.inner_text("body")
        page.screenshot(path=home.root / "docs.png")
        # The cookie alone changes nothing.
        assert page.request.post(f"{address}/ingest/ci").status == 401
        page.click("text=Sign out")
        assert page.inner_text("h1") == "Sign in"


def test_failures_without_an_exception_are_errors_too(home, address, http, repo):
    def shown(reader=http):
        text = reader.get("/", params={"repo": "shop"}).text
        return " ".join(re.sub("<.*?>", " ", text.partition("</style>")[2], flags=re.S).split())

    now = {"startTimeUnixNano": str(time.time_ns()), "endTimeUnixNano": str(time.time_ns())}
    status = {"http.response.status_code": 500}
    requests = [span(n, "GET /cart", values=status, trace=f"{n:032x}", **now) for n in (1, 2, 3)]
    http.post("/v1/traces", json=traces(*requests, span(4, "GET /fine", **now)))
    http.post("/v1/logs", json=logs(log("boom", severityNumber=17, traceId=f"{1:032x}")))
    assert "3 errors in production" in shown() and "GET /cart gave 500" in shown()
    assert "/fine" not in shown() and "was logged" not in shown()

    point = {"attributes": attributes({"http.status_code": 502}), "count": 9}
    duration = {"name": "http.server.duration", "histogram": {"dataPoints": [point]}}
    http.post("/v1/metrics", json=metrics(duration))
    http.post("/v1/logs", json=logs(log("served", {"status": "503"}), log("oh", severityNumber=17)))
    assert all(part in shown() for part in ("gave 502", "gave 503", "was logged"))

    for name in ("other", "third"):
        Registry(home).add(name, str(repo.path), None)
    unknown = traces(span(5, "GET /lost", error=True), resource={"service.name": "unknown"})
    http.post("/v1/traces", json=unknown)
    assert "GET /lost failed" in shown()
    with client(address, Tokens(home).create(repos=["shop", "other"])) as scoped:
        scoped.post("/v1/traces", json=unknown)
        assert "/lost" not in shown(scoped) and "was refused" in shown(scoped)
