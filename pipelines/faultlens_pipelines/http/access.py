"""Who may ask what. Without a valid token, only a route that checks its own proof is reached."""

import re
from collections.abc import Awaitable, Callable
from typing import Annotated

from fastapi import HTTPException, Request, Response, Security
from fastapi.security import HTTPBearer
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from faultlens.cases.context import Context
from faultlens.core.errors import FaultlensError
from faultlens.service.tokens import Role, TokenScope
from faultlens.store import audit
from faultlens_pipelines.http.errors import refuse
from faultlens_pipelines.http.state import AppState

# The health check, and the routes whose proof is a signature or is in the body.
_OWN_PROOF = re.compile(
    r"GET /healthz|POST /session|POST /webhooks/\w+|GET /reports/\w+|GET /cases/\w+/patch"
)
# Another site can make a browser send its cookie, so that alone must change nothing. A decision
# takes the secret of the session's forms as well.
_BY_COOKIE = re.compile(r"GET .*|POST /session/end|POST /cases/\w+/(dismiss|restore|rerun)", re.S)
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


class AccessControl:
    """It precedes routing, so a new route is closed by default and no stranger's body is read."""

    def __init__(self, app: ASGIApp, state: AppState) -> None:
        self._app = app
        self._state = state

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

    def _grant(self, request: Request) -> TokenScope | None:
        if (token := bearer(request)) is not None:
            return self._state.tokens.check(token)
        if _BY_COOKIE.fullmatch(f"{request.method} {request.scope['path']}"):
            return self._state.sessions.grant(request)
        return None


def bearer(request: Request) -> str | None:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else None


def unauthorized(message: str = _NEEDS_TOKEN) -> HTTPException:
    return HTTPException(401, message, {"WWW-Authenticate": "Bearer"})


def granted(request: Request, role: Role | None) -> TokenScope:
    grant: TokenScope | None = request.state.grant
    if not grant:
        raise unauthorized()
    if role and not grant.has(role):
        raise HTTPException(403, f"this token lacks the role {role}")
    return grant


def require_scope(grant: TokenScope, repo: str) -> None:
    """The same whether or not there is such a repository."""
    if not grant.covers(repo):
        raise HTTPException(403, f"this token is not for the repository {repo!r:.200}")


def repos_asked(ctx: Context, grant: TokenScope, repo: str | None) -> list[str] | None:
    """That one, or all that the token is for. A misspelt name must not read as an all-clear."""
    if not repo:
        return grant.repos
    require_scope(grant, repo)
    if repo not in ctx.registry.all() and not ctx.store.warehouse.rows("any_run", repos=[repo]):
        raise HTTPException(404, f"there is no repository {repo!r:.200}; see `faultlens repo list`")
    return [repo]


def record_reading(
    state: AppState, grant: TokenScope | None, what: str, case_id: str | None = None
) -> None:
    audit.record(state.home, "read", what=what, case=case_id, token=grant.id if grant else "link")


def _needing(role: Role | None) -> Callable[..., Awaitable[TokenScope]]:
    # The second parameter puts the scheme into the OpenAPI document.
    async def check(request: Request, _: Annotated[object, Security(_BEARER)]) -> TokenScope:
        return granted(request, role)

    return check


Holder = Annotated[TokenScope, Security(_needing(None))]
Sender = Annotated[TokenScope, Security(_needing(Role.INGEST), scopes=[Role.INGEST.value])]
Reader = Annotated[TokenScope, Security(_needing(Role.READ), scopes=[Role.READ.value])]
Triager = Annotated[TokenScope, Security(_needing(Role.TRIAGE), scopes=[Role.TRIAGE.value])]
Admin = Annotated[TokenScope, Security(_needing(Role.ADMIN), scopes=[Role.ADMIN.value])]
