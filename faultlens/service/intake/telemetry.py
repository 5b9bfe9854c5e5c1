"""Stores what running services send, each sender's under its repository and commit."""

import re
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache

from faultlens.cases.context import Context
from faultlens.core.git.repository import Repository
from faultlens.core.home import Home
from faultlens.ingest.evidence import Evidence
from faultlens.ingest.formats.events import sentry
from faultlens.ingest.formats.telemetry.otlp_export import ResourceExport
from faultlens.ingest.sources import Source
from faultlens.service.intake.resolve_repo import UnreachableError, refresh, registered
from faultlens.service.intake.store_evidence import Place, keep
from faultlens.service.self_tracing import OWN_ATTRIBUTE
from faultlens.service.tokens import TokenScope
from faultlens.store.problems import report_problem
from faultlens.store.registry import Registration, Registry
from faultlens.store.rows.service import TELEMETRY
from faultlens.store.rows.telemetry import Signal

_FETCH_EVERY_S = 60
_REFUSED = (
    "Telemetry sent with the token {} was refused, so its errors are not shown: its service is "
    "of none of that token's repositories. See [services] in faultlens.toml."
)
_COMMIT = re.compile(r"[0-9a-f]{7,64}")
_TAG = re.compile(r"\w[\w./+-]*", re.ASCII)
# A repository, and the commit and the version that a sender states.
_Sender = tuple[str | None, str | None, str | None]


@dataclass
class Acceptance:
    rejected: int = 0
    reasons: list[str] = field(default_factory=list)


def store_export(ctx: Context, parts: Iterable[ResourceExport], grant: TokenScope) -> Acceptance:
    """When it returns, every record that was not rejected is on disk, redacted."""
    answer, senders = Acceptance(), dict[_Sender, Evidence]()
    entries, is_refused = ctx.registry.all(), False
    for part in parts:
        signals = _signals(part.evidence)
        answer.rejected += max(0, part.records - len(signals))
        answer.reasons += part.evidence.problems
        if not signals:
            continue
        first = signals[0]
        is_own = f'"{OWN_ATTRIBUTE}"' in (first.resource or "")
        repo = None if is_own else _repository_of(first, ctx.settings.services, entries, grant)
        if not is_own and not grant.covers(repo):
            answer.rejected += len(signals)
            answer.reasons.append(
                f"the service {first.service!r:.100} is not known to be of a repository of this "
                "token; see [services] in faultlens.toml"
            )
            is_refused = True
            continue
        whole = senders.setdefault((repo, first.commit_sha, first.version), Evidence())
        whole.rows += signals
        whole.errors += part.evidence.errors
    for sender, evidence in senders.items():
        _keep(ctx, sender, evidence, "otlp")
    for repo in (grant.repos or []) * is_refused:
        report_problem(ctx.store, f"token {grant.id}", repo, _REFUSED.format(grant.id))
    answer.reasons = [ctx.store.redactor.text(text) for text in dict.fromkeys(answer.reasons)]
    return answer


def store_sentry_event(ctx: Context, source: Source, repo: str) -> None:
    evidence = sentry.EVENT.read(source)
    for first in _signals(evidence)[:1]:
        _keep(ctx, (repo, first.commit_sha, first.version), evidence, sentry.EVENT.name)


def _signals(evidence: Evidence) -> list[Signal]:
    return [row for row in evidence.rows if isinstance(row, Signal)]


def _repository_of(
    signal: Signal,
    services: Mapping[str, str],
    entries: Mapping[str, Registration],
    grant: TokenScope,
) -> str | None:
    if signal.service in services:
        return services[signal.service or ""]
    within = {name: entry for name, entry in entries.items() if grant.covers(name)}
    if stated := (signal.repository or "").lower():
        names = {
            name: {name.lower(), entry.forge.project.lower() if entry.forge else ""}
            for name, entry in within.items()
        }
        fitting = [name for name in names if stated in names[name]] or [
            name for name in names if _last(stated) in map(_last, names[name])
        ]
    else:
        fitting = [name for name in within if _last(name) == signal.service] or list(within)
    return fitting[0] if len(fitting) == 1 else None


def _last(path: str) -> str:
    return path.rpartition("/")[2]


def _keep(ctx: Context, sender: _Sender, evidence: Evidence, kind: str) -> None:
    identity = sorted(signal.record_id for signal in _signals(evidence))
    place = _place(ctx.registry, ctx.store.home, sender, bool(evidence.errors))
    keep(ctx.store, evidence, place, kind=kind, origin=TELEMETRY, identity=identity)


def _place(registry: Registry, home: Home, sender: _Sender, has_errors: bool) -> Place:
    repo, commit, version = sender
    if repo is None or repo not in registry.all():
        return Place()
    try:
        repository = registered(registry, repo)
    except UnreachableError:
        # To refuse would lose these errors, and those of the other services in the export.
        return Place()
    found = _deployed(repository, commit, version)
    if not found and has_errors:
        _refresh_once(home, repo, commit, int(time.monotonic() / _FETCH_EVERY_S))
        found = _deployed(repository, commit, version)
    if found:
        return Place(repository, found)
    why = f"{repo} lacks the commit that the service names" if commit else "the service names none"
    return Place(repository, repository.find("HEAD"), f"that is HEAD, since {why}")


def _deployed(repository: Repository, commit: str | None, version: str | None) -> str | None:
    names = [name for name in (commit, version) if name and _COMMIT.fullmatch(name)]
    if not commit and version and _TAG.fullmatch(tag := version.rpartition("@")[2]):
        names += [f"refs/tags/{tag}", f"refs/tags/v{tag}"]
    return next(filter(None, map(repository.find, names)), None)


@lru_cache(maxsize=256)
def _refresh_once(home: Home, repo: str, commit: str | None, period: int) -> None:
    # Errors are most worth keeping during an outage, which may be the forge's too.
    with suppress(UnreachableError):
        refresh(Registry(home), repo, commit)
