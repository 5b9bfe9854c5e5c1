"""Earlier cases that are like this one, and what is known of how they were fixed."""

from faultlens.cases.context import Context
from faultlens.cases.models import Case, Similar
from faultlens.core.git.repository import Repository
from faultlens.core.text import short
from faultlens.localize.index.notes import PastCase, past_cases, symptoms
from faultlens.localize.index.terms import terms
from faultlens.localize.search.past_fixes import as_landed, landed_fixes
from faultlens.store import audit

_LISTED = 3
# The share of their words that two failures must have in common, if nothing else joins them.
_ALIKE = 0.5


def similar_failures(ctx: Context, case: Case) -> list[Similar]:
    repository, depth = ctx.repository(case.subject), ctx.settings.history.depth
    alike = [
        (likeness, past)
        for past in past_cases(ctx.store.warehouse, repository, case.subject.commit, depth)
        if past.run_id != case.run_id and past.id != case.id
        if (likeness := _likeness(case, past))
    ]
    fixes = landed_fixes(ctx.store.warehouse, repository.name) if alike else {}
    # The sort is stable, so of equals the newest stays first.
    alike.sort(key=lambda found: (-found[0][0], found[1].id not in fixes))
    similar = []
    for (_, how), past in alike[:_LISTED]:
        earlier = ctx.cases.load(past.id)
        if fix := fixes.get(past.id):
            how_landed = "merged" if fix.outcome == "merged" else "merged with edits"
            mending = f"Its verified patch was {how_landed} in {short(fix.landed_in)}."
            commit: str | None = fix.landed_in
        else:
            mending, commit = _mending(ctx, repository, earlier, case)
        similar.append(
            Similar(
                case=past.id,
                commit=earlier.subject.public(earlier.subject.commit),
                headline=past.headline,
                tests=past.tests,
                likeness=how,
                mending=mending,
                next_change=commit,
                patch=earlier.verified.patch if earlier.verified else None,
                merged=as_landed(repository, ctx.store.redactor, earlier, fix) if fix else None,
            )
        )
    if similar:
        found = " ".join(each.case for each in similar)
        facts = {"via": "similar", "repo": repository.name, "case": case.id, "found": found}
        audit.record(ctx.store.home, "retrieval", None, **facts)
    return similar


def _likeness(case: Case, past: PastCase) -> tuple[float, str] | None:
    failure = next(iter(case.failures), None)
    ours = set(terms(symptoms(case.tests, failure, case.issue)).split())
    theirs = set(terms(symptoms(past.tests, past.failure, past.issue)).split())
    share = 2 * len(ours & theirs) / (len(ours) + len(theirs) or 1)
    signatures = {f.signature.id for f in case.failures if f.signature.path}
    if past.failure and past.failure.signature.id in signatures:
        return 2 + share, "the same error in the same function"
    if set(case.tests) & set(past.tests):
        return 1 + share, "a failure of the same test"
    return (share, f"{share:.0%} of their words in common") if share >= _ALIKE else None


def _mending(
    ctx: Context, repository: Repository, earlier: Case, case: Case
) -> tuple[str, str | None]:
    """Only a run shows that something was fixed. A change to a suspect's file is just that."""
    git, subject = repository.git, earlier.subject
    since = f"{subject.commit}{'^' * subject.uncommitted}.."
    now = case.subject.commit + "^" * case.subject.uncommitted
    later = git.text("rev-list", "--ancestry-path", "--topo-order", "--reverse", since + now)
    rows = ctx.store.warehouse.rows(
        "green_commits", repo=subject.repo, tests=sorted(set(earlier.tests)), job=None
    )
    passing = {row["commit_sha"] for row in rows}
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
