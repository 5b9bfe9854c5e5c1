"""Opens a case for one failure that a caller describes."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, StringConstraints

from faultlens.cases.context import Context
from faultlens.cases.models import Case
from faultlens.cases.subject import subject_of_commit
from faultlens.core.errors import FaultlensError, InputError
from faultlens.core.source.roles import is_test_path
from faultlens.core.stacks.models import Stack
from faultlens.core.stacks.parse import find_stacks, read_failure
from faultlens.ingest.evidence import Evidence, ReportedError
from faultlens.ingest.git_history.log import ingest_history
from faultlens.ingest.intake import format_of
from faultlens.ingest.sources import Source
from faultlens.localize.triage.issues import issue_id, open_issue
from faultlens.localize.triage.opening import failures_to_open
from faultlens.localize.triage.service_triage import case_holding, triage_unattended
from faultlens.service.intake.resolve_repo import commit_in, registered
from faultlens.service.intake.store_evidence import Place, keep
from faultlens.store.locks import locked
from faultlens.store.rows.tests import FAILING, TestRecord

_Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
# It never begins as an option does, and only a name with `::` in it may hold a space.
_TEST = re.compile(r"\w\S*::[^\n]+|\w[\w$/-]*[.#/_][\w$.#/-]+(\[[^\n]*\])?")
_TEST_FUNCTION = re.compile(r"[Tt]est")


class Described(BaseModel):
    """A failure in parts. At least one is needed."""

    model_config = ConfigDict(extra="allow")

    test: _Text | None = Field(
        None,
        validation_alias=AliasChoices("test", "test_name"),
        description="The runner's id, or `classname::name`.",
    )
    type: str | None = Field(None, description="The class of the exception.")
    message: str | None = None
    stack_trace: str | None = Field(
        None, validation_alias=AliasChoices("stack_trace", "stacktrace", "traceback", "stack")
    )


class Proposal(BaseModel):
    model_config = ConfigDict(extra="allow")

    repo: _Text = Field(description="The registered name.")
    commit: _Text = Field(description="A commit id, a branch or a tag.")
    failure: _Text | Described = Field(
        description="A test's id, a stack trace, the text of a report or a log, or else the words "
        "of an issue, which can only be ranked."
    )

    @property
    def unknown_fields(self) -> list[str]:
        inner = self.failure.model_extra if isinstance(self.failure, Described) else None
        return [*(self.model_extra or ()), *(f"failure.{name}" for name in inner or ())]


def open_proposal(ctx: Context, proposal: Proposal, scratch: Path) -> Case:
    """Asked again, it gives the same case. The sensors take it from here."""
    repository = registered(ctx.registry, proposal.repo)
    commit = commit_in(ctx.registry, repository, proposal.commit)
    subject, failure = subject_of_commit(ctx, proposal.repo, commit), proposal.failure
    if isinstance(failure, Described):
        evidence = _of_parts(failure)
    elif not (evidence := _of_text(failure, scratch / "failure")).errors:
        ingest_history(ctx.store, repository, commit, ctx.settings.history.depth)
        with locked(ctx.store.home.locks, "triage"):
            standing = ctx.cases.find(issue_id(ctx, subject, failure))
            return standing[0] if standing else open_issue(ctx, subject, failure)

    identity = (commit, proposal.model_dump_json(include={"failure"}))
    place = Place(repository, commit)
    run_id = keep(ctx.store, evidence, place, kind="proposal", origin="ingest", identity=identity)
    triage_unattended(ctx, run_id)
    standing = ctx.cases.at(subject)
    holders = (case_holding(standing, f) for f in failures_to_open(ctx, subject, run_id))
    if case := max(filter(None, holders), key=lambda case: len(case.tests), default=None):
        return case
    raise FaultlensError("failure: nothing in it failed")


def _of_parts(failure: Described) -> Evidence:
    if not (failure.test or failure.type or failure.message or failure.stack_trace):
        raise FaultlensError("failure: give its test, type, message or stack_trace")
    if failure.test and not failure.test[0].isalnum() and failure.test[0] not in "_./":
        raise FaultlensError(f"failure.test: {failure.test!r:.200} is not the name of a test")
    stack = read_failure(failure.stack_trace, failure.type, failure.message)
    return _evidence(stack, failure.test, failure.stack_trace)


def _of_text(text: str, file: Path) -> Evidence:
    """Without errors if the text shows none."""
    if _TEST.fullmatch(text):
        return _evidence(read_failure(None, None, None), text, None)
    file.write_text(text, errors="replace")
    source, evidence = Source("failure", file), Evidence()
    if format_ := format_of(source):
        # Prose can begin as a report does.
        with suppress(InputError):
            evidence = format_.read(source)
    records = [row for row in evidence.rows if isinstance(row, TestRecord)]
    if records and not any(record.outcome in FAILING for record in records):
        raise FaultlensError("failure: every test in this report passed")
    if records or text.startswith("{"):
        return evidence
    stacks = find_stacks(text)
    return _evidence(stacks[-1], None, text) if stacks else evidence


def _evidence(stack: Stack, test: str | None, details: str | None) -> Evidence:
    if not (test := test or _test_in(stack)):
        return Evidence(errors=[ReportedError(stack, "log")])
    raised = stack.exceptions[0]
    message = ": ".join(filter(None, (raised.type, raised.message))) or None
    classname, _, name = test.rpartition("::")
    is_junit = classname and "/" not in classname and not classname.endswith(".py")
    record = TestRecord(test, "failed", message=message, details=details)
    if is_junit:
        record.classname, record.name = classname, name
    return Evidence([record], [ReportedError(stack, "test", test_name=test)])


def _test_in(stack: Stack) -> str | None:
    """The outermost frame that is a test. The runner knows it again by the end of its name."""
    for frame in reversed(stack.exceptions[0].frames):
        name = (frame.function or "").rpartition(".")[2]
        if is_test_path(frame.path) and _TEST_FUNCTION.match(name):
            return name
    return None
