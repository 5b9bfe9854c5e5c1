"""What speaks against a pull request's being the cause of its failure."""

from collections.abc import Iterator

from faultlens.cases.context import Context
from faultlens.cases.models import Case
from faultlens.core.text import quoted, short
from faultlens.service.outcomes.fate import trunk_of
from faultlens.store.rows.runs import OWN_JOB
from faultlens.store.test_history import flakiness

# Of the default branch. A failure that is older says little about today's.
_RECENT = 100


def seen_elsewhere(ctx: Context, case: Case) -> list[str]:
    return [*_on_the_trunk(ctx, case), *_as_a_flake(ctx, case)] if case.tests else []


def _on_the_trunk(ctx: Context, case: Case) -> Iterator[str]:
    repository, commit = ctx.repository(case.subject), case.subject.commit
    if not (trunk := trunk_of(repository)) or repository.is_ancestor(commit, trunk):
        return
    if culprit := case.culprit:
        # What runs have shown outweighs a failure that only looks the same.
        if repository.is_ancestor(culprit.commit, trunk):
            yield f"It began with {short(culprit.commit)}, which is already on the default branch."
        return
    commits = repository.ancestors(trunk, _RECENT, "--first-parent")
    lead = case.failures[0]
    rows = ctx.store.warehouse.rows(
        "test_at_commits",
        repo=case.subject.repo,
        commits=commits,
        test=lead.test,
        signature=lead.signature.id,
        own_job=OWN_JOB,
    )
    alike = next((row for row in rows if row["has_failed_alike"] and not row["has_passed"]), None)
    if not alike:
        return
    said = f"{quoted(lead.test)} fails in the same way on the default branch, at"
    if alike is rows[0]:
        yield f"{said} {short(alike['commit_sha'])}."
    elif rows[0]["has_passed"] and repository.is_ancestor(alike["commit_sha"], commit):
        passing = [row["commit_sha"] for row in rows[: rows.index(alike)] if row["has_passed"]]
        if not repository.is_ancestor(passing[-1], commit):
            then = f"It passes there at {short(passing[0])}, which this branch lacks."
            yield f"{said.replace(' fails ', ' failed ')} {short(alike['commit_sha'])}. {then}"


def _as_a_flake(ctx: Context, case: Case) -> Iterator[str]:
    """A test that has flaked can be broken too, so its past does not excuse a steady failure."""
    if case.is_shown and case.verdict not in ("flaky", "order_dependent"):
        return
    shares = flakiness(ctx.store.warehouse, case.subject.repo)
    if all(test in shares for test in case.tests):
        test = case.tests[0]
        yield (
            f"{quoted(test)} is a known flake: {shares[test]:.0%} of its recent runs failed on a "
            "commit where it also passed."
        )
