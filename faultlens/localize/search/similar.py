"""Earlier cases that are like this one, and what is known of how they were fixed."""

from collections.abc import Collection, Sequence
from typing import Any

from faultlens.cases.context import Context
from faultlens.cases.models import Case, Failure, Similar, Subject
from faultlens.core.git.repository import Repository
from faultlens.core.text import short
from faultlens.localize.index.notes import PastCase, past_cases, symptoms
from faultlens.localize.index.terms import terms
from faultlens.localize.search.past_fixes import PastFix, as_landed, landed_fixes
from faultlens.store import audit
from faultlens.store.test_history import green_commits

_LISTED = 3
# The share of their words that two failures must have in common, if nothing else joins them.
_ALIKE = 0.5


def similar_failures(ctx: Context, cases: Sequence[Case]) -> list[list[Similar]]:
    """For each of the cases of one run."""
    subject, warehouse = cases[0].subject, ctx.store.warehouse
    repository, depth = ctx.repository(subject), ctx.settings.history.depth
    before = [
        (past, _words(past.tests, past.failure, past.issue))
        for past in past_cases(warehouse, repository, subject.commit, depth, cases[0].run_id)
    ]
    fixes = landed_fixes(warehouse, repository.name) if before else {}
    likest = [_likest(case, before, fixes) for case in cases]
    earlier = ctx.cases.load_each(list({past.id for found in likest for past, _ in found}))
    greens = green_commits(warehouse, subject.repo, [case.tests for case in earlier], None)
    known = {
        old.id: _known_of(ctx, subject, old, fixes.get(old.id), green)
        for old, green in zip(earlier, greens, strict=True)
    }
    for case, found in zip(cases, likest, strict=True):
        if ids := " ".join(past.id for past, _ in found):
            facts = {"via": "similar", "repo": repository.name, "case": case.id, "found": ids}
            audit.record(ctx.store.home, "retrieval", None, **facts)
    return [
        [
            Similar(case=it.id, headline=it.headline, tests=it.tests, likeness=how, **known[it.id])
            for it, how in found
        ]
        for found in likest
    ]


def _likest(
    case: Case, before: list[tuple[PastCase, set[str]]], fixed: Collection[str]
) -> list[tuple[PastCase, str]]:
    ours = _words(case.tests, next(iter(case.failures), None), case.issue)
    signatures = {f.signature.id for f in case.failures if before and f.signature.path}
    alike = [
        (likeness, past)
        for past, theirs in before
        if past.id != case.id and (likeness := _likeness(case, signatures, past, ours, theirs))
    ]
    # The sort is stable, so of equals the newest stays first.
    alike.sort(key=lambda found: (-found[0][0], found[1].id not in fixed))
    return [(past, how) for (_, how), past in alike[:_LISTED]]


def _known_of(
    ctx: Context, subject: Subject, earlier: Case, fix: PastFix | None, green: set[str]
) -> dict[str, Any]:
    """The fields of `Similar` that depend only on the earlier case."""
    repository = ctx.repository(subject)
    if fix:
        how_landed = "merged" if fix.outcome == "merged" else "merged with edits"
        mending = f"Its verified patch was {how_landed} in {short(fix.landed_in)}."
        commit: str | None = fix.landed_in
    else:
        mending, commit = _mending(repository, earlier, subject, green)
    return {
        "commit": earlier.subject.public(earlier.subject.commit),
        "mending": mending,
        "next_change": commit,
        "patch": earlier.verified.patch if earlier.verified else None,
        "merged": as_landed(repository, ctx.store.redactor, earlier, fix) if fix else None,
    }


def _words(tests: list[str], failure: Failure | None, issue: str | None) -> set[str]:
    return set(terms(symptoms(tests, failure, issue)).split())


def _likeness(
    case: Case, signatures: set[str], past: PastCase, ours: set[str], theirs: set[str]
) -> tuple[float, str] | None:
    share = 2 * len(ours & theirs) / (len(ours) + len(theirs) or 1)
    if past.signature in signatures:
        return 2 + share, "the same error in the same function"
    if set(case.tests) & set(past.tests):
        return 1 + share, "a failure of the same test"
    return (share, f"{share:.0%} of their words in common") if share >= _ALIKE else None


def _mending(
    repository: Repository, earlier: Case, today: Subject, passing: set[str]
) -> tuple[str, str | None]:
    """Only a run shows that something was fixed. A change to a suspect's file is just that."""
    git, subject = repository.git, earlier.subject
    since = f"{subject.commit}{'^' * subject.uncommitted}.."
    now = today.commit + "^" * today.uncommitted
    later = git.text("rev-list", "--ancestry-path", "--topo-order", "--reverse", since + now)
    green = next((commit for commit in later.split() if commit in passing), None)

    facts, commit = [], None
    if earlier.verified:
        facts.append(f"A patch was verified: {earlier.verified.patch.summary}.")
    if green:
        facts.append(f"Its tests passed again at {short(green)}.")
    if top := earlier.ranking and next(iter(earlier.ranking.suspects), None):
        log = ("log", "--reverse", "--no-merges", "--format=%H %s", since + (green or now))
        if changes := git.run(*log, "--", top.path).decode(errors="replace"):
            commit, _, title = changes.partition("\n")[0].partition(" ")
            facts.append(
                f"The next change to {top.path}, the file of its top suspect, was "
                f"{short(commit)}: {title.rstrip('.')}."
            )
    return " ".join(facts) or "Nothing shows that it was fixed.", commit
