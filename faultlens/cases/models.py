"""A case as it is read. `results` has what each stage adds.

It and its parts are stored as JSON, so a field may be added with a default but never renamed or
removed.
"""

import textwrap
from typing import Literal

from faultlens.cases.base import FrozenModel
from faultlens.cases.bisection import Bisection
from faultlens.cases.dates import Dates
from faultlens.cases.explanation import Divergence, Explanation, FrameVariables
from faultlens.cases.flake import Flake
from faultlens.cases.incident import Incident, Origin, Slowdown
from faultlens.cases.llm_exchange import LlmExchange
from faultlens.cases.milestones import Milestones
from faultlens.cases.ranking import Ranking, SuspectCommit
from faultlens.cases.repair import Culprit, Dependency, Patch, Repair, Suggestion
from faultlens.cases.replay import Minimal, Replay
from faultlens.cases.reproduction import Reproduction, Target
from faultlens.cases.verification import Attempt, CombinedPatch
from faultlens.cases.withheld import Lack
from faultlens.core.stacks.models import Stack
from faultlens.core.stacks.signature import TIMEOUT, Signature
from faultlens.execution.plans.answer_fields import Kind
from faultlens.execution.plans.models import Plan
from faultlens.ingest.traces.models import TraceContext

Until = Literal["localize", "reproduce", "verify"]
Verdict = Literal[
    "localized",
    "inconclusive",
    "flaky",
    "order_dependent",
    "patch_verified",
    "environment",
    "reproduced",
    "not_reproduced",
]
_SHOWN = ("patch_verified", "reproduced", "environment", "order_dependent")
UNCOMMITTED = "uncommitted"
_HEADLINE_REST = 100


class Subject(FrozenModel):
    """What is being investigated, and on what terms."""

    repo: str
    # For a working tree with changes, a snapshot of it that only the store holds.
    commit: str
    uncommitted: bool = False
    folder: str = "."
    # Whose tests to run, in a folder that has those of several languages.
    language: str | None = None
    command: str | None = None
    # The operator's plan. If redaction changed it, it must be given again in order to run.
    plan: Plan | None = None
    plan_is_redacted: bool = False
    # What the user granted the tests with `--allow`: names only, and never a value.
    allow: list[str] = []
    # A commit that the user says was good.
    good: str | None = None
    until: Until = "verify"
    # Opened by the service, whose sensors take it further.
    unattended: bool = False
    # Whether its commit is a stranger's, if a forge has said.
    from_fork: bool | None = None

    @property
    def suite(self) -> str:
        """Tells its tests from the others of a monorepo."""
        return f"{self.folder} ({self.language})" if self.language else self.folder

    def public(self, commit: str) -> str:
        """A commit as users know it."""
        return UNCOMMITTED if self.uncommitted and commit == self.commit else commit


class Failure(FrozenModel):
    """A failure as the evidence reported it."""

    # None for an error from production, until its replay stands in for a test.
    test: str | None
    scope: Literal["test", "file"] = "test"
    classname: str | None = None
    name: str | None = None
    path: str | None = None
    details: str | None = None
    trace_id: str | None = None
    # For a request that failed without a stack trace, the span or log record that shows it.
    record_id: str | None = None
    stack: Stack
    slowdown: Slowdown | None = None
    # For a request that was served: the fields of its answer on which its caller fails.
    answer: dict[str, list[Kind]] = {}

    @property
    def signature(self) -> Signature:
        return Signature.of(self.stack)

    @property
    def headline(self) -> str:
        raised = self.stack.exceptions[0]
        first_line, _, rest = (raised.message or "").strip().partition("\n")
        # Node's "Expected values to be strictly equal:" says nothing without what follows.
        if first_line.endswith(":"):
            first_line += textwrap.shorten(f": {rest}", _HEADLINE_REST, placeholder=" ...")[1:]
        return ": ".join(filter(None, [raised.type, first_line])) or "failed, with no message"


class Similar(FrozenModel):
    """An earlier case that is like this one."""

    case: str
    commit: str
    headline: str
    tests: list[str]
    likeness: str
    # What is known of how it was fixed, in words, and the commit and the patch that those name.
    mending: str
    next_change: str | None = None
    patch: Patch | None = None
    # Its fix as it stands on the default branch, with any edits. None unless it was merged.
    merged: Patch | None = None


class Case(FrozenModel):
    id: str
    subject: Subject
    run_id: str
    # Empty only when the suite could not be run at all, or for an issue with no stack trace.
    failures: list[Failure]
    # The text that it was opened from, in place of a run.
    issue: str | None = None
    similar: list[Similar] = []
    # The parts of retrieval that did not run, and why.
    retrieval_off: list[str] = []
    trace: TraceContext | None = None
    incident: Incident | None = None
    replay: Replay | None = None
    # From the evidence alone, and with all that is known.
    first_ranking: Ranking | None = None
    ranking: Ranking | None = None
    reproduction: Reproduction | None = None
    # A language model's tries at a reproduction.
    drafting: LlmExchange | None = None
    bisection: Bisection | None = None
    explanation: Explanation | None = None
    repair: Repair | None = None
    attempts: list[Attempt] = []
    # Its patch with those of the run's other cases.
    together: CombinedPatch | None = None
    # Its results are to be measured again, on new terms. Each stands until its new one is there.
    is_stale: bool = False
    # No stage is left to run.
    closed: bool = False
    # Another case's patch was shown to fix these tests too, so that case has taken them over.
    merged_into: str | None = None
    # Set with each result.
    milestones: Milestones = Milestones()

    @property
    def tests(self) -> list[str]:
        return [failure.test for failure in self.failures if failure.test]

    @property
    def stage(self) -> Literal["opened", "localized", "closed"]:
        return "closed" if self.closed else "localized" if self.ranking else "opened"

    @property
    def issue_title(self) -> str | None:
        return self.issue and self.issue.partition("\n")[0].lstrip("# ")[:240]

    @property
    def minimal(self) -> Minimal | None:
        return self.replay.minimal if self.replay else None

    @property
    def slowdown(self) -> Slowdown | None:
        return self.failures[0].slowdown if self.failures else None

    @property
    def origin(self) -> Origin | None:
        """The service that passed a failure up, or whose answer decides whether the request fails.

        None where an older commit of this one is seen to cope with the same answer.
        """
        if not self.incident or (self.bisection and self.bisection.good):
            return None
        call = self.replay and self.replay.inferred and self.replay.inferred.deciding_call
        is_shown = self.bisection and self.verdict in _SHOWN
        return call.served_by if call and call.has_worked and is_shown else self.incident.origin

    @property
    def is_of_another_repository(self) -> bool:
        return bool(self.incident and self.incident.is_foreign and not self.is_shown)

    @property
    def culprit(self) -> Culprit | None:
        return self.bisection.culprit if self.bisection else None

    @property
    def dependency(self) -> Dependency | None:
        return self.bisection.dependency if self.bisection else None

    @property
    def dates(self) -> Dates | None:
        return self.bisection.dates if self.bisection else None

    @property
    def divergence(self) -> Divergence | None:
        return self.explanation.divergence if self.explanation else None

    @property
    def flake(self) -> Flake | None:
        """Where no provocation shows the line, it is where a passing and a failing run part."""
        flake, parting = self.reproduction.flake if self.reproduction else None, self.divergence
        if not flake or flake.path or not parting or not parting.has_origin:
            return flake
        place = parting.origin.model_dump(include={"path", "line", "symbol", "source"})
        return flake.model_copy(update=place) if parting.against == "run" else flake

    @property
    def is_shown(self) -> bool:
        """Whether there is a way of running it that shows the failure."""
        return self.verdict in _SHOWN or bool(self.verdict == "flaky" and self._is_provoked)

    @property
    def _is_provoked(self) -> bool:
        return bool(self.reproduction and self.reproduction.variables)

    @property
    def values(self) -> list[FrameVariables]:
        return self.explanation.values if self.explanation else []

    @property
    def suspect_commits(self) -> list[SuspectCommit]:
        """None once runs have shown where the failure began."""
        is_shown = (self.bisection and self.bisection.good) or self.dependency or self.origin
        if self.bisection and self.dates and not is_shown:
            return self.bisection.leads
        return [] if is_shown else self.ranked_commits

    @property
    def ranked_commits(self) -> list[SuspectCommit]:
        if self.origin or self.is_of_another_repository:
            return []
        leads = self.bisection.leads if self.bisection else []
        voted = self.ranking.commits if self.ranking else []
        ranked = [*leads, *(c for c in voted if all(c.commit != lead.commit for lead in leads))]
        culprit = self.culprit and self.culprit.commit
        return sorted(ranked, key=lambda suspect: suspect.commit != culprit)

    @property
    def withheld(self) -> list[Lack]:
        """What kept the reruns or the bisection from an answer."""
        parts = (self.reproduction, self.bisection)
        return [lack for part in parts if part for lack in part.withheld]

    @property
    def other_culprits(self) -> list[Culprit]:
        return self.repair.other_culprits if self.repair and self.culprit else []

    @property
    def consultations(self) -> list[LlmExchange]:
        return list(
            filter(None, [self.drafting, self.repair.consultation if self.repair else None])
        )

    @property
    def verified(self) -> Attempt | None:
        """The patch that someone last submitted with success, or else our own best."""
        submitted = [attempt for attempt in reversed(self.proven) if attempt.patch.is_submitted]
        return next(iter(submitted + self.proven), None)

    @property
    def proven(self) -> list[Attempt]:
        return [attempt for attempt in self._passed if not attempt.patch.is_guess]

    @property
    def suggestions(self) -> list[Attempt]:
        """Edits that pass the gates, with nothing beyond the tests to speak for them."""
        return [attempt for attempt in self._passed if attempt.patch.is_guess]

    @property
    def all_suggestions(self) -> list[Suggestion]:
        """Commands and updated tests, and then the edits."""
        edits = [
            Suggestion(
                kind="edit",
                differences=attempt.verification.differences,
                **attempt.patch.model_dump(include={"summary", "caveat", "diff"}),
            )
            for attempt in self.suggestions
        ]
        return [*(self.repair.suggestions if self.repair else ()), *edits]

    @property
    def _passed(self) -> list[Attempt]:
        return [attempt for attempt in self.attempts if attempt.verification.passed]

    @property
    def targets(self) -> list[Target]:
        """The tests that every measurement so far has found to go together."""
        targets = self.reproduction.targets if self.reproduction else []
        explained = self.bisection.tests if self.bisection else []
        return [target for target in targets if target.test in explained] or targets

    @property
    def may_only_be_slow(self) -> bool:
        """A test that ran out of time is known to hang only once a version is seen to finish."""
        ran_out = {target.signature.type for target in self.targets} == {TIMEOUT}
        return ran_out and not (self.bisection and self.bisection.good) and not self._passed

    @property
    def may_be_another_fault(self) -> bool:
        """Behind a blanket handler a missing database looks just like the fault that was reported.

        So without a stack trace, the request must have been seen to be served here as well.
        """
        replay, found = self.replay, self.reproduction
        if (
            not replay
            or not found
            or replay.is_given
            or replay.expect.error
            or replay.expect.repeated
            or (replay.expect.answer and not replay.inferred)
        ):
            return False
        was_served = found.conditions or (self.bisection and self.bisection.good) or self.verified
        return found.outcome == "reproduced" and not was_served

    @property
    def verdict(self) -> Verdict:
        if not self.reproduction:
            return "localized"
        if self.may_only_be_slow or self.may_be_another_fault or self.reproduction.doubts:
            return "inconclusive"
        if self.reproduction.outcome == "reproduced" and self.verified:
            return "patch_verified"
        if self.reproduction.outcome == "reproduced" and self.reproduction.conditions:
            return "environment"
        return self.reproduction.outcome
