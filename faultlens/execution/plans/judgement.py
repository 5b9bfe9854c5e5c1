"""Whether a run of a plan showed the expected failure, another one, or none."""

import re
from dataclasses import dataclass, field
from typing import Literal

from faultlens.core.git.repository import Tree
from faultlens.core.stacks.models import Raised, Stack
from faultlens.core.stacks.signature import Signature
from faultlens.execution.clone import Version
from faultlens.execution.plans.answer_fields import has_any
from faultlens.execution.plans.models import Expect, ExpectedError, Plan, Repeated
from faultlens.execution.plans.observation import Observation, observe
from faultlens.execution.plans.workspace import PlanWorkspace, Seen
from faultlens.store.redaction.redactor import Redactor

PlanOutcome = Literal["reproduced", "failed_otherwise", "passed", "not_run"]
_UNTRACED = "install its OpenTelemetry instrumentation and the OTLP/HTTP exporter here too"


@dataclass(frozen=True)
class Judgement:
    """What a run of a plan came to. Its text is redacted."""

    finding: PlanOutcome
    # How the last step ended, such as "HTTP 500", and what else there is to say of it.
    ending: str
    detail: str = ""
    status: int | None = None
    exit: int | None = None
    # The expected error, as it was raised here.
    stack: Stack | None = None
    database_errors: list[str] = field(default_factory=list)
    # What a command printed.
    printed: str = ""
    # How often the expected span was made, or else how many milliseconds the answer took.
    amount: float | None = None

    def __str__(self) -> str:
        return ": ".join(filter(None, [self.ending, self.detail]))


def judge(workspace: PlanWorkspace, version: Version, plan: Plan, redactor: Redactor) -> Judgement:
    """Runs the plan once."""
    tree = workspace.clone.tree(version.tree)
    return judgement_of(workspace.perform(version, plan), plan.expect, tree, redactor)


def judgement_of(seen: Seen, expect: Expect, tree: Tree, redactor: Redactor) -> Judgement:
    if seen.error:
        return Judgement("not_run", "the set-up failed", redactor.text(seen.error))
    found = observe(seen, tree, redactor)
    if seen.uncalled:
        return Judgement("not_run", f"it does not call {redactor.text(seen.uncalled[0])}")
    if expect.repeated and found.work is None:
        return Judgement("not_run", "the service exports no span of the request", _UNTRACED)
    is_served = (seen.status or 500) < 300
    if expect.answer and (not is_served or has_any(seen.answer, expect.answer) is None):
        return Judgement("not_run", f"it gives no answer in JSON (HTTP {seen.status or 'none'})")
    stack = next((s for s in found.stacks if expect.error and is_the_error(s, expect.error)), None)
    missing = _missing(expect, seen, found, stack)
    went_wrong = bool(seen.silence or seen.exit or (seen.status or 0) >= 500)

    finding: PlanOutcome
    if not str(missing) and str(expect):
        finding, detail = "reproduced", str(expect.model_copy(update={"status": None}))
    elif went_wrong or stack:
        other = next((headline(s) for s in found.stacks if not stack), None)
        finding, detail = "failed_otherwise", other or (str(missing) and f"no sign of {missing}")
    else:
        finding, detail = "passed", ""
    ending = (
        f"HTTP {seen.status}" if seen.status else seen.silence or f"exit status {seen.exit or 0}"
    )
    printed = redactor.text(seen.answer) if seen.exit is not None else ""
    amount = _times(expect.repeated, found) if expect.repeated else seen.took_ms
    errors = found.database_errors
    return Judgement(
        finding, ending, detail, seen.status, seen.exit, stack, errors, printed, amount
    )


def is_the_error(stack: Stack, expected: ExpectedError) -> bool:
    """A plan may give only the type. A stack that says nothing is never a match."""
    seen, wanted = Signature.of(stack), Signature.of(expected.stack)
    if wanted.type and not wanted.message:
        seen = Signature(seen.type, "", seen.path, seen.function, seen.statement)
    return bool(seen.type or seen.message) and seen.matches(wanted)


def _missing(expect: Expect, seen: Seen, found: Observation, stack: Stack | None) -> Expect:
    log, span = _masked(expect.log or ""), _masked(expect.span or "")
    has_words = any(map(str.isalpha, log))
    has_log = any(
        (expect.log or "") in line or (has_words and log in _masked(line)) for line in found.logs
    )
    return Expect(
        error=None if stack else expect.error,
        status=None if expect.status == seen.status else expect.status,
        log=None if has_log else expect.log,
        span=None if span in map(_masked, found.failed_spans) else expect.span,
        answer={} if has_any(seen.answer, expect.answer) else expect.answer,
        repeated=it if (it := expect.repeated) and _times(it, found) < it.times else None,
        slower_than_ms=ms if (ms := expect.slower_than_ms) and (seen.took_ms or 0) <= ms else None,
    )


def _times(repeated: Repeated, found: Observation) -> int:
    """A query is known by its statement alone, since its span may be named after the database."""
    work = found.work or []
    if repeated.statement:
        return sum(_form(statement) == _form(repeated.statement) for _, statement in work)
    return work.count((repeated.span, ""))


def _form(statement: str) -> list[str]:
    """All of it, since two queries may differ only in their last condition."""
    return re.sub(r"\b\d+\b", "0", statement).split()


def _masked(text: str) -> str:
    """Without the numbers and ids that differ from run to run."""
    return Signature.of(Stack([Raised(None, text)])).message


def headline(stack: Stack | None) -> str:
    raised = stack.exceptions[0] if stack else Raised(None, None)
    return ": ".join(filter(None, [raised.type, raised.summary]))
