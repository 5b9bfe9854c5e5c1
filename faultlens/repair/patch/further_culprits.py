"""The later commit that breaks a test as well, where undoing the first is not enough."""

from collections.abc import Sequence

from faultlens.cases.context import Context
from faultlens.cases.models import Case
from faultlens.core.text import short
from faultlens.execution.clone import Version
from faultlens.repair.patch import edits
from faultlens.repair.patch.reversals import Reversals
from faultlens.reproduce.boundary import Chain, Mark
from faultlens.reproduce.later_commits import LaterCommits
from faultlens.reproduce.own_packages import OwnPackages
from faultlens.reproduce.prober import with_tests_of
from faultlens.reproduce.ruling_out import check_of
from faultlens.reproduce.test_outcomes import TestOutcome, outcome_of, selection, steady

# A commit's parent, and the commit.
Change = tuple[str, str]
_MARKS: dict[TestOutcome, Mark] = {TestOutcome.PASSED: "good", TestOutcome.FAILED: "bad"}


def next_culprit(ctx: Context, case: Case, known: Sequence[Change]) -> Change | None:
    """A later commit that always fails, and whose parent always passes, with `known` undone."""
    executor, repository = ctx.executor_for(case), ctx.repository(case.subject)
    lead, tests, last = case.targets[0], selection(case.targets), known[-1][1]
    span = (executor.head.commit, 1 << 30, f"^{last}")
    after = set(repository.ancestors(*span, "--ancestry-path"))
    commits = [*(c for c in repository.ancestors(*span, "--first-parent") if c in after), last]

    def undone(commit: str) -> Version | None:
        reversals = (
            r for change in known for r in Reversals(executor.clone, *change, commit).possible
        )
        changes = [edit for reversal in reversals for edit in reversal.edits]
        version = edits.apply(executor.clone, executor.clone.version(commit), changes)
        return version and with_tests_of(executor.clone, executor.head, version)

    packages, versions = OwnPackages(ctx, case, check_of(ctx, case)), dict[str, Version]()

    def mark(position: int, _: bool = False) -> Mark:
        commit = commits[position]
        ctx.progress.doing(f"Looking for a further culprit, at {short(commit)}")
        if not (files := undone(commit)):
            return "skipped"
        versions[commit], suite = packages.run(files)
        return _MARKS.get(outcome_of(suite, lead), "skipped")

    budget = ctx.settings.search.max_steps
    chain: Chain = Chain(len(commits), mark, lambda: len(chain.marks) < budget)
    if len(commits) < 2 or mark(0) != "bad" or chain.mark(len(commits) - 1) != "good":
        return None
    later = LaterCommits(
        executor.clone,
        commits,
        versions[commits[0]],
        lambda files: packages.run(files)[1].passes([lead.test]),
    )
    if not chain.search(later.to_try, budget) or packages.unmet:
        return None
    good, bad = commits[chain.good or 0], commits[chain.bad]
    if repository.parents(bad)[:1] != [good]:
        return None
    for commit, wanted in ((good, TestOutcome.PASSED), (bad, TestOutcome.FAILED)):
        runs = executor.runs(versions[commit], tests)
        if not steady(runs, [lead], wanted, ctx.settings.repeats.confirm):
            return None
    return good, bad
