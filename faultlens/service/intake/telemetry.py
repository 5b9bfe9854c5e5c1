"""Stores what running services send, each sender's under its repository and commit."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from faultlens.cases.context import Context
from faultlens.ingest.evidence import Evidence
from faultlens.ingest.formats.events import sentry
from faultlens.ingest.formats.telemetry.otlp_export import ResourceExport, SignalKind, read_export
from faultlens.ingest.sources import Source
from faultlens.service.intake.placing import place_of
from faultlens.service.intake.store_evidence import keep
from faultlens.service.self_tracing import OWN_ATTRIBUTE
from faultlens.service.tokens import TokenScope
from faultlens.store.problems import report_problem
from faultlens.store.registry import Registration
from faultlens.store.rows.service import TELEMETRY
from faultlens.store.rows.telemetry import Signal

_REFUSED = (
    "Telemetry sent with the token {} was refused, so its errors are not shown: its service is "
    "of none of that token's repositories. See [services] in faultlens.toml."
)
# A repository, and the commit and the version that a sender states.
_Sender = tuple[str | None, str | None, str | None]


@dataclass
class Acceptance:
    rejected: int = 0
    reasons: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Export:
    source: Source
    kind: SignalKind
    is_json: bool
    grant: TokenScope


def store_exports(ctx: Context, exports: Iterable[Export]) -> list[Acceptance | Exception]:
    """When it returns, every record that was not rejected is on disk, redacted.

    What one sender has in all of them makes one batch. One that cannot be read harms no other.
    """
    senders, entries = dict[_Sender, Evidence](), ctx.registry.all()
    outcomes: list[Acceptance | Exception] = []
    for export in exports:
        try:
            parts = read_export(export.source, export.kind, is_json=export.is_json)
        except Exception as error:
            outcomes.append(error)
        else:
            outcomes.append(_sort_into(senders, ctx, parts, entries, export.grant))
    for sender, evidence in senders.items():
        _keep(ctx, sender, evidence, "otlp")
    return outcomes


def _sort_into(
    senders: dict[_Sender, Evidence],
    ctx: Context,
    parts: Iterable[ResourceExport],
    entries: Mapping[str, Registration],
    grant: TokenScope,
) -> Acceptance:
    answer, is_refused = Acceptance(), False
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
    evidence.errors = list({error.record_id: error for error in evidence.errors}.values())
    place = place_of(ctx.registry, *sender)
    keep(ctx.store, evidence, place, kind=kind, origin=TELEMETRY, identity=identity)
