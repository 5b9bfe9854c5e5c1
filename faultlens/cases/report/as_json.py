"""The JSON of a case. Users' programs read it, so a key is never renamed or removed."""

from pathlib import Path
from typing import Any

from faultlens.cases.explanation import Divergence
from faultlens.cases.hypotheses import all_hypotheses
from faultlens.cases.models import Case
from faultlens.cases.repair import Culprit
from faultlens.cases.report.cause import cause_of
from faultlens.cases.report.divergence import lead
from faultlens.cases.report.rollout import rollout_of
from faultlens.cases.report.summary import summarize
from faultlens.cases.verification import Attempt, CombinedPatch, Verification

_OF_A_PATCH = {"diff", "source", "summary", "caveat", "rationale", "support"}
_FOR_A_REPLAY = {"statements", "calls", "arguments", "origin", "served"}


def case_json(case: Case, report: Path) -> dict[str, Any]:
    summary, subject = summarize(case), case.subject
    reproduction, bisection, verified = case.reproduction, case.bisection, case.verified
    return {
        "id": case.id,
        "verdict": case.verdict,
        "reason": summary.reason,
        "next_step": summary.next_step,
        "repo": subject.repo,
        "commit": subject.public(subject.commit),
        "run_id": case.run_id,
        "tests": case.tests,
        "error": case.failures[0].headline if case.failures else None,
        "values": [
            frame.model_dump() | {"variables": {one.name: one.value for one in frame.variables}}
            for frame in case.values
        ],
        "divergence": case.divergence and _divergence_json(case.divergence),
        "flake": case.flake
        and case.flake.model_dump(exclude={"can_be_bisected"}) | {"interval": case.flake.interval},
        "incident": case.incident and case.incident.model_dump(mode="json", exclude=_FOR_A_REPLAY),
        "origin": case.origin and case.origin.model_dump(),
        "slowdown": case.slowdown and case.slowdown.model_dump(exclude={"before", "after"}),
        "suspects": [
            suspect.model_dump(include={"path", "symbol", "line", "score", "reasons", "churn"})
            for suspect in (case.ranking.suspects if case.ranking else ())
        ],
        "confidence": case.ranking and case.ranking.confidence,
        "suspect_commits": [commit.model_dump() for commit in case.ranked_commits],
        "issue": case.issue,
        "similar": [similar.model_dump() for similar in case.similar],
        "retrieval_off": case.retrieval_off,
        "reproduction": reproduction
        and reproduction.model_dump(include={"command", "sandbox", "tallies", "differences"}),
        "replay": _replay_json(case),
        "withheld": [
            lack.model_dump(include={"kind", "name"})
            for lack in (reproduction.withheld if reproduction else ())
        ],
        "polluters": reproduction.polluters if reproduction else [],
        "conditions": reproduction.conditions if reproduction else {},
        "clock": case.dates and case.dates.model_dump(),
        "culprit": _culprit_json(case),
        "other_culprits": [culprit.model_dump() for culprit in case.other_culprits],
        "bisection": bisection
        and bisection.model_dump(include={"reason", "candidates", "steps", "withheld"}),
        "patch": verified and verified.patch.model_dump(include=_OF_A_PATCH),
        "verification": verified and verification_json(verified.verification),
        "suggestions": [
            it.model_dump(include={"kind", "diff", "command"})
            | {"summary": " ".join(filter(None, [f"{it.summary}.", it.caveat]))}
            for it in case.all_suggestions
        ],
        "together": case.together and _together_json(case.together),
        "other_patches": [_attempt_json(a) for a in case.proven if a is not verified],
        "rejected_patches": [_attempt_json(a) for a in case.attempts if not a.verification.passed],
        "search": case.repair and case.repair.search and case.repair.search.model_dump(),
        "cause": [claim._asdict() for claim in cause_of(case)],
        "rollout": rollout_of(case),
        "ledger": [entry.model_dump() for entry in all_hypotheses(case)],
        "consultations": [c.model_dump(exclude={"ledger"}) for c in case.consultations],
        "notes": summary.notes,
        "report": str(report),
    }


def verification_json(verification: Verification) -> dict[str, Any]:
    return verification.model_dump(
        include={"passed", "outcome", "gates", "risk", "untested", "differences", "test_changes"}
    )


def _divergence_json(divergence: Divergence) -> dict[str, Any]:
    chain = [
        link.model_dump() | {"given": {one.name: one.value for one in link.given}}
        for link in divergence.chain
    ]
    own = divergence.model_dump(exclude={"chain"})
    return {**chain[0], **own, "summary": lead(divergence), "chain": chain}


def _together_json(combined: CombinedPatch) -> dict[str, Any]:
    return combined.model_dump(include={"cases", "still_failing"}) | {
        "green": combined.is_green,
        "summary": combined.summary,
        "diff": combined.diff if combined.verification.passed else None,
        "verification": verification_json(combined.verification),
    }


def _culprit_json(case: Case) -> dict[str, Any] | None:
    """A package that changed outside the repository is a culprit without a commit."""
    culprit, package = case.culprit, case.dependency
    if not culprit and not package:
        return None
    no_commit = dict.fromkeys(Culprit.model_fields) | {"confirmed": True}
    return (culprit.model_dump() if culprit else no_commit) | {
        "dependency": package and package.model_dump(exclude={"call"}),
        "call": package and package.call and package.call.model_dump(),
    }


def _replay_json(case: Case) -> dict[str, Any] | None:
    if not (replay := case.replay):
        return None
    found = replay.model_dump(include={"action", "expect", "flags", "minimal"})
    found["inferred"] = replay.inferred and replay.inferred.model_dump(include={"parts", "before"})
    if replay.minimal and replay.minimal.test:
        found["minimal"]["test"]["source"] = replay.minimal.test.source
    return found


def _attempt_json(attempt: Attempt) -> dict[str, Any]:
    return {
        "patch": attempt.patch.model_dump(include=_OF_A_PATCH),
        "verification": verification_json(attempt.verification),
    }
