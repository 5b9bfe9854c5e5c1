import pytest
from fastapi import FastAPI, WebSocket
from starlette.testclient import TestClient
from starlette.websockets import WebSocketDisconnect

from faultlens.service.tokens import Role, Tokens
from faultlens_pipelines.http.ui_access import UiGate, sign_in_link

UI, SECRET = "http://testserver", "printed"


@pytest.fixture
def browser(home, store):
    app = FastAPI()
    app.api_route("/{path:path}", methods=["GET", "POST"])(lambda path: f"inside /{path}")

    @app.websocket("/graphql")
    async def subscribe(socket: WebSocket):
        await socket.accept()

    return TestClient(UiGate(app, home, UI, SECRET))


def connects(browser, **headers):
    try:
        with browser.websocket_connect("/graphql", headers=headers):
            return True
    except WebSocketDisconnect:
        return False


def test_the_link_opens_pages_graphql_and_websockets_to_the_uis_own_pages(browser):
    for path in ("/", "/graphql", "/runs/1", "/?token=", sign_in_link(UI, "stale")):
        assert browser.get(path).status_code == browser.post(path).status_code == 401
    assert not connects(browser, origin=UI)
    assert browser.get(sign_in_link(UI, SECRET)).url == f"{UI}/"
    assert browser.post("/graphql").is_success and connects(browser, origin=UI)

    elsewhere = {"sec-fetch-site": "same-site"}
    assert browser.get("/runs/1", headers=elsewhere).is_success
    for method in ("GET", "POST"):
        assert browser.request(method, "/graphql", headers=elsewhere).status_code == 401
    assert not connects(browser, origin=f"{UI}:8000")


def test_only_an_admin_of_every_repository_signs_in_by_token(home, browser):
    tokens = Tokens(home)
    for token in (tokens.create(), tokens.create([Role.ADMIN], ["shop"])):
        assert browser.post("/session", data={"token": token}).status_code == 401
        assert not connects(browser, authorization=f"Bearer {token}")
    admin = tokens.create([Role.ADMIN])
    assert connects(browser, authorization=f"Bearer {admin}")
    form = {"token": admin, "target": "/runs/1"}
    assert browser.post("/session", data=form).json() == "inside /runs/1"
    tokens.revoke(admin)
    assert browser.get("/runs/1").status_code == 401
