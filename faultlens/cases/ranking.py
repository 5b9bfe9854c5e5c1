"""A case's suspect lines and commits, best first."""

from faultlens.cases.base import FrozenModel


class Suspect(FrozenModel):
    path: str
    symbol: str
    line: int
    score: float
    reasons: list[str]
    first_line: int
    last_line: int
    # The score of each line that has one, and each signal's value at `line`.
    lines: dict[int, float]
    signals: dict[str, float]
    # The commits that changed its file, each counting for less with age. None without history.
    churn: float | None = None


class SuspectCommit(FrozenModel):
    """Inferred from the history of suspect lines. Only a bisection names a culprit."""

    commit: str
    subject: str
    # Its share of all the votes.
    score: float
    reasons: list[str]


class Ranking(FrozenModel):
    suspects: list[Suspect]
    # What the ranking had to go on, and what it lacked.
    basis: list[str]
    last_green: str | None = None
    commits: list[SuspectCommit] = []
    # How often, in evaluations, a first suspect with such a lead was faulty.
    confidence: float | None = None

    @property
    def assurance(self) -> str:
        if self.confidence is None:
            return ""
        times = min(max(round(10 * self.confidence), 1), 9)
        return (
            f"On known bugs, a first suspect with this lead was faulty about {times} in 10 times."
        )
