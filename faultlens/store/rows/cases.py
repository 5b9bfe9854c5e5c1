"""Cases. The columns repeat parts of the document, for SQL and for the sensors."""

from dataclasses import dataclass

from faultlens.store.rows import Document, Row, Verbatim


@dataclass(slots=True)
class CaseRow(Row):
    table = "cases"

    case_id: Verbatim
    evidence_run: Verbatim
    verdict: Verbatim
    # opened, localized or closed.
    stage: Verbatim
    unattended: bool
    merged_into: Verbatim | None
    tests: int
    first_test: str | None
    top_suspect: str | None
    culprit: Verbatim | None
    document: Document
    opened_ns: int | None = None
    reproduced_ns: int | None = None
    verified_ns: int | None = None


@dataclass(slots=True)
class Triaged(Row):
    """The service has opened the cases of a run, from the evidence written up to that time."""

    table = "triaged"

    evidence_run: Verbatim
    evidence_ns: int
    # A case that was under way, which late failures will join once it closes.
    waits_for: Verbatim | None = None


@dataclass(slots=True)
class PrunedEvidence(Row):
    """A file whose failures had their cases before it was pruned."""

    table = "pruned_evidence"

    slot: Verbatim
