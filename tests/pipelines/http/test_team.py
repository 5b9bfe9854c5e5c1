"""What a team does in the pages, in a real browser, with 2,000 cases in the store.

With `FAULTLENS_SCREENSHOTS` set to a folder, each page is saved there at both widths.
"""

import os
import re
import subprocess
from pathlib import Path

import pytest

from faultlens import investigation
from faultlens.cases.context import Context
from faultlens.cases.repair import Patch
from faultlens.cases.report.links import signature_of
from faultlens.cases.verification import Attempt, Verification
from faultlens.core.home import Home
from faultlens.localize.triage.service_triage import triage_unattended
from faultlens.service.tokens import Role, Tokens
from faultlens.service.triage_rounds import triage_production
from faultlens.store import audit
from support import blanks
from support.browser import browser_page
from support.crowd import closed_case, crowd
from support.projects import PYTEST, configure
from support.repos import Repo
from support.serving import client, junit, routes, upload
from support.shop import FILES, break_discount, idle
from support.telemetry import served, traces

pytestmark = pytest.mark.slow("curl")

DESKTOP, PHONE = {"width": 1280, "height": 900}, {"width": 375, "height": 700}


class Team:
    """The repository `shop` is crowded, `till` is where new things happen, and `idle` is empty."""

    def __init__(self, ctx, folder, address, page):
        self.ctx, self.address, self.page, self.runs = ctx, address, page, 0
        self.tokens = Tokens(ctx.store.home)
        self.http = client(address, self.tokens.create())
        repos = {name: Repo(folder / name) for name in ("shop", "till", "idle")}
        for name, repo in repos.items():
            repo.commit("Start", FILES)
            ctx.registry.add(name, str(repo.path), PYTEST)
        self.commits, self.till = crowd(ctx, "shop", repos["shop"]), repos["till"]

    def sign_in(self, *roles, repos=None, name=None):
        self.page.context.clear_cookies()
        self.open("/?state=open")
        self.page.fill("#token", self.tokens.create(roles, repos, name))
        self.press("Enter")

    def open(self, path):
        return self.page.goto(self.address + path)

    def press(self, key):
        with self.page.expect_navigation():
            self.page.keyboard.press(key)

    def click(self, selector):
        with self.page.expect_navigation():
            self.page.click(selector)

    def search(self, text):
        self.page.fill("[name=q]", text)
        self.press("Enter")
        return self.counts()

    def counts(self):
        """Of the open threads, and of the closed ones."""
        return [int(n.replace(",", "")) for n in self.texts(".tabs .soft")[:2]]

    def texts(self, selector):
        return self.page.locator(selector).all_inner_texts()

    def report(self, failing=(), passing=(), branch="main", job="unit", **fields):
        """CI's run of the head of `till`. Returns the cases that it opens."""
        self.runs += 1
        fields |= {"repo": "till", "commit": self.till.git("rev-parse", "HEAD")}
        fields |= {"run_id": f"till-{self.runs}", "branch": branch, "job": job}
        upload(self.http, junit(failing, passing), **fields).raise_for_status()
        return triage_unattended(self.ctx, fields["run_id"]) if failing else []

    def look(self, name):
        """Nothing may stick out of a phone's screen."""
        for size in (PHONE, DESKTOP):
            self.page.set_viewport_size(size)
            wide = "e => e.filter(it => it.scrollWidth > it.clientWidth).map(it => it.id)"
            assert self.page.locator("html, header, section").evaluate_all(wide) == []
            if folder := os.environ.get("FAULTLENS_SCREENSHOTS"):
                path = Path(folder, f"{name}-{size['width']}.png")
                self.page.screenshot(path=path, full_page=True)


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    home = Home((folder := tmp_path_factory.mktemp("team")) / "home")
    configure(home)
    blanks.add_warehouse(home)
    blanks.add_dagster(home)
    clipboard = ["clipboard-read", "clipboard-write"]
    with Context(home) as ctx, routes(home) as address, browser_page(permissions=clipboard) as page:
        page.set_default_timeout(20_000)
        yield Team(ctx, folder, address, page)


@pytest.fixture
def team(service):
    service.sign_in(Role.TRIAGE, name="Ada")
    return service


def test_a_failure_is_found_among_thousands(team):
    page, commit = team.page, team.commits[37]
    team.open("/?repo=shop")
    assert team.counts() == [2000, 0]
    first = team.texts("#cases td.wide")
    team.click("[rel=next]")
    assert len(set(first + team.texts("#cases td.wide"))) == 50
    assert "Page 2 of 80" in page.inner_text(".pager")

    pull = "https://forge.example/acme/shop/pull/137/files"
    for text in ("topic/37", commit[:7].upper(), "#137", pull, "test_part_37.py"):
        assert team.search(text) == [20, 0], text
    assert team.search("zoë") == team.search('author:"Chidi Ok"') == [500, 0]
    for text in ("branch:lindqvist", "% '; --", "#13"):
        assert team.search(text) == [0, 0], text
    team.look("no-match")
    assert team.search("tests/test_part_37.py::test_rule_3_holds Lindqvist") == [1, 0]
    team.look("search")
    assert "topic/37 #137" in page.inner_text("#cases table")

    # From here on, by keyboard alone.
    for _ in range(20):
        page.keyboard.press("Tab")
        if "test_rule_3_holds" in page.evaluate("document.activeElement.innerText"):
            break
    team.press("Enter")
    where = rf"shop · topic/37 · #137 · {commit[:10]} by Bo Lindqvist · unit · \d{{4}}-.* UTC"
    assert re.fullmatch(where, page.inner_text(".where"))
    for _ in range(3):
        page.keyboard.press("Tab")
    team.press("Enter")
    assert page.url == f"{team.address}/?repo=shop"


def test_a_verified_patch_is_applied_and_the_case_is_run_again(team, tmp_path):
    page, ctx = team.page, team.ctx
    break_discount(team.till)
    team.till.commit("Round in the customer's favour")
    subprocess.run(f"{PYTEST} -q --junitxml={tmp_path}/junit.xml", shell=True, cwd=team.till.path)
    sent = upload(team.http, (tmp_path / "junit.xml").read_text(), repo="till", branch="main")
    [case] = triage_unattended(ctx, sent.json()["run_id"])
    assert team.open(f"/reports/{case.id}").ok and "still at work" in page.inner_text("header")
    assert "Run again" not in team.texts("button")
    for stage in investigation.STAGES:
        case = investigation.run(ctx, stage, case) or case
    page.reload()
    assert page.inner_text("h1") == "Patch verified"
    team.look("report")
    assert not re.search(r"faultlens (show|apply|verify)", page.inner_text("body"))
    assert "/bin/python" not in page.inner_text("#reproduce")
    team.till.git("clone", "-q", ".", own := tmp_path / "own")
    subprocess.run(page.inner_text("#patch .command"), shell=True, cwd=own, check=True)
    assert "cents - saving" in (own / "prices.py").read_text()

    team.click("text=Run again")
    assert "to be run again" in page.inner_text("#under-way")
    [first, *_] = ctx.store.warehouse.rows("cases_waiting", stage="localized", cursor=0)
    assert first["key"] == f"{case.id}@1"
    assert investigation.remaining(ctx.cases.load(case.id)) == list(investigation.STAGES)


AWKWARD = {
    "tabs": (
        b"all:\n\techo <a> &amp;  \n\n\techo b\n",
        b"all:\n\techo <a> &amp;  \n\n\techo c\t\n",
    ),
    "crlf": (b"one\r\ntwo\r\n", b"one\r\n2\r\n"),
    "no final newline": (b"-- one\ntwo", b"++ one\n\x0ctwo"),
    "no-break space": (b"1 kg\n", b"1\xc2\xa0kg\n"),
    "latin-1": (b"caf\xe9\n1\n", b"caf\xe9\n2\n"),
}


@pytest.mark.parametrize("kind", AWKWARD)
def test_git_takes_a_patch_that_is_downloaded_copied_or_fetched(service, kind, tmp_path):
    page, own, (before, after) = service.page, Repo(tmp_path / "own"), AWKWARD[kind]
    commit = own.commit("Start", {kind: before, ".gitattributes": "latin-1 -diff\n"})
    own.write({kind: after})
    diff = subprocess.check_output(["git", "diff", "--binary"], cwd=own.path).decode()
    attempt = Attempt(
        patch=Patch(diff=diff, source="user", summary="Mend it"),
        verification=Verification(passed=True, outcome="verified", gates=[]),
    )
    service.ctx.cases.open(case := closed_case("till", commit, "none", kind, attempts=[attempt]))
    page.context.clear_cookies()
    service.open(f"/reports/{case.id}?signature={signature_of(service.ctx.store.home, case.id)}")
    service.look(f"signed-{kind}")

    with page.expect_download() as download:
        page.click("#patch >> text=Download")
    page.click("#patch .diff")
    page.keyboard.press("Control+C")
    (tmp_path / "copied").write_bytes(page.evaluate("navigator.clipboard.readText()").encode())
    applying = [f"git apply {path}" for path in (download.value.path(), tmp_path / "copied")]
    if kind == "no-break space":
        assert page.evaluate("String(getSelection())") == "" and applying.pop()
    for command in (*applying, page.inner_text("#patch .command")):
        own.write({kind: before})
        subprocess.run(command, shell=True, cwd=own.path, check=True)
        assert (own.path / kind).read_bytes() == after


def test_one_failure_is_one_thread_until_a_green_run_closes_it(team):
    page, commits = team.page, []
    for _ in range(3):
        commits.append(idle(team.till))
        [case] = team.report(["test_net"])
    team.till.git("switch", "-qc", "mending")
    idle(team.till)
    team.report(["test_net"], branch="mending", pull_request="7")
    assert team.search("test_net branch:main") == [1, 0]
    assert team.texts(".thread") == [f"On 3 commits, first {commits[0][:10]}"]
    team.click("#cases td a")
    assert page.url.endswith(case.id) and "another branch" in page.inner_text("#elsewhere")
    page.click("#thread summary", position={"x": 5, "y": 15})
    team.look("thread")

    idle(team.till)
    team.report([], ["test_net"], branch="mending", pull_request="7")
    team.open("/?q=test_net")
    assert team.counts() == [1, 1]
    team.till.git("switch", "-q", "main")
    green = idle(team.till)
    team.report([], ["test_net"])
    team.open("/?q=test_net&state=closed")
    assert team.counts() == [0, 2] and team.texts(".verdict b") == ["Green again"] * 2
    team.open(f"/reports/{case.id}")
    assert f"later commit {green[:10]}, in the job unit" in page.inner_text("#state")
    team.look("green")

    idle(team.till)
    team.report(["test_net"])
    team.open("/?q=test_net&state=open")
    assert team.counts() == [1, 2] and team.texts(".thread") == []


def test_a_case_is_dismissed_and_restored_only_by_someone_who_may(team):
    page = team.page
    for _ in range(2):
        idle(team.till)
        [case] = team.report(["test_label"])
    team.open(report := f"/reports/{case.id}")
    secret = page.input_value("[name=form_secret] >> nth=0")
    dismiss = f"{team.address}/cases/{case.id}/dismiss"
    foreign = {"form": {"form_secret": secret}, "headers": {"sec-fetch-site": "same-site"}}
    for forged in ({}, {"form": {"form_secret": "é"}}, foreign):
        assert page.request.post(dismiss, **forged).status == 403
    page.fill("[name=note]", "The <b>label</b> is going away")
    team.press("Enter")
    assert "Ada closed this case" in page.inner_text("#state")
    assert "<b>label</b>" in page.inner_text("#state")
    team.look("dismissed")
    team.open("/?q=test_label")
    assert team.counts() == [0, 1]
    team.open(report)
    team.click("text=Restore")
    assert team.texts("#state") == [] and "Dismiss all 2" in team.texts("button")
    entries = [line.fields for line in audit.lines(team.ctx.store.home)]
    facts = [entry["facts"] for entry in entries if entry["event"] == "decision"]
    assert [it["action"] for it in facts if it["case"] == case.id] == ["dismiss", "restore"]

    team.sign_in(Role.READ, repos=["till"])
    team.open(report)
    assert team.texts("#work button") == []
    assert page.request.post(dismiss, form={"form_secret": secret}).status == 403


def test_a_flaky_test_and_an_incident_have_their_histories(team):
    page = team.page
    idle(team.till)
    team.report([], ["test_sync[a/b #1]"])
    flaked = idle(team.till)
    [case] = team.report(["test_sync[a/b #1]"])
    team.report([], ["test_sync[a/b #1]"])
    team.ctx.store.home.settings.write_text('[services]\nshop = "till"\n')
    for version, days in (("1.4", (3, 2, 2)), ("1.5", (0, 0))):
        spans = [served(10 * day + n + 1, day * 86_400, "KeyError") for n, day in enumerate(days)]
        resource = {"service.name": "shop", "service.version": version}
        team.http.post("/v1/traces", json=traces(*spans, resource=resource)).raise_for_status()
    [opened] = investigation.localize(team.ctx, triage_production(team.ctx))

    team.open("/")
    team.look("front")
    team.click("nav >> text=Flaky tests")
    team.look("flaky")
    team.click("text=test_sync")
    assert team.texts("#history td:first-child") == ["passed", "failed, a flake", "passed"]
    assert flaked[:10] in page.inner_text("#history")
    team.look("test")
    team.click("#cases td a")
    assert page.url.endswith(case.id) and "nothing was fixed" in page.inner_text("#state")

    team.open("/incidents")
    team.look("incidents")
    team.click("text=KeyError")
    assert "5 times" in page.inner_text("#summary")
    assert team.texts("#history td:nth-child(5)") == ["1.5", "1.4", "1.4"]
    team.look("incident")
    incident = page.url.removeprefix(team.address)
    team.click("#cases td a")
    assert page.url.endswith(opened.id)
    assert page.get_attribute("text=History of the incident", "href") == incident
    team.look("incident-report")
    team.sign_in(Role.READ, repos=["shop"])
    assert team.open(incident).status == 404


def test_an_unknown_repository_is_an_error_and_an_empty_one_says_how_to_begin(team, tmp_path):
    page = team.page
    assert team.open("/?repo=shpo").status == 404
    assert "no repository 'shpo'" in page.inner_text("[role=alert]")
    team.look("unknown")
    team.open("/docs")
    team.look("api")
    page.context.clear_cookies()
    team.open("/")
    team.look("sign-in")

    team.sign_in(Role.READ, repos=["idle"])
    team.look("empty")
    checkout = team.ctx.registry.all()["idle"].path
    (checkout / "junit.xml").write_text(junit([], ["test_net"]))
    variables = os.environ | {"TOKEN": team.tokens.create([Role.INGEST]), "BRANCH": "main"}
    subprocess.run(page.inner_text("#begin pre"), shell=True, cwd=checkout, env=variables)
    page.reload()
    assert team.texts("#begin") == [] and team.counts() == [0, 0]
