"""The stages of a case. Each takes the stored case, adds what it found, and stores it again.

A stage that has nothing to go on passes the case along as it is, so every case reaches its report.
"""

import time
from contextlib import suppress

from faultlens.cases.context import Context
from faultlens.cases.models import Case, Measured, Until
from faultlens.cases.repair import Patch
from faultlens.cases.verification import Attempt
from faultlens.core.errors import CannotRunError, FaultlensError
from faultlens.core.text import short
from faultlens.execution.plans.models import Request
from faultlens.localize.ranking.ranker import rank
from faultlens.localize.search.encoders import what_is_off
from faultlens.localize.search.similar import similar_failures
from faultlens.repair.llm.drafting import draft_if_needed
from faultlens.repair.llm.readiness import require_sandbox
from faultlens.repair.patch.sources import best_first, is_open, propose
from faultlens.repair.replayed_request import for_a_request, in_plain_words
from faultlens.repair.verify import verify
from faultlens.reproduce.bisect import bisect
from faultlens.reproduce.regroup import regroup
from faultlens.reproduce.replay.minimizer import RequestMinimizer, with_test_tried
from faultlens.reproduce.replay.reproducing import reproduce_replay, with_replay
from faultlens.reproduce.rerun import reproduce, with_more_reruns
from faultlens.reproduce.ruling_out import of_own_run, settled


def reopen(ctx: Context, case: Case, until: Until) -> Case:
    """What was measured stays. Reruns that led nowhere are made again: the set-up may be fixed."""
    if case.issue or not case.failures or case.merged_into:
        why = f"{case.merged_into} took it over" if case.merged_into else "it has no test to run"
        raise FaultlensError(f"case {case.id} cannot be taken further: {why}")
    if case.subject.unattended and not case.closed:
        raise FaultlensError(f"the service is still at work on case {case.id}")
    found = case.reproduction
    kept = None if found and found.outcome in ("inconclusive", "not_reproduced") else found
    allow = list(dict.fromkeys([*case.subject.allow, *ctx.allow]))
    subject = case.subject.model_copy(update={"until": until, "allow": allow})
    stale = {} if kept else {"bisection": None, "repair": None}
    return ctx.cases.update(case, subject=subject, reproduction=kept, closed=False, **stale)


def localize(ctx: Context, case: Case) -> Case:
    is_last = case.subject.until == "localize"
    if is_last and not (case.reproduction or case.closed):
        case = case.model_copy(update={"reproduction": of_own_run(ctx, case)})
    ctx.progress.doing("Ranking suspects")
    ranking = rank(ctx, case)
    if ranking.suspects:
        top = ranking.suspects[0]
        ctx.progress.found(f"Top suspect: {top.symbol} at {top.path}:{top.line}")
    return ctx.cases.update(
        case,
        ranking=ranking,
        similar=similar_failures(ctx, case),
        retrieval_off=what_is_off(ctx.settings.retrieval, reranking=False),
        closed=case.closed or is_last,
    )


def rerun(ctx: Context, case: Case) -> Case:
    if not _is_due(case, "reproduction"):
        return case
    fresh = _unmeasured(case)
    if fresh.tests or not fresh.failures:
        found = reproduce(ctx, fresh)
    else:
        fresh, found = reproduce_replay(ctx, fresh)
    outcome = "Fails here" if found.doubts else found.outcome.replace("_", " ").capitalize()
    ctx.progress.found(f"{outcome}: {found.reason.splitlines()[0]}")
    earlier = case.reproduction
    could_not_run = found.outcome == "inconclusive" and not found.withheld
    if could_not_run and earlier and earlier.outcome != "inconclusive":
        note = f"This is an earlier result. The tests could not be run again: {found.reason}"
        earlier = earlier.model_copy(update={"notes": [*earlier.notes, note]})
        return ctx.cases.update(case, reproduction=earlier, outdated=[])
    if found.outcome == "reproduced":
        later = {"bisection": case.bisection, "repair": case.repair, "attempts": case.attempts}
        fresh = fresh.model_copy(update={**later, "outdated": _without(case, "reproduction")})
    return draft_if_needed(ctx, ctx.cases.update(fresh, reproduction=found))


def find_culprit(ctx: Context, case: Case) -> Case:
    found = case.reproduction
    if not _is_due(case, "bisection") or not found or found.outcome != "reproduced":
        return case
    case = case.model_copy(update={"bisection": None, "outdated": _without(case, "bisection")})
    bisection = bisect(ctx, case)
    case = case.model_copy(update={"bisection": bisection})
    found = settled(ctx, case)
    if found.outcome == "reproduced" and not bisection.good and not bisection.leads:
        with suppress(CannotRunError):
            found = with_more_reruns(ctx, case, found)
    if found.outcome != "reproduced":
        return ctx.cases.update(case, reproduction=found, bisection=None, **_no_repair(case))
    culprit = bisection.culprit
    ctx.progress.found(f"Culprit: {short(culprit.commit)}" if culprit else "No culprit")
    # A revert rests on the bisection that it was made from.
    stale = {} if bisection.good else _no_repair(case) if _has_revert(case) else {}
    return ctx.cases.update(case, reproduction=found, **stale)


def _is_due(case: Case, result: Measured) -> bool:
    return not case.closed and (not getattr(case, result) or result in case.outdated)


def _without(case: Case, result: Measured) -> list[Measured]:
    return [other for other in case.outdated if other != result]


def _has_revert(case: Case) -> bool:
    return any(attempt.patch.source == "revert" for attempt in case.attempts)


def _no_repair(case: Case) -> dict[str, object]:
    submitted = [attempt for attempt in case.attempts if attempt.patch.is_submitted]
    return {"repair": None, "attempts": submitted, "outdated": []}


def _unmeasured(case: Case) -> Case:
    """The case as triage opened it, but for its ranking and the patches that people submitted."""
    if case.reproduction and case.replay:
        failures = [case.failures[0].model_copy(update={"test": None}), *case.failures[1:]]
        case = case.model_copy(update={"failures": failures, "replay": None, "drafting": None})
    return case.model_copy(update={"reproduction": None, "bisection": None, **_no_repair(case)})


def minimize_request(ctx: Context, case: Case) -> Case:
    replay = case.replay
    if case.closed or not case.bisection or not replay or not isinstance(replay.action, Request):
        return case
    # With no stack trace and no good commit, nothing would keep it from becoming another fault.
    if not replay.expect.error and not case.bisection.good:
        return case
    minimal = RequestMinimizer(ctx, case).minimal()
    ctx.progress.found(f"Smallest request: {minimal.summary}")
    return ctx.cases.update(case, replay=replay.model_copy(update={"minimal": minimal}))


def find_patches(ctx: Context, case: Case) -> Case:
    """From the cheapest source that has any, of those that were not asked yet."""
    if case.closed or not case.bisection or case.subject.until != "verify":
        return case
    if "repair" in case.outdated:
        case = _verified_again(ctx, case)
    repair = propose(ctx, case)
    return ctx.cases.update(case, repair=for_a_request(repair) if case.replay else repair)


def _verified_again(ctx: Context, case: Case) -> Case:
    """A patch that still passes the gates stands. Otherwise the search begins anew."""
    for attempt in (a for a in case.attempts if a.verification.passed and a.patch.diff):
        patch = attempt.patch
        # Releases before suggestions stored a template's edit as verified.
        is_guess = patch.is_guess or (patch.source == "template" and not patch.is_submitted)
        if not patch.is_submitted:
            patch = patch.model_copy(update={"is_guess": is_guess})
            case = _try_patch(ctx, case, patch, patch.diff.encode())
    stands = any(a.verification.passed and not a.patch.is_submitted for a in case.attempts)
    return ctx.cases.update(case, **{"outdated": []} if stands else _no_repair(case))


def verify_patches(ctx: Context, case: Case) -> Case:
    """Dearer sources get their turn only once the gates have judged what cheaper ones offered."""
    judged = 0
    while case.repair and not case.closed and judged < len(case.repair.candidates):
        for patch in case.repair.candidates[judged:]:
            is_new = all(attempt.patch.diff != patch.diff for attempt in case.attempts)
            if is_new and is_open(case, patch.source):
                case = _try_patch(ctx, case, patch, patch.diff.encode())
            judged += 1
        case = find_patches(ctx, case)
    attempts = best_first(case.attempts)
    return case if attempts == case.attempts else ctx.cases.update(case, attempts=attempts)


def submit_patch(ctx: Context, case: Case, diff: bytes, name: str, source: str = "user") -> Case:
    """Anyone's patch. Its text is kept only if it can be kept as it is."""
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
    case = _try_patch(ctx, case, patch, diff)
    if case.ranking and case.attempts[-1] is case.verified:
        ranking = rank(ctx, case)
        return ctx.cases.amend(case.id, lambda c: c.model_copy(update={"ranking": ranking}))
    return case


def _try_patch(ctx: Context, case: Case, patch: Patch, diff: bytes) -> Case:
    """The attempt is the last of the returned case's."""
    # A production error that was only ranked has not been given its replay yet.
    with suppress(CannotRunError):
        case = with_replay(ctx, case)
    verification = in_plain_words(ctx, case, verify(ctx, case, diff, patch.source), diff)
    is_suggested = patch.is_guess and verification.passed
    said = "An edit turns the tests green" if is_suggested else f"Patch {verification.outcome}"
    ctx.progress.found(said)

    def with_attempt(stored: Case) -> Case:
        """Another process may have taken the case further while the gates ran."""
        stored = case if case.replay and not stored.replay else stored
        same = [a for a in stored.attempts if patch.diff and a.patch.diff == patch.diff]
        # A new result replaces the old one of the same patch, unless it could not tell.
        could_tell = verification.outcome != "undecided"
        outdated = [a for a in same if could_tell or not a.verification.passed]
        # Whoever submits one of our guesses vouches for it, and makes it their own.
        known = [a.patch for a in same if patch.is_submitted and not a.patch.is_guess]
        when = time.time_ns() if patch.is_submitted else None
        own = [*known, patch][0].model_copy(update={"submitted_ns": when})
        kept = [attempt for attempt in stored.attempts if attempt not in outdated]
        attempts = [*kept, Attempt(patch=own, verification=verification)]
        return stored.model_copy(update={"attempts": attempts})

    return ctx.cases.amend(case.id, with_attempt)


def conclude(ctx: Context, case: Case) -> Case:
    """Regroup the tests by what was measured, and rank again with all that is known by now."""
    if case.closed:
        return case
    case = with_test_tried(ctx, case) if case.replay else regroup(ctx, case)
    ctx.progress.doing("Ranking suspects again")
    return ctx.cases.update(case, ranking=rank(ctx, case), closed=True)
