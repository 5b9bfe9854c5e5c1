from playwright.sync_api import sync_playwright

from faultlens.tokens import Role, Tokens
from support.serving import junit, upload
from support.telemetry import TRACEBACK, event, span, traces
from support.tools import need

MARKUP = "<img src=x onerror=alert(1)><script>alert(2)</script>"


def test_a_browser_signs_in_and_sees_text_as_text(home, address, http, commit, triage):
    name = f"test_discount[{MARKUP}]"
    upload(http, junit([name], message=f"AssertionError: {MARKUP}"), repo="shop", run_id="1")
    upload(http, junit([], [name]), repo="shop", run_id="2")
    raised = {"exception.stacktrace": TRACEBACK.replace("division by zero", MARKUP)}
    http.post("/v1/traces", json=traces(span(error=True, events=[event("exception", raised)])))
    triage()

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=need("chromium")).new_page()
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

        page.click("#cases >> text=Report")
        assert MARKUP in page.inner_text("header")
        assert page.locator("img, script").count() == 0
        page.goto(f"{address}/docs")
        assert "/ingest/ci" in page.inner_text("body")
        page.screenshot(path=home.root / "docs.png")
        # The cookie is for reading alone.
        assert page.request.post(f"{address}/ingest/ci").status == 401
        page.click("text=Sign out")
        assert page.inner_text("h1") == "Sign in"
