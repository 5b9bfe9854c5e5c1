"""What became of a case after its report."""

from dataclasses import dataclass

from faultlens.store.rows import Row, Verbatim


@dataclass(slots=True)
class PatchOutcome(Row):
    table = "patch_outcomes"

    case_id: Verbatim
    patch_id: Verbatim
    source: str
    outcome: Verbatim
    detail: str
    landed_in: Verbatim | None = None
    landed_ns: int | None = None
    reverted_in: Verbatim | None = None


@dataclass(slots=True)
class Recovery(Row):
    table = "recoveries"

    case_id: Verbatim
    green_commit: Verbatim
    # Of the failing run and of the passing one. Kept here, since runs are pruned before cases.
    red_ns: int
    green_ns: int
