"""The later commit that breaks a test as well, where undoing the first is not enough."""

from collections.abc import Sequence

from faultlens.cases.context import Context
from faultlens.cases.models import Case
from faultlens.core.errors import CannotRunError
from faultlens.core.text import short
from faultlens.execution.clone import Version
from faultlens.repair.patch import edits
from faultlens.repair.patch.reversals import Reversals
from faultlens.reproduce.boundary import Chain, Mark
from faultlens.reproduce.later_commits import LaterCommits
from faultlens.reproduce.prober import with_tests_of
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

    def mark(position: int, _: bool = False) -> Mark:
        ctx.progress.doing(f"Looking for a further culprit, at {short(commits[position])}")
        try:
            version = undone(commits[position])
            seen = (
                outcome_of(executor.run(version, tests), lead) if version else TestOutcome.NOT_RUN
            )
        except CannotRunError:
            return "skipped"
        return _MARKS.get(seen, "skipped")

    budget = ctx.settings.search.max_steps
    chain: Chain = Chain(len(commits), mark, lambda: len(chain.marks) < budget)
    if len(commits) < 2 or mark(0) != "bad" or chain.mark(len(commits) - 1) != "good":
        return None
    tip = undone(commits[0]) or executor.head
    later = LaterCommits(
        executor.clone,
        commits,
        tip,
        lambda version: executor.run(version, tests).passes([lead.test]),
    )
    if not chain.search(later.to_try, budget):
        return None
    good, bad = commits[chain.good or 0], commits[chain.bad]
    if repository.parents(bad)[:1] != [good]:
        return None
    for commit, wanted in ((good, TestOutcome.PASSED), (bad, TestOutcome.FAILED)):
        version, times = undone(commit), ctx.settings.repeats.confirm
        if not version or not steady(executor.runs(version, tests), [lead], wanted, times):
            return None
    return good, bad
