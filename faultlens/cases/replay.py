"""The request that stands in for a test, and the least one that fails."""

from pydantic import JsonValue

from faultlens.cases.base import FrozenModel
from faultlens.core.git.patches import changed_lines
from faultlens.execution.plans.models import Call, Check, Expect, Request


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


class Replay(FrozenModel):
    """What stands in for a test where the evidence has none. The set-up is not kept with it."""

    action: Request | Call | Check
    expect: Expect
    # The feature flags as the evidence names them.
    flags: dict[str, JsonValue] = {}
    # It comes from the operator's plan, and not from the evidence.
    is_given: bool = False
    minimal: Minimal | None = None
