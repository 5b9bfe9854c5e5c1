"""What an evaluation found for one bug. It is stored as JSON, so fields are only ever added."""

from typing import Literal

from pydantic import Field

from faultlens.cases.base import FrozenModel
from faultlens.cases.models import Until, Verdict
from faultlens.cases.verification import Outcome

# What the product is given: failing tests to run, or only the text of an issue.
EvaluationTask = Literal["tests", "issue"]
Level = Literal["file", "function", "line", "commit"]


class Ranks(FrozenModel):
    """Where the first right answer stands. A tie counts as its middle; None is not found."""

    file: float | None = None
    function: float | None = None
    line: float | None = None
    commit: float | None = None


class Retrieved(FrozenModel):
    """How well one way of searching found the faulty files from the issue's text."""

    file_rank: float | None
    function_rank: float | None
    recall_at_10: float
    ndcg_at_10: float


class BisectComparison(FrozenModel):
    """One bug's bisection, beside `git bisect` over the same range."""

    # The commits after the good one, up to and including the buggy one.
    commits: int
    # Commits tested to find the culprit, and what `git bisect` tests for the same.
    steps: int
    git_steps: int
    # Commits tested besides, for what git takes on trust: the good one, and any later break.
    checks: int = 0
    # None when the product named no culprit.
    is_right: bool | None


class Diverged(FrozenModel):
    """The function in which a case's divergence begins, and who changed that function."""

    # As `path::symbol`.
    function: str
    in_culprit: bool
    in_fix: bool


class Gated(FrozenModel):
    """What the gates made of the maintainers' own fix."""

    outcome: Outcome
    # The gate that stopped it, with what that saw.
    cause: str | None = None


class Suggested(FrozenModel):
    """The first of a case's suggestions."""

    diff: str
    source: str
    # It equals the maintainers' fix. None for another edit, which may be right or wrong.
    correct: bool | None


class BugResult(FrozenModel):
    evaluation: str
    suite: str
    bug: str
    project: str
    task: EvaluationTask = "tests"
    until: Until = "localize"
    # Why it could not be set up. Then nothing below was measured, and no rate counts it.
    not_set_up: str | None = None
    # Only a candidate of a suite that searches, and no bug. No table lists it.
    is_discarded: bool = False
    # Tests that fail on the buggy version and pass on the fixed one, and those passing on both.
    failing: int = 0
    passing: int = 0
    # The functions that the fix changes, as `path::symbol`.
    faulty: list[str] = Field(default=[])
    ranks: Ranks = Ranks()
    # Plain Ochiai on the same coverage; for the issue task, plain BM25 on the same text.
    baseline: Ranks = Ranks()
    # Whether `ranks.commit` counts: the commit that broke the tests is known.
    has_culprit: bool = False
    # The product's stated chance that its first suspect is faulty.
    confidence: float | None = None
    # By channel, and under "fused" for all of them together. Only for the issue task.
    retrieval: dict[str, Retrieved] = Field(default={})
    verdict: Verdict | None = None
    # The error that ended its investigation after the ranking.
    gave_up: str | None = None
    # The same failure was put to the product at the fixed version, and it claimed to reproduce it.
    false_reproduction: bool | None = None
    bisected: BisectComparison | None = None
    # None if it named none, or only how far back it could follow the failure.
    diverged: Diverged | None = None
    # The product called a patch verified.
    plausible: bool | None = None
    # With that patch, every test passes that passes with the maintainers' fix.
    passes_as_the_fix: bool | None = None
    # It equals the maintainers' fix. None for another plausible patch, which may be either.
    correct: bool | None = None
    diff: str | None = None
    patch_source: str | None = None
    patch_lines: int | None = None
    # How many edits passed the gates and were offered as guesses. None where none were counted.
    suggestions: int | None = None
    suggestion: Suggested | None = None
    # The ranks in the case's last ranking, which knows what the reruns and patches showed.
    last_ranks: Ranks | None = None
    # Submitted as a person's patch, and as a generated one, which more gates bind.
    real_fix: Gated | None = None
    real_fix_as_generated: Gated | None = None
    # From the start of the investigation.
    seconds_to_suspect: float | None = None
    seconds_to_reproduction: float | None = None
    seconds_to_green: float | None = None
    seconds_to_suggestion: float | None = None
    # Sent to and received from a language model.
    tokens: int = 0
    # The case's HTML report, relative to the evaluation's folder.
    report: str | None = None


class Ablation(FrozenModel):
    """The bugs ranked again with something left out."""

    # Such as "without stack".
    name: str
    # By bug id.
    ranks: dict[str, Ranks]
