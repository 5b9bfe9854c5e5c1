"""How a commit stands: its cases, and how its runs and builds ended."""

from dataclasses import dataclass, field

from faultlens.cases.context import Context
from faultlens.cases.models import Case, Subject
from faultlens.ingest.evidence import NOT_PASSED
from faultlens.service.publish.awaited import Failures
from faultlens.service.publish.elsewhere import seen_elsewhere

# So many are told of in a comment or a summary.
MOST_CASES = 5


@dataclass(frozen=True)
class CiJob:
    """The one CI job that a store speaks for, where each job has a store of its own."""

    name: str
    # None if the caller does not say. A job can fail or hang without leaving a failed test.
    passed: bool | None = None


@dataclass(frozen=True)
class CommitStatus:
    repo: str
    # As a pull request knows it. What was tested may be a trial merge of this.
    head: str
    # Those that have suspects or a verdict, the one of most failing tests first.
    cases: list[Case]
    # Whether each run or build passed.
    checks: list[bool]
    # Where runs say that they were made.
    branches: list[str]
    # What has yet to pass before the commit can be called green.
    awaited: list[str] = field(default_factory=list)
    job: CiJob | None = None
    # The head, and its trial merges.
    commits: list[str] = field(default_factory=list)
    # The forge reports its builds to this store, so each one's end will be heard of.
    has_builds: bool = False
    # By the id of one of the first cases, where else its failure was seen.
    elsewhere: dict[str, list[str]] = field(default_factory=dict)

    @property
    def is_red(self) -> bool:
        return bool(self.cases) or not all(self.checks)

    @property
    def is_green(self) -> bool:
        return bool(self.checks) and not self.is_red and not self.awaited

    @property
    def has_job_passed(self) -> bool:
        return bool(self.job and self.job.passed)


def commit_status_of(
    ctx: Context, repo: str, commit: str, head: str | None = None, job: CiJob | None = None
) -> CommitStatus:
    rows = ctx.store.warehouse.rows
    stated = (row["head_sha"] for row in rows("commit_head", repo=repo, commit=commit))
    head = head or next(stated, commit)
    old = {row["commit_sha"] for row in rows("superseded_merges", repo=repo, head=head)}
    commit = head if commit in old else commit
    checks = rows("commit_checks", repo=repo, commits=[commit, head], not_passed=NOT_PASSED)
    checks = [row for row in checks if row["commit_sha"] not in old]
    commits = list(dict.fromkeys(filter(None, [commit, head, *(r["commit_sha"] for r in checks)])))
    cases = [
        case
        for tested in commits
        for case in ctx.cases.at(Subject(repo=repo, commit=tested))
        if case.stage != "opened" and not case.merged_into and not case.issue
    ]
    passed = [row["passed"] for row in checks] + [False] * bool(job and job.passed is False)
    awaited = ["the rest of a run's reports"] * any(row["is_partial"] for row in checks)
    if passed and all(passed) and not cases and not (job and job.passed):
        failures = Failures(ctx, repo, commits)
        awaited += failures.awaited(failures.of_ancestors())
    cases.sort(key=lambda case: (-len(case.tests), case.id))
    return CommitStatus(
        repo,
        head,
        cases,
        passed,
        sorted({row["branch"] for row in checks if row["branch"]}),
        awaited,
        job,
        commits,
        any(row["is_build"] for row in checks),
        {case.id: seen_elsewhere(ctx, case) for case in cases[:MOST_CASES]},
    )
