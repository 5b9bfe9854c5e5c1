"""Browsers that have signed in. They are known in memory only, so a restart signs them out."""

import re
import secrets
import time
from dataclasses import dataclass, field
from urllib.parse import parse_qs

from fastapi import HTTPException, Request, Response
from starlette.requests import HTTPConnection

from faultlens.core.hashing import digest
from faultlens.core.home import Home
from faultlens.service.tokens import Tokens, TokenScope
from faultlens_pipelines.http.bodies import read_body

_LIFETIME_S = 12 * 3600
_MOST_PER_TOKEN = 1000
# Two slashes, or a backslash, would lead a browser to another site.
_OWN_PATH = re.compile(r"/(?!/)[\w/.?&=%+*~:,()!'@\[\]-]*", re.ASCII)
_FORM_BYTES = 8192


def own_path(target: str) -> str:
    """The target if it is a path of this site, and otherwise the front page."""
    return target if _OWN_PATH.fullmatch(target) else "/"


async def read_sign_in(request: Request) -> tuple[str, str]:
    """The token of a sign-in form, and the path to go on to."""
    token, target = await read_own_form(request, "token", "target")
    return token, own_path(target)


async def read_own_form(request: Request, *names: str) -> list[str]:
    """Those fields of a small form, which no page of another site has sent."""
    if request.headers.get("sec-fetch-site", "none") not in ("none", "same-origin"):
        raise HTTPException(403, "use this site's own form")
    form = parse_qs((await read_body(request, _FORM_BYTES)).decode(errors="replace"))
    return [form.get(name, [""])[0].strip() for name in names]


@dataclass(frozen=True)
class _Session:
    token_id: str
    ends: float
    form_secret: str = field(default_factory=secrets.token_urlsafe)


class Sessions:
    def __init__(
        self, home: Home, tokens: Tokens, *, is_https: bool, site: str = "faultlens"
    ) -> None:
        self._tokens = tokens
        self._is_https = is_https
        # A browser sends a host's cookies to all its ports, and so to each tenant there.
        self._cookie = f"{site}_{digest(home.root, length=8)}"
        self._open: dict[str, _Session] = {}

    def begin(self, grant: TokenScope, response: Response) -> None:
        now, key = time.time(), secrets.token_urlsafe(32)
        own = [k for k, session in self._open.items() if session.token_id == grant.id]
        oldest = set(own[:-_MOST_PER_TOKEN])
        self._open = {k: s for k, s in self._open.items() if s.ends > now and k not in oldest}
        self._open[key] = _Session(grant.id, now + _LIFETIME_S)
        # Lax, so that a link in a pull request opens.
        response.set_cookie(
            self._cookie, key, _LIFETIME_S, secure=self._is_https, httponly=True, samesite="lax"
        )

    def grant(self, request: HTTPConnection) -> TokenScope | None:
        session = self._open.get(request.cookies.get(self._cookie, ""))
        if not session or session.ends <= time.time():
            return None
        grants = (grant for grant in self._tokens.all() if not grant.has_expired)
        return next((grant for grant in grants if grant.id == session.token_id), None)

    def form_secret(self, request: HTTPConnection) -> str | None:
        """What the session's forms carry against cross-site request forgery."""
        session = self._open.get(request.cookies.get(self._cookie, ""))
        return session.form_secret if session else None

    def end(self, request: Request, response: Response) -> None:
        self._open.pop(request.cookies.get(self._cookie, ""), None)
        response.delete_cookie(self._cookie, secure=self._is_https, httponly=True)
