"""A failure in production, as its telemetry shows it. Times are in UTC."""

from datetime import datetime

from faultlens.cases.base import FrozenModel
from faultlens.core.text import short


class Origin(FrozenModel):
    """Where the error began, in another service than the one that reported it."""

    service: str
    span: str


class OutgoingCall(FrozenModel):
    # Its method and path.
    request: str
    status: int | None
    # The span that served it, or else the host that was asked.
    served_by: Origin
    # The same code made a call like it for a request that passed.
    has_worked: bool = False


class Release(FrozenModel):
    version: str | None
    # As the repository has it.
    commit: str | None
    first_seen: datetime | None = None
    requests: int = 0
    failures: int = 0

    @property
    def name(self) -> str | None:
        return self.version or (self.commit and short(self.commit))


class Difference(FrozenModel):
    """A value that sets the failing requests apart, with how many of each kind have it."""

    key: str
    value: str
    failing: int
    of_failing: int
    passing: int
    of_passing: int


class Bar(FrozenModel):
    """A span in a waterfall, or several alike that follow one another."""

    depth: int
    service: str | None
    name: str
    start_ms: float
    duration_ms: float
    is_error: bool
    times: int = 1


class Waterfall(FrozenModel):
    trace_id: str
    bars: list[Bar]
    left_out: int = 0

    @property
    def ms(self) -> float:
        return max([0.01, *(max(bar.start_ms, 0) + bar.duration_ms for bar in self.bars)])


class Slowdown(FrozenModel):
    service: str | None
    operation: str
    # The medians of the requests on each side.
    before_ms: float
    after_ms: float
    # The one that multiplied or grew, with how many of it a request makes.
    span: str
    statement: str | None
    before_count: int
    after_count: int
    before: Release
    after: Release
    # One of each side.
    trace_ids: tuple[str, str]

    @property
    def has_multiplied(self) -> bool:
        return self.after_count >= 2 * max(self.before_count, 1)


class Incident(FrozenModel):
    service: str | None
    operations: list[str] = []
    first_seen: datetime | None
    last_seen: datetime | None
    failures: int
    # To the same operations. None where there are no spans to count.
    requests: int | None = None
    trace_ids: list[str] = []
    releases: list[Release] = []
    # The failure's absence from the healthy one is too great for chance.
    last_healthy: Release | None = None
    first_bad: Release | None = None
    differences: list[Difference] = []
    failing: Waterfall | None = None
    healthy: Waterfall | None = None
    # What the failing request asked of databases and of other services, in order.
    statements: list[str] = []
    calls: list[OutgoingCall] = []
    # The values in its path, by the route.
    arguments: list[str] = []
    # The failure that a service below passed up.
    origin: Origin | None = None
    # Nothing ties its service to the repository, and something speaks for another.
    is_foreign: bool = False
    # Some requests that passed, and that need no body.
    served: list[str] = []

    @property
    def between(self) -> tuple[str, str] | None:
        """The commits of the last healthy release and of the first bad one, if both are known."""
        healthy, bad = (it and it.commit for it in (self.last_healthy, self.first_bad))
        return (healthy, bad) if healthy and bad else None
