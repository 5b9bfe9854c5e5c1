"""Plain `git bisect`: the source of known culprits, and what our own bisect is compared with."""

from collections.abc import Callable

from faultlens.cases.models import Case
from faultlens.core.git.repository import Repository
from faultlens.evaluation.results import BisectComparison
from faultlens.reproduce.boundary import Mark

# A range with more commits than this that cannot be tested is given up.
_SKIPS = 6


def git_bisect(
    repository: Repository, good: str, bad: str, mark: Callable[[str], Mark]
) -> tuple[str | None, int]:
    """The first bad commit, unless skipped ones hide it, and the number of commits tested."""
    marks: dict[str, Mark] = {}
    while list(marks.values()).count("skipped") <= _SKIPS:
        goods = [good, *(commit for commit, found in marks.items() if found == "good")]
        span = (bad, "--not", *goods, "--")
        # Plain `--bisect` would add the marks of a bisection that the user has under way.
        commit = repository.git.text("rev-list", "--bisect-vars", *span).split("'")[1]
        if commit in marks or commit == bad:
            best_first = repository.git.text("rev-list", "--bisect-all", *span).splitlines()
            left = [line.split()[0] for line in best_first if not line.startswith(bad)]
            if not (untested := [commit for commit in left if commit not in marks]):
                return None if left else bad, len(marks)
            # The neighbours of a commit that cannot be tested are likely to be no better.
            commit = untested[len(untested) // 2]
        marks[commit] = mark(commit)
        if marks[commit] == "bad":
            bad = commit
    return None, len(marks)


def bisected(
    repository: Repository, bug_good: str, bug_culprit: str, case: Case
) -> BisectComparison:
    """How the case's bisection compares with `git bisect` in the same `repository`."""
    commit = case.subject.commit

    def oracle(tested: str) -> Mark:
        return "bad" if repository.is_ancestor(bug_culprit, tested) else "good"

    steps = case.bisection.steps if case.bisection else []
    return BisectComparison(
        commits=int(repository.git.text("rev-list", "--count", f"{bug_good}..{commit}", "--")),
        steps=sum(not step.is_check for step in steps),
        checks=sum(step.is_check for step in steps),
        git_steps=git_bisect(repository, bug_good, commit, oracle)[1],
        is_right=case.culprit.commit == bug_culprit if case.culprit else None,
    )
