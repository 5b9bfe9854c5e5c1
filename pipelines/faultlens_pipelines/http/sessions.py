"""Browsers that have signed in. They are known in memory only, so a restart signs them out."""

import secrets
import time
from dataclasses import dataclass

from fastapi import Request, Response

from faultlens.hashing import digest
from faultlens.home import Home
from faultlens.tokens import Grant, Tokens

_LIFETIME_S = 12 * 3600
_MOST_PER_TOKEN = 1000


@dataclass(frozen=True)
class _Session:
    token_id: str
    ends: float


class Sessions:
    def __init__(self, home: Home, tokens: Tokens, *, is_https: bool) -> None:
        self._tokens = tokens
        self._is_https = is_https
        # A browser sends a host's cookies to all its ports, and so to each tenant there.
        self._cookie = f"faultlens_{digest(home.root, length=8)}"
        self._open: dict[str, _Session] = {}

    def begin(self, grant: Grant, response: Response) -> None:
        now, key = time.time(), secrets.token_urlsafe(32)
        own = [k for k, session in self._open.items() if session.token_id == grant.id]
        oldest = set(own[:-_MOST_PER_TOKEN])
        self._open = {k: s for k, s in self._open.items() if s.ends > now and k not in oldest}
        self._open[key] = _Session(grant.id, now + _LIFETIME_S)
        # Lax, so that a link in a pull request opens. The cookie is heeded only for reading.
        response.set_cookie(
            self._cookie, key, _LIFETIME_S, secure=self._is_https, httponly=True, samesite="lax"
        )

    def grant(self, request: Request) -> Grant | None:
        session = self._open.get(request.cookies.get(self._cookie, ""))
        if not session or session.ends <= time.time():
            return None
        grants = (grant for grant in self._tokens.all() if not grant.has_expired)
        return next((grant for grant in grants if grant.id == session.token_id), None)

    def end(self, request: Request, response: Response) -> None:
        self._open.pop(request.cookies.get(self._cookie, ""), None)
        response.delete_cookie(self._cookie, secure=self._is_https, httponly=True)
