"""What the service keeps of its own decisions."""

from dataclasses import dataclass

from faultlens.store.rows import Row, Verbatim

# The origin of what a running service sent of itself, as against the files of a build.
TELEMETRY = "telemetry"


@dataclass(slots=True)
class Shard(Row):
    table = "shards"

    number: int
    total: int


@dataclass(slots=True)
class AlertRow(Row):
    table = "alerts"

    kind: Verbatim
    service: str | None
    signature: Verbatim
    case_id: Verbatim
    detail: str
