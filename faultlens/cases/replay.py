"""The request that stands in for a test, and the least one that fails."""

from pydantic import JsonValue

from faultlens.cases.base import FrozenModel
from faultlens.cases.incident import OutgoingCall
from faultlens.core.git.patches import changed_lines
from faultlens.execution.plans.answer_fields import Kind
from faultlens.execution.plans.models import Call, Check, Expect, Input, Request


class FailingTest(FrozenModel):
    path: str
    # It adds the file. Unlike other text, a diff is stored exactly.
    diff: str
    command: str
    # None until a patch has been verified.
    passes_with_patch: bool | None = None

    @property
    def source(self) -> str:
        return "".join(line.value for line in changed_lines(self.diff))


class Minimal(FrozenModel):
    request: Request
    # The environment variables of the flags that it needs.
    flags: dict[str, str]
    summary: str
    test: FailingTest | None = None
    notes: list[str] = []


class Inferred(FrozenModel):
    """What was made up so that the request fails as it did in production."""

    # In words, such as "its body".
    parts: list[str]
    # The steps that come before the request.
    before: list[Input]
    # Other guesses that fail in the same way, and one that is served. Each ends in its request.
    rivals: list[list[Input]] = []
    ordinary: list[Input] = []
    # With one field of its answer changed, a request that was served fails. No other part did that.
    deciding_call: OutgoingCall | None = None
    deciding_fields: dict[str, list[Kind]] = {}


class Replay(FrozenModel):
    """What stands in for a test where the evidence has none. The set-up is not kept with it."""

    action: Request | Call | Check
    expect: Expect
    # The feature flags as the evidence names them.
    flags: dict[str, JsonValue] = {}
    # Production's `Host` header. The action has it only if the service refuses `localhost`.
    host: str | None = None
    # It comes from the operator's plan, and not from the evidence.
    is_given: bool = False
    inferred: Inferred | None = None
    minimal: Minimal | None = None

    @property
    def before(self) -> list[Input]:
        return self.inferred.before if self.inferred else []
