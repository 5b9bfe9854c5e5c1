"""Takes a webhook's delivery.

A body is parsed only once its signature holds. From a forge's payload only a number is taken, and
the registered API is asked about that: so a payload chooses no address, and a replay does no harm.
"""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qs

import orjson

from faultlens.core.errors import FaultlensError, InputError
from faultlens.core.home import Home
from faultlens.service.forges import sentry
from faultlens.service.forges.forge import Forge
from faultlens.service.forges.providers import FORGES, forge_named
from faultlens.service.forges.queue import Task, TaskQueue
from faultlens.store.registry import Registration, Registry

SOURCES = (*(forge.name for forge in FORGES), "sentry")
_Check = Callable[[str, Mapping[str, str], bytes], bool]


class UnsignedError(FaultlensError):
    """It is the same whatever is registered, so that it tells a stranger nothing."""

    def __init__(self) -> None:
        super().__init__("this delivery is not signed with the secret of a registered repository")


@dataclass(frozen=True)
class Received:
    # Empty for an event of no interest.
    repos: list[str]
    # A Sentry event, which the caller is to store. A forge's notice is on disk already.
    evidence: bytes | None = None


def receive(home: Home, source: str, headers: Mapping[str, str], body: bytes) -> Received:
    headers = {name.lower(): value for name, value in headers.items()}
    entries = Registry(home).all()
    if source not in SOURCES:
        raise UnsignedError
    if source == "sentry":
        return _from_sentry(entries, headers, body)
    return _from_forge(home, forge_named(source), entries, headers, body)


def _from_forge(
    home: Home,
    forge: type[Forge],
    entries: Mapping[str, Registration],
    headers: Mapping[str, str],
    body: bytes,
) -> Received:
    known = {name: e.forge for name, e in entries.items() if e.forge and e.forge.kind == forge.name}
    secrets = {name: connection.secret_env for name, connection in known.items()}
    signers = _signers(secrets, forge.is_signed, headers, body)
    payload = _parsed(body)
    project, notice = str(forge.project_of(payload)).lower(), forge.notice(payload)
    if not notice:
        return Received([])
    repos = [name for name in signers if known[name].project.lower() == project]
    for name in repos:
        TaskQueue(home).add(Task(name, notice.kind, str(notice.number or "")))
    return Received(repos)


def _from_sentry(
    entries: Mapping[str, Registration], headers: Mapping[str, str], body: bytes
) -> Received:
    known = {name: entry.sentry for name, entry in entries.items() if entry.sentry}
    secrets = {name: subscription.secret_env for name, subscription in known.items()}
    signers = _signers(secrets, sentry.is_signed, headers, body)
    event = sentry.event_of(_parsed(body))
    repos = [name for name in signers if event and known[name].covers(event)]
    return Received(repos, orjson.dumps(event) if repos else None)


def _signers(
    variables: Mapping[str, str | None], check: _Check, headers: Mapping[str, str], body: bytes
) -> list[str]:
    """The repositories whose secret the sender holds. Anyone can sign with an empty one."""
    secrets = {name: os.environ.get(key or "", "").strip() for name, key in variables.items()}
    held = {secret for secret in set(secrets.values()) if secret and check(secret, headers, body)}
    if not held:
        raise UnsignedError
    return [name for name, secret in secrets.items() if secret in held]


def _parsed(body: bytes) -> Any:
    # A form is GitHub's default content type.
    is_form = body.startswith(b"payload=")
    text = parse_qs(body.decode(errors="replace")).get("payload", [""])[0] if is_form else body
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError as error:
        raise InputError("the webhook's body", f"not JSON: {error}") from None
