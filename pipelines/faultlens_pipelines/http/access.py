"""Who may ask what. Without a valid token, only a route that checks its own proof is reached."""

import re
from collections.abc import Awaitable, Callable
from typing import Annotated

from fastapi import HTTPException, Request, Response, Security
from fastapi.security import HTTPBearer
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from faultlens import audit
from faultlens.errors import FaultlensError
from faultlens.tokens import Grant, Role
from faultlens_pipelines.http.desk import Desk
from faultlens_pipelines.http.refusals import refuse

# The health check, and the routes whose proof is a signature or is in the body.
_OWN_PROOF = re.compile(r"GET /healthz|POST /session|POST /webhooks/\w+|GET /reports/\w+")
_NEEDS_TOKEN = "this needs a valid token, as `Authorization: Bearer TOKEN`"
_POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; form-action 'self'; "
    "base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = [
    (b"content-security-policy", _POLICY.encode()),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"no-referrer"),
    (b"cache-control", b"no-store"),
]
_BEARER = HTTPBearer(auto_error=False, description="From `faultlens token create`.")


class Gate:
    """It precedes routing, so a new route is closed by default and no stranger's body is read."""

    def __init__(self, app: ASGIApp, desk: Desk) -> None:
        self._app = app
        self._desk = desk

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        if scope["type"] == "http":
            await (self._refusal(Request(scope)) or self._app)(scope, receive, send_guarded)
        elif scope["type"] == "lifespan":
            await self._app(scope, receive, send)

    def _refusal(self, request: Request) -> Response | None:
        try:
            request.state.grant = self._grant(request)
        except (FaultlensError, OSError) as error:
            return refuse(request, error)
        if request.state.grant or _OWN_PROOF.fullmatch(f"{request.method} {request.scope['path']}"):
            return None
        return refuse(request, unauthorized())

    def _grant(self, request: Request) -> Grant | None:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return self._desk.tokens.check(token.strip())
        # Another site can make a browser send its cookie, so that alone must change nothing.
        if request.method == "GET" or request.scope["path"] == "/session/end":
            return self._desk.sessions.grant(request)
        return None


def unauthorized(message: str = _NEEDS_TOKEN) -> HTTPException:
    return HTTPException(401, message, {"WWW-Authenticate": "Bearer"})


def granted(request: Request, role: Role | None) -> Grant:
    grant: Grant | None = request.state.grant
    if not grant:
        raise unauthorized()
    if role and not grant.has(role):
        raise HTTPException(403, f"this token lacks the role {role}")
    return grant


def require_scope(grant: Grant, repo: str) -> None:
    """The same whether or not there is such a repository."""
    if not grant.covers(repo):
        raise HTTPException(403, f"this token is not for the repository {repo!r:.200}")


def record_reading(desk: Desk, grant: Grant | None, what: str, case_id: str | None = None) -> None:
    audit.record(desk.home, "read", what=what, case=case_id, token=grant.id if grant else "link")


def _needing(role: Role | None) -> Callable[..., Awaitable[Grant]]:
    # The second parameter puts the scheme into the OpenAPI document.
    async def check(request: Request, _: Annotated[object, Security(_BEARER)]) -> Grant:
        return granted(request, role)

    return check


Holder = Annotated[Grant, Security(_needing(None))]
Sender = Annotated[Grant, Security(_needing(Role.INGEST), scopes=[Role.INGEST.value])]
Reader = Annotated[Grant, Security(_needing(Role.READ), scopes=[Role.READ.value])]
Admin = Annotated[Grant, Security(_needing(Role.ADMIN), scopes=[Role.ADMIN.value])]
