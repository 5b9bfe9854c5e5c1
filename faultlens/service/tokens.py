"""The bearer tokens of the service. Only their hashes are kept."""

import hashlib
import secrets
from collections.abc import Collection
from datetime import UTC, datetime, timedelta
from enum import StrEnum

from pydantic import AwareDatetime, BaseModel, TypeAdapter, ValidationError

from faultlens.core.atomic_write import write_file
from faultlens.core.errors import FaultlensError, StoreError
from faultlens.core.home import Home
from faultlens.store import audit
from faultlens.store.locks import locked

# By this, secret scanners and our own redaction can know one.
PREFIX = "flt_"


class Role(StrEnum):
    INGEST = "ingest"
    READ = "read"
    # Reads, and dismisses cases or has them run again.
    TRIAGE = "triage"
    ADMIN = "admin"


class TokenScope(BaseModel, frozen=True):
    """What the holder of a token may do."""

    id: str
    name: str | None = None
    roles: list[Role]
    # None for every repository, and for evidence that is of none.
    repos: list[str] | None
    created: AwareDatetime
    expires: AwareDatetime | None = None

    def has(self, role: Role) -> bool:
        implied = role == Role.READ and Role.TRIAGE in self.roles
        return role in self.roles or Role.ADMIN in self.roles or implied

    def covers(self, repo: str | None) -> bool:
        return self.repos is None or repo in self.repos

    def includes(self, other: "TokenScope") -> bool:
        return self.repos is None if other.repos is None else all(map(self.covers, other.repos))

    @property
    def has_expired(self) -> bool:
        return self.expires is not None and self.expires <= datetime.now(UTC)


# By the hash of the token.
_FILE = TypeAdapter(dict[str, TokenScope])


class Tokens:
    """The file is read at each use, so a running service heeds a revocation at once."""

    def __init__(self, home: Home) -> None:
        self._home = home

    def create(
        self,
        roles: Collection[Role] = (Role.INGEST, Role.READ),
        repos: Collection[str] | None = None,
        name: str | None = None,
        lifetime: timedelta | None = None,
    ) -> str:
        """Returns the token, which cannot be had again."""
        now = datetime.now(UTC).replace(microsecond=0)
        grant = TokenScope(
            id=secrets.token_hex(4),
            name=name,
            roles=[role for role in Role if role in roles],
            repos=None if repos is None else sorted(set(repos)),
            created=now,
            expires=None if lifetime is None else now + lifetime,
        )
        token = f"{PREFIX}{grant.id}{secrets.token_hex(24)}"
        with locked(self._home.locks, "tokens"):
            held = self._read()
            self._record("create", grant)
            self._write(held | {_hash(token): grant})
        return token

    def all(self) -> list[TokenScope]:
        return list(self._read().values())

    def check(self, token: str) -> TokenScope | None:
        grant = self._read().get(_hash(token))
        return grant if grant and not grant.has_expired else None

    def revoke(self, which: str, by: TokenScope | None = None) -> TokenScope:
        """By its id, or by the token itself. `by` can revoke only within its own scope."""
        with locked(self._home.locks, "tokens"):
            held = self._read()
            for key, grant in held.items():
                if (grant.id == which or key == _hash(which)) and (not by or by.includes(grant)):
                    self._record("revoke", grant, by)
                    self._write({k: g for k, g in held.items() if k != key})
                    return grant
        raise FaultlensError("there is no such token; `faultlens token list` gives their ids")

    def _read(self) -> dict[str, TokenScope]:
        try:
            return _FILE.validate_json(self._home.tokens.read_bytes())
        except FileNotFoundError:
            return {}
        except ValidationError as error:
            cause = error.errors()[0]["msg"]
            raise StoreError(
                f"{self._home.tokens}: this is damaged ({cause}); restore it, or delete it and "
                "create new tokens"
            ) from None

    def _write(self, grants: dict[str, TokenScope]) -> None:
        write_file(self._home.tokens, _FILE.dump_json(grants, indent=2))

    def _record(self, action: str, grant: TokenScope, by: TokenScope | None = None) -> None:
        audit.record(
            self._home,
            "token",
            action=action,
            token=grant.id,
            roles=",".join(grant.roles),
            repos=",".join(grant.repos or ["*"]),
            by=by.id if by else None,
        )


def _hash(token: str) -> str:
    # 192 random bits cannot be guessed, so a slow hash would add nothing.
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
