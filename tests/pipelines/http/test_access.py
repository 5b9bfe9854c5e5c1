import html
import re
from datetime import timedelta

import pytest

from faultlens.cases.repair import Patch
from faultlens.cases.report.links import signature_of
from faultlens.cases.store import CaseStore
from faultlens.cases.verification import Attempt, Verification
from faultlens.service.decisions import ACTIONS
from faultlens.service.tokens import Role, Tokens
from faultlens.store.registry import Registry
from faultlens_pipelines.http import make_app
from support.crowd import closed_case
from support.repos import Repo
from support.serving import client, junit, upload
from support.shop import FILES
from support.telemetry import span, traces


def every_route(home):
    paths = make_app(home).openapi()["paths"]
    listed = [(m.upper(), re.sub(r"\{\w+\}", "github", p)) for p in paths for m in paths[p]]
    assert len(listed) > 15
    return [*listed, ("GET", "/redoc"), ("GET", "/nothing"), ("OPTIONS", "/cases")]


def test_only_the_health_check_answers_without_proof(home, address):
    tokens = Tokens(home)
    revoked, expired = tokens.create([Role.ADMIN]), tokens.create(lifetime=timedelta(0))
    tokens.revoke(revoked)
    for token in (None, "flt_" + "0" * 56, revoked, expired):
        with client(address, token) as http:
            statuses = {route: http.request(*route).status_code for route in every_route(home)}
        assert {r: s for r, s in statuses.items() if s != 401} == {("GET", "/healthz"): 200}


def test_each_role_opens_its_own_routes(home, address):
    asked = [("POST", "/v1/traces"), ("GET", "/cases"), ("GET", "/metrics"), ("GET", "/tokens")]
    asked += [("POST", f"/cases/1/{action}") for action in ACTIONS]
    deciding = [path for _, path in asked[4:]]
    refused = {}
    for role in Role:
        with client(address, Tokens(home).create([role])) as http:
            refused[role] = [p for m, p in asked if http.request(m, p).status_code == 403]
    assert refused == {
        "ingest": ["/cases", "/metrics", "/tokens", *deciding],
        "read": ["/v1/traces", "/tokens", *deciding],
        "triage": ["/v1/traces", "/tokens"],
        "admin": [],
    }


def test_a_token_sees_nothing_outside_its_scope(home, address, http, triage, tmp_path):
    other = Repo(tmp_path / "vault")
    other.commit("Start", FILES)
    Registry(home).add("vault", str(other.path), None)
    home.settings.write_text('[services]\nledger = "vault"\n')
    upload(http, junit(["test_hidden"]), repo="vault", run_id="7")
    scoped = client(address, Tokens(home).create([Role.ADMIN], ["shop"]))
    # The same build number must not lead into the other repository's run.
    assert upload(scoped, junit(["test_own"]), repo="shop", run_id="7").json()["run_id"] != "7"
    [hidden] = [case for case in triage() if case.subject.repo == "vault"]

    for path in ("/", "/?q=hid", "/cases", "/cases?run_id=7", "/metrics", "/tokens"):
        text = scoped.get(path).raise_for_status().text
        assert not any(word in text for word in ("vault", "test_hidden", hidden.id)), path
    assert "test_own" in scoped.get("/").text and "test_hidden" in http.get("/").text
    assert len(scoped.get("/tokens").json()) == 1
    for path in (f"/cases/{hidden.id}", f"/reports/{hidden.id}"):
        assert (http.get(path).status_code, scoped.get(path).status_code) == (200, 404)
    for action in ACTIONS:
        assert scoped.post(f"/cases/{hidden.id}/{action}").status_code == 404
    assert http.get("/cases", params={"repo": "nowhere"}).status_code == 404
    # One that exists is refused just as one that does not.
    for name in ("vault", "nowhere"):
        for path in ("/", "/cases", "/flaky", "/incidents", "/tests"):
            assert scoped.get(path, params={"repo": name, "name": "t"}).status_code == 403
        assert upload(scoped, junit(["t"]), repo=name).status_code == 403
        proposal = {"repo": name, "commit": "HEAD", "failure": "a::b"}
        assert scoped.post("/propose-fix", json=proposal).status_code == 403
    export = scoped.post("/v1/traces", json=traces(span(), resource={"service.name": "ledger"}))
    assert export.json()["partialSuccess"]["rejectedSpans"] == "1"


def test_a_signed_link_opens_one_case_and_a_commands_link_only_its_patch(home, store, address):
    diff = "--- a/x\n+++ b/x\n@@ -1 +1 @@\n-1\n+2\n"
    attempt = Attempt(
        patch=Patch(diff=diff, source="user", summary="Mend it"),
        verification=Verification(passed=True, outcome="verified", gates=[]),
    )
    earlier = closed_case("shop", "a" * 40, "1", "t")
    case = closed_case("shop", "b" * 40, "2", "t", attempts=[attempt])
    CaseStore(store).open(earlier, case)
    ada = client(address, Tokens(home).create([Role.TRIAGE], name="Ada"))
    assert ada.post(f"/cases/{case.id}/dismiss", data={"note": "Private"}).json()["state"] != "open"
    assert ada.post(f"/cases/{earlier.id}/dismiss").status_code == 409
    assert ada.get(f"/cases/{earlier.id}/patch").status_code == 404

    stranger, signed = client(address), f"?signature={signature_of(home, case.id)}"
    report = stranger.get(f"/reports/{case.id}{signed}").text
    assert "Dismissed" in report and not any(w in report for w in ("Ada", "Private", earlier.id))
    link = html.unescape(re.search(r"/patch(\?expires=.*?)&#39;", report)[1])
    for proof in (signed, link):
        assert stranger.get(f"/cases/{case.id}/patch{proof}").text == diff
        assert stranger.get(f"/cases/{earlier.id}/patch{proof}").status_code == 403
        assert stranger.post(f"/cases/{case.id}/restore{proof}").status_code == 401
    assert stranger.get(f"/reports/{case.id}{link}").status_code == 403
    expired = f"?expires=1&signature={signature_of(home, f'{case.id}/patch/1')}"
    for proof in (expired, link.replace("expires=", "expires=9")):
        assert stranger.get(f"/cases/{case.id}/patch{proof}").status_code == 403


@pytest.mark.slow
def test_a_token_is_printed_once_and_kept_as_a_hash(home, address, cli):
    printed = cli("token", "create", "--role", "read", "--name", "wall").stdout
    token = printed.removesuffix("\n")
    assert re.fullmatch(r"flt_\w+", token)
    files = (path for path in home.root.rglob("*") if path.is_file())
    assert not any(token[12:].encode() in path.read_bytes() for path in files)
    assert client(address, token).get("/cases").json() == {"cases": [], "warnings": []}
    [listed] = cli("token", "list", "--json").json
    cli("token", "revoke", listed["id"])
    assert client(address, token).get("/cases").status_code == 401
