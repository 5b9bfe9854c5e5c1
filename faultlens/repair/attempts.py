"""Patches on their way through the gates: our own candidates, and those that people submit."""

import time
from contextlib import suppress

from faultlens.cases.context import Context
from faultlens.cases.models import Case
from faultlens.cases.repair import Patch, Repair
from faultlens.cases.results import Reranked, Submitted, Verified, noted_as_earlier
from faultlens.cases.verification import Attempt, Verification
from faultlens.core.errors import CannotRunError, FaultlensError
from faultlens.localize.ranking.ranker import rank
from faultlens.repair.llm.readiness import require_sandbox
from faultlens.repair.patch.sources import best_first, is_open, propose
from faultlens.repair.replayed_request import for_a_request, in_plain_words
from faultlens.repair.verify import verify
from faultlens.reproduce.replay.reproducing import with_replay


def more_candidates(ctx: Context, case: Case) -> Repair:
    """From the cheapest source that has any, of those that were not asked yet."""
    repair = propose(ctx, case)
    return for_a_request(repair) if case.replay else repair


def verify_candidates(ctx: Context, case: Case) -> Case:
    """Dearer sources get their turn only once the gates have judged what cheaper ones offered."""
    verifier = _Verifier(ctx, case)
    guesses = []
    for patch in (attempt.patch for attempt in verifier.standing):
        # Store format 3 has a template's edit as a verified patch.
        if patch.is_guess or (patch.source == "template" and not patch.support):
            guesses.append(patch.model_copy(update={"is_guess": True}))
        else:
            verifier.judge(patch)
    judged = 0
    while judged < len(verifier.repair.candidates):
        for patch in verifier.repair.candidates[judged:]:
            if is_open(verifier.case, patch.source):
                verifier.judge(patch)
            judged += 1
        verifier.repair = more_candidates(ctx, verifier.case)
    # Last, since more may speak for the same edit now, such as a culprit that it reverts.
    for patch in guesses:
        verifier.judge(patch)
    return verifier.record()


class _Verifier:
    def __init__(self, ctx: Context, case: Case) -> None:
        self._ctx, self._case = ctx, case
        self.repair = case.repair or Repair()
        earlier = ctx.cases.load(case.id).attempts
        self._attempts = [
            a for a in earlier if a.patch.is_submitted and a.verification.outcome != "undecided"
        ]
        # A patch that passed before stands until it is judged again. No source may find it twice.
        self.standing = [a for a in earlier if a.verification.passed and not a.patch.is_submitted]

    @property
    def case(self) -> Case:
        return self._case.model_copy(update={"repair": self.repair, "attempts": self._attempts})

    def judge(self, patch: Patch) -> None:
        if self._was_judged(patch):
            return
        attempt = _attempt(self._ctx, self.case, patch, patch.diff.encode())
        earlier = next((a for a in self.standing if a.patch.diff == patch.diff), None)
        if earlier and (why := _could_not_run(attempt.verification)):
            untested = noted_as_earlier(earlier.verification.untested, why)
            verification = earlier.verification.model_copy(update={"untested": untested})
            attempt = earlier.model_copy(update={"verification": verification})
        self._attempts.append(attempt)
        # Now, since a later source may never come to an end.
        self.record()

    def record(self) -> Case:
        waiting = [attempt for attempt in self.standing if not self._was_judged(attempt.patch)]
        attempts = best_first(self._attempts) + waiting
        return self._ctx.cases.record(self._case, Verified(attempts=attempts, repair=self.repair))

    def _was_judged(self, patch: Patch) -> bool:
        return any(attempt.patch.diff == patch.diff for attempt in self._attempts)


def _could_not_run(verification: Verification) -> str | None:
    """Why not even the failing tests were tried. Whatever leaves it undecided later is news."""
    gate = verification.stopped_at
    is_early = gate and gate.status == "not_run" and gate.name in ("fails_before", "passes_after")
    return gate.detail if gate and is_early else None


def submit_patch(
    ctx: Context,
    case: Case,
    diff: bytes,
    name: str,
    source: str = "user",
    *,
    tests_may_change: bool = False,
) -> Case:
    """Anyone's patch, which becomes the last attempt. Its text is kept exactly, or not at all."""
    if case.issue:
        raise FaultlensError(
            f"case {case.id} is of an issue, and has no failing test to check a patch by; "
            "write one, and investigate that"
        )
    if source != "user":
        require_sandbox(ctx.settings)
    patch = Patch(diff=diff.decode(errors="replace"), source=source, summary=f"Submitted as {name}")
    if patch.diff.encode() != diff or ctx.store.redactor.adds_secret(patch.diff):
        summary = f"{patch.summary}, and not stored: it adds a secret, or is not UTF-8"
        patch = patch.model_copy(update={"diff": "", "summary": summary})
    with suppress(CannotRunError):
        case = with_replay(ctx, case)
    verification = _attempt(ctx, case, patch, diff, tests_may_change).verification
    patch = patch.model_copy(update={"submitted_ns": time.time_ns()})
    attempt = Attempt(patch=patch, verification=verification)
    case = ctx.cases.record(
        case, Submitted(attempt=attempt, failures=case.failures, replay=case.replay)
    )
    if case.ranking and case.attempts[-1] is case.verified:
        return ctx.cases.record(case, Reranked(ranking=rank(ctx, case)))
    return case


def _attempt(
    ctx: Context, case: Case, patch: Patch, diff: bytes, tests_may_change: bool = False
) -> Attempt:
    verification = verify(ctx, case, diff, patch.source, tests_may_change=tests_may_change)
    verification = in_plain_words(ctx, case, verification, diff)
    is_suggested = patch.is_guess and verification.passed
    ctx.progress.found(
        "An edit turns the tests green" if is_suggested else f"Patch {verification.outcome}"
    )
    return Attempt(patch=patch, verification=verification)
