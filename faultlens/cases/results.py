"""The results that a case is put together from.

Each sets some fields of the case, and is never changed. Of a field, the latest value counts.
"""

from typing import Any, ClassVar

from faultlens.cases.base import FrozenModel
from faultlens.cases.bisection import Bisection
from faultlens.cases.explanation import Explanation
from faultlens.cases.incident import Incident
from faultlens.cases.llm_exchange import LlmExchange
from faultlens.cases.models import Case, Failure, Similar, Subject
from faultlens.cases.ranking import Ranking
from faultlens.cases.repair import Repair
from faultlens.cases.replay import Replay
from faultlens.cases.reproduction import Reproduction
from faultlens.cases.verification import Attempt, CombinedPatch
from faultlens.ingest.traces.models import TraceContext

Fields = dict[str, Any]


class StageResult(FrozenModel):
    # The name of the stage, and of its asset.
    stage: ClassVar[str]

    def changes(self, stored: Case) -> Fields:
        """The fields to set in the case as it is stored now, with those that this withdraws."""
        return dict(self)


class Reopened(StageResult):
    """A case that is asked for again, on new terms or with a new run of the same failures."""

    stage = "cases"

    subject: Subject
    run_id: str
    failures: list[Failure]
    trace: TraceContext | None
    is_stale: bool
    closed: bool = False


class Requeued(StageResult):
    """A case that the service is to measure again, on the same terms."""

    stage = "cases"

    is_stale: bool = True
    closed: bool = False


class Merged(StageResult):
    """A case whose tests another has taken over."""

    stage = "cases"

    merged_into: str
    closed: bool = True


class SandboxChecked(StageResult):
    """For a case that is only ranked: why the sandbox may be the cause, or None if it is not."""

    stage = "suspects"

    reproduction: Reproduction | None

    def changes(self, stored: Case) -> Fields:
        if stored.reproduction and stored.reproduction.tallies:
            return {}
        return dict(self) | ({"ranking": None} if self.reproduction else {})


class Localized(StageResult):
    stage = "suspects"

    first_ranking: Ranking
    incident: Incident | None = None
    similar: list[Similar]
    retrieval_off: list[str]

    def changes(self, stored: Case) -> Fields:
        knows_more = stored.reproduction or stored.attempts
        return {
            **dict(self),
            "ranking": (knows_more and stored.ranking) or self.first_ranking,
            "closed": stored.closed or stored.subject.until == "localize",
        }


class Reproduced(StageResult):
    stage = "reproduction"

    reproduction: Reproduction
    # A replay gives its name to the failure that it stands in for.
    failures: list[Failure]
    replay: Replay | None
    drafting: LlmExchange | None

    def changes(self, stored: Case) -> Fields:
        found, earlier, replay = self.reproduction, stored.reproduction, self.replay
        could_not_run = found.outcome == "inconclusive" and not found.withheld
        if could_not_run and earlier and earlier.outcome != "inconclusive":
            return {"reproduction": _as_earlier(earlier, found.reason)}
        if not found.is_steady:
            return dict(self) | _without_later_results(stored)
        cleared = [lack for lack in found.doubts if earlier and lack in earlier.cleared]
        doubts = [lack for lack in found.doubts if lack not in cleared]
        found = found.model_copy(update={"doubts": doubts, "cleared": cleared})
        if replay and stored.replay and replay.action == stored.replay.action:
            replay = replay.model_copy(update={"minimal": stored.minimal})
        return dict(self) | {"reproduction": found, "replay": replay}


class Bisected(StageResult):
    stage = "culprit"

    bisection: Bisection
    # Old commits can show that the sandbox is the cause, and more reruns that it is a flake.
    reproduction: Reproduction

    def changes(self, stored: Case) -> Fields:
        found, earlier = self.bisection, stored.bisection
        could_not_run = all(step.result == "skipped" for step in found.steps)
        if could_not_run and earlier and earlier.good:
            return {"bisection": _as_earlier(earlier, found.reason)}
        if not self.reproduction.is_steady:
            return dict(self) | _without_later_results(stored)
        # A revert rests on the bisection that it was made from.
        has_revert = any(attempt.patch.source == "revert" for attempt in stored.attempts)
        withdrawn = _without_patches(stored) if has_revert and not found.good else {}
        if earlier and (earlier.good, earlier.bad) != (found.good, found.bad):
            withdrawn["explanation"] = None
        return dict(self) | withdrawn


class Explained(StageResult):
    stage = "divergence"

    explanation: Explanation | None

    def changes(self, stored: Case) -> Fields:
        could_not_run = not self.explanation or not self.explanation.values
        return {} if could_not_run and stored.divergence else dict(self)


class Minimized(StageResult):
    stage = "minimal_request"

    replay: Replay


class Proposed(StageResult):
    stage = "patch"

    repair: Repair

    def changes(self, stored: Case) -> Fields:
        """A source that is not asked again keeps its record, since its patch may still stand."""
        earlier = stored.repair or Repair()
        kept = {
            "search": self.repair.search or earlier.search,
            "consultation": self.repair.consultation or earlier.consultation,
        }
        return {"repair": self.repair.model_copy(update=kept)}


class Verified(StageResult):
    stage = "verification"

    attempts: list[Attempt]
    # With the candidates of the sources that were asked once the gates had judged cheaper ones.
    repair: Repair

    def changes(self, stored: Case) -> Fields:
        """What people have submitted stays, even if it came while the gates ran."""
        submitted = _submitted(stored)
        theirs = {a.patch.diff for a in submitted if a.verification.outcome != "undecided"}
        ours = [a for a in self.attempts if not a.patch.is_submitted and a.patch.diff not in theirs]
        return {"attempts": ours + submitted, "repair": self.repair}


class Submitted(StageResult):
    """Someone's patch, with what the gates made of it. It becomes the last of the attempts."""

    stage = "verification"

    attempt: Attempt
    # A production error that was only ranked gets its replay now.
    failures: list[Failure]
    replay: Replay | None

    def changes(self, stored: Case) -> Fields:
        patch, verification = self.attempt.patch, self.attempt.verification
        same = [a for a in stored.attempts if patch.diff and a.patch.diff == patch.diff]
        # A new result replaces the old one of the same patch, unless it could not tell.
        could_tell = verification.outcome != "undecided"
        replaced = [a for a in same if could_tell or not a.verification.passed]
        # Whoever submits one of our guesses vouches for it, and makes it their own.
        known = next((a.patch for a in same if not a.patch.is_guess), patch)
        known = known.model_copy(update={"submitted_ns": patch.submitted_ns})
        kept = [attempt for attempt in stored.attempts if attempt not in replaced]
        fields: Fields = {"attempts": [*kept, Attempt(patch=known, verification=verification)]}
        if self.replay and not stored.replay:
            fields |= {"failures": self.failures, "replay": self.replay}
        return fields


class Reranked(StageResult):
    stage = "conclusion"

    ranking: Ranking


class Concluded(StageResult):
    stage = "conclusion"

    ranking: Ranking
    # Tests that proved to have another cause have left these, and those with the same have joined.
    failures: list[Failure]
    reproduction: Reproduction | None
    bisection: Bisection | None
    explanation: Explanation | None = None
    # With the requests that have come since.
    incident: Incident | None = None
    # With whether its written test passes under the patch.
    replay: Replay | None
    is_stale: bool
    closed: bool = True


class Combined(StageResult):
    stage = "conclusion"

    together: CombinedPatch | None


class GivenUp(StageResult):
    stage = "conclusion"

    reproduction: Reproduction
    closed: bool = True


def _as_earlier(result: Reproduction | Bisection, why: str) -> FrozenModel:
    return result.model_copy(update={"notes": noted_as_earlier(result.notes, why)})


def noted_as_earlier(notes: list[str], why: str) -> list[str]:
    note = f"This is an earlier result. The tests could not be run again: {why}"
    return list(dict.fromkeys([*notes, note]))


def _submitted(case: Case) -> list[Attempt]:
    return [attempt for attempt in case.attempts if attempt.patch.is_submitted]


def _without_patches(case: Case) -> Fields:
    return {"repair": None, "together": None, "attempts": _submitted(case)}


def _without_later_results(case: Case) -> Fields:
    """A culprit, a patch and a confidence are claimed only for a failure that was reproduced."""
    ranking = case.first_ranking or case.ranking
    return {
        "ranking": ranking and ranking.model_copy(update={"confidence": None}),
        "bisection": None,
        "explanation": None,
        **_without_patches(case),
    }
