"""How a commit stands: its cases, and how its runs and builds ended."""

from dataclasses import dataclass

from faultlens.cases.model import Case, Subject
from faultlens.workbench import Workbench


@dataclass(frozen=True)
class Standing:
    repo: str
    # As a pull request knows it. What was tested may be a trial merge of this.
    head: str
    # Those that have suspects or a verdict, the one of most failing tests first.
    cases: list[Case]
    # Whether each run or build passed.
    checks: list[bool]
    # Where runs say that they were made.
    branches: list[str]

    @property
    def is_green(self) -> bool:
        return bool(self.checks) and all(self.checks) and not self.cases


def standing_of(workbench: Workbench, repo: str, commit: str, head: str | None = None) -> Standing:
    rows = workbench.store.warehouse.rows
    stated = (row["head_sha"] for row in rows("commit_head", repo=repo, commit=commit))
    head = head or next(stated, commit)
    checks = rows("commit_checks", repo=repo, commits=[commit, head])
    cases = [
        case
        for tested in sorted({commit, head, *filter(None, (row["commit_sha"] for row in checks))})
        for case in workbench.cases.at(Subject(repo=repo, commit=tested))
        if case.stage != "opened" and not case.merged_into and not case.issue
    ]
    return Standing(
        repo,
        head,
        sorted(cases, key=lambda case: (-len(case.tests), case.id)),
        [row["passed"] for row in checks],
        sorted({row["branch"] for row in checks if row["branch"]}),
    )
