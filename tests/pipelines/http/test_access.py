import re
from datetime import timedelta

import pytest

from faultlens.service.tokens import Role, Tokens
from faultlens.store.registry import Registry
from faultlens_pipelines.http import make_app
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
    refused = {}
    for role in Role:
        with client(address, Tokens(home).create([role])) as http:
            refused[role] = [p for m, p in asked if http.request(m, p).status_code == 403]
    assert refused == {
        "ingest": ["/cases", "/metrics", "/tokens"],
        "read": ["/v1/traces", "/tokens"],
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

    for path in ("/", "/cases", "/cases?run_id=7", "/metrics", "/tokens"):
        text = scoped.get(path).raise_for_status().text
        assert not any(word in text for word in ("vault", "test_hidden", hidden.id)), path
    assert "test_own" in scoped.get("/").text and "test_hidden" in http.get("/").text
    assert len(scoped.get("/tokens").json()) == 1
    for path in (f"/cases/{hidden.id}", f"/reports/{hidden.id}"):
        assert (http.get(path).status_code, scoped.get(path).status_code) == (200, 404)
    # One that exists is refused just as one that does not.
    for name in ("vault", "nowhere"):
        assert scoped.get("/cases", params={"repo": name}).status_code == 403
        assert upload(scoped, junit(["t"]), repo=name).status_code == 403
        proposal = {"repo": name, "commit": "HEAD", "failure": "a::b"}
        assert scoped.post("/propose-fix", json=proposal).status_code == 403
    export = scoped.post("/v1/traces", json=traces(span(), resource={"service.name": "ledger"}))
    assert export.json()["partialSuccess"]["rejectedSpans"] == "1"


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
