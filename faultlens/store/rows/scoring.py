"""The inputs of a ranking that are computed once and stored."""

from dataclasses import dataclass

from faultlens.store.rows import Row, Verbatim


@dataclass(slots=True)
class ChurnScore(Row):
    table = "churn_scores"

    path: str
    score: float
    commits: int


@dataclass(slots=True)
class SpectrumLine(Row):
    table = "spectra"

    case_id: Verbatim
    path: str
    line: int
    failed: int
    weight: float
    passed: int


@dataclass(slots=True)
class SpectrumTest(Row):
    table = "spectrum_tests"

    case_id: Verbatim
    test_name: str
    weight: float
    passing: int
