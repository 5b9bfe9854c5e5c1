"""The stages of a case. Each takes the stored case, adds what it found, and stores it again.

A stage that has nothing to go on passes the case along as it is, so every case reaches its report.
"""

from contextlib import suppress

from faultlens.cases.model import Case, Until
from faultlens.cases.repair import Patch
from faultlens.cases.verification import Attempt
from faultlens.errors import CannotRunError, FaultlensError
from faultlens.localize.ranking import Ranker, rank
from faultlens.model.drafting import draft_if_needed
from faultlens.model.readiness import require_sandbox
from faultlens.patch.sources import best_first, is_open, propose
from faultlens.plans.model import Request
from faultlens.replay.distilling import Distiller, with_test_tried
from faultlens.replay.reproducing import (
    for_a_request,
    in_plain_words,
    reproduce_replay,
    with_replay,
)
from faultlens.reproduce.bisect import bisect
from faultlens.reproduce.rerun import reproduce
from faultlens.retrieval.models import what_is_off
from faultlens.retrieval.similar import similar_failures
from faultlens.triage.regrouping import regroup
from faultlens.verify import verify
from faultlens.wording import short
from faultlens.workbench import Workbench


def reopen(workbench: Workbench, case: Case, until: Until) -> Case:
    """What was measured stays. Reruns that led nowhere are made again: the set-up may be mended."""
    if case.issue or not case.failures or case.merged_into:
        why = f"{case.merged_into} took it over" if case.merged_into else "it has no test to run"
        raise FaultlensError(f"case {case.id} cannot be taken further: {why}")
    if case.subject.unattended and not case.closed:
        raise FaultlensError(f"the service is still at work on case {case.id}")
    found = case.reproduction
    kept = None if found and found.outcome in ("inconclusive", "not_reproduced") else found
    subject = case.subject.model_copy(update={"until": until})
    return workbench.cases.update(case, subject=subject, reproduction=kept, closed=False)


def localize(workbench: Workbench, case: Case, ranker: Ranker | None = None) -> Case:
    """An evaluation brings the `ranker`, whose every line it goes on to judge."""
    workbench.progress.doing("Ranking suspects")
    ranking = ranker.ranking if ranker else rank(workbench, case)
    if ranking.suspects:
        top = ranking.suspects[0]
        workbench.progress.found(f"Top suspect: {top.symbol} at {top.path}:{top.line}")
    return workbench.cases.update(
        case,
        ranking=ranking,
        similar=similar_failures(workbench, case),
        retrieval_off=what_is_off(workbench.settings.retrieval, reranking=False),
        closed=case.subject.until == "localize",
    )


def rerun(workbench: Workbench, case: Case) -> Case:
    if case.closed or case.reproduction:
        return case
    if case.tests or not case.failures:
        reproduction = reproduce(workbench, case)
    else:
        case, reproduction = reproduce_replay(workbench, case)
    outcome = reproduction.outcome.replace("_", " ").capitalize()
    workbench.progress.found(f"{outcome}: {reproduction.reason.splitlines()[0]}")
    return draft_if_needed(workbench, workbench.cases.update(case, reproduction=reproduction))


def find_culprit(workbench: Workbench, case: Case) -> Case:
    found = case.reproduction
    if case.closed or case.bisection or not found or found.outcome != "reproduced":
        return case
    bisection = bisect(workbench, case)
    culprit = bisection.culprit
    workbench.progress.found(f"Culprit: {short(culprit.commit)}" if culprit else "No culprit")
    return workbench.cases.update(case, bisection=bisection)


def cut_down(workbench: Workbench, case: Case) -> Case:
    replay = case.replay
    if case.closed or not case.bisection or not replay or not isinstance(replay.action, Request):
        return case
    # With no stack trace and no good commit, nothing would keep it from becoming another fault.
    if not replay.expect.error and not case.bisection.good:
        return case
    minimal = Distiller(workbench, case).minimal()
    workbench.progress.found(f"Smallest request: {minimal.summary}")
    return workbench.cases.update(case, replay=replay.model_copy(update={"minimal": minimal}))


def find_patches(workbench: Workbench, case: Case) -> Case:
    """From the cheapest source that has any, of those that were not asked yet."""
    if case.closed or not case.bisection or case.subject.until != "verify":
        return case
    repair = propose(workbench, case)
    return workbench.cases.update(case, repair=for_a_request(repair) if case.replay else repair)


def verify_patches(workbench: Workbench, case: Case) -> Case:
    """Dearer sources get their turn only once the gates have judged what cheaper ones offered."""
    judged = 0
    while case.repair and not case.closed and judged < len(case.repair.candidates):
        for patch in case.repair.candidates[judged:]:
            if is_open(case, patch.source):
                case = _try_patch(workbench, case, patch, patch.diff.encode())
            judged += 1
        case = find_patches(workbench, case)
    attempts = best_first(case.attempts)
    return case if attempts == case.attempts else workbench.cases.update(case, attempts=attempts)


def submit_patch(
    workbench: Workbench, case: Case, diff: bytes, name: str, source: str = "user"
) -> Case:
    """Anyone's patch. Its text is kept only if it can be kept as it is."""
    if case.issue:
        raise FaultlensError(
            f"case {case.id} is of an issue, and has no failing test to check a patch by; "
            "write one, and investigate that"
        )
    if source != "user":
        require_sandbox(workbench.settings)
    patch = Patch(diff=diff.decode(errors="replace"), source=source, summary=f"Submitted as {name}")
    if patch.diff.encode() != diff or workbench.store.redactor.adds_secret(patch.diff):
        summary = f"{patch.summary}, and not stored: it adds a secret, or is not UTF-8"
        patch = patch.model_copy(update={"diff": "", "summary": summary})
    return _try_patch(workbench, case, patch, diff)


def _try_patch(workbench: Workbench, case: Case, patch: Patch, diff: bytes) -> Case:
    """The attempt is the last of the returned case's."""
    # A production error that was only ranked has not been given its replay yet.
    with suppress(CannotRunError):
        case = with_replay(workbench, case)
    verification = in_plain_words(
        workbench, case, verify(workbench, case, diff, patch.source), diff
    )
    workbench.progress.found(f"Patch {verification.outcome}")
    same = [attempt for attempt in case.attempts if patch.diff and attempt.patch.diff == patch.diff]
    # A new result replaces the old one of the same patch, unless it could not tell.
    outdated = [a for a in same if verification.outcome != "undecided" or not a.verification.passed]
    latest = Attempt(patch=same[0].patch if same else patch, verification=verification)
    attempts = [*(attempt for attempt in case.attempts if attempt not in outdated), latest]
    return workbench.cases.update(case, attempts=attempts)


def conclude(workbench: Workbench, case: Case) -> Case:
    """Regroup the tests by what was measured, and rank again with all that is known by now."""
    if case.closed:
        return case
    case = with_test_tried(workbench, case) if case.replay else regroup(workbench, case)
    workbench.progress.doing("Ranking suspects again")
    return workbench.cases.update(case, ranking=rank(workbench, case), closed=True)
