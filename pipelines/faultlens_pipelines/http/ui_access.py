"""The sign-in of the Dagster UI, which shows every repository and can start any job."""

import hmac
from datetime import UTC, datetime
from urllib.parse import urlsplit

from fastapi import HTTPException, Request, Response
from fastapi.responses import PlainTextResponse, RedirectResponse
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from faultlens.core.errors import FaultlensError
from faultlens.core.home import Home
from faultlens.service.tokens import Role, Tokens, TokenScope
from faultlens_pipelines.http.rendering import page
from faultlens_pipelines.http.sessions import Sessions, own_path, read_sign_in

# How `serve` hands the secret of its link to the UI. Any user can read a command line.
SECRET_VARIABLE = "FAULTLENS_UI_SECRET"
_ADVICE = (
    "Open the link that `faultlens serve` printed, or give a token "
    "from `faultlens token create --role admin` that is for every repository."
)


def sign_in_link(address: str, secret: str) -> str:
    return f"{address.rstrip('/')}/?token={secret}"


class _OperatorTokens(Tokens):
    """The tokens that may do everything, and the secret of the printed link."""

    def __init__(self, home: Home, secret: str) -> None:
        super().__init__(home)
        self._secret = secret.encode()
        self._link = TokenScope(
            id="link", roles=[Role.ADMIN], repos=None, created=datetime.now(UTC)
        )

    def all(self) -> list[TokenScope]:
        return [self._link, *super().all()]

    def check(self, token: str) -> TokenScope | None:
        if hmac.compare_digest(token.encode(errors="replace"), self._secret):
            return self._link
        grant = super().check(token)
        return grant if grant and grant.has(Role.ADMIN) and grant.repos is None else None


class UiGate:
    """ASGI middleware that lets only an operator's requests and WebSockets through."""

    def __init__(self, app: ASGIApp, home: Home, address: str, secret: str) -> None:
        self._app, self._host = app, urlsplit(address).netloc
        self._tokens = _OperatorTokens(home, secret)
        is_https = address.startswith("https:")
        self._sessions = Sessions(home, self._tokens, is_https=is_https, site="dagster")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = self._app
        if scope["type"] == "websocket" and not self._admits(HTTPConnection(scope)):
            answer = WebSocketClose(1008)
        elif scope["type"] == "http":
            try:
                answer = await self._own_answer(Request(scope, receive)) or self._app
            except HTTPException as error:
                answer = PlainTextResponse(error.detail, error.status_code)
            except FaultlensError:
                answer = PlainTextResponse("The tokens are damaged; see `faultlens doctor`.", 500)
        await answer(scope, receive, send)

    async def _own_answer(self, request: Request) -> Response | None:
        path = request.url.path
        if (request.method, path) == ("POST", "/session"):
            return self._sign_in(*await read_sign_in(request))
        if (request.method, path) == ("GET", "/") and "token" in request.query_params:
            return self._sign_in(request.query_params["token"], "/")
        return None if self._admits(request) else _form(own_path(path))

    def _sign_in(self, token: str, target: str) -> Response:
        if not (grant := self._tokens.check(token)):
            return _form(target, "That is not valid here. A link lasts until the service stops.")
        response = RedirectResponse(target, 303)
        self._sessions.begin(grant, response)
        return response

    def _admits(self, connection: HTTPConnection) -> bool:
        scheme, _, token = connection.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return bool(self._tokens.check(token.strip()))
        return bool(self._sessions.grant(connection)) and not self._is_forged(connection)

    def _is_forged(self, connection: HTTPConnection) -> bool:
        """A page of another site or port can make a browser send the cookie. It may only link."""
        headers = connection.headers
        if site := headers.get("sec-fetch-site"):
            is_link = connection.scope.get("method") == "GET" and connection.url.path != "/graphql"
            return site not in ("same-origin", "none") and not is_link
        origin = headers.get("origin")
        return bool(origin and origin.partition("://")[2] not in (headers.get("host"), self._host))


def _form(target: str, problem: str | None = None) -> Response:
    response = page("sign_in", 401, target=target, problem=problem, advice=_ADVICE)
    response.headers["WWW-Authenticate"] = "Bearer"
    return response
