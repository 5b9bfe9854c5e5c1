"""The results of cases, and what is kept beside them."""

from dataclasses import dataclass

from faultlens.store.rows import Document, Row, Verbatim


@dataclass(slots=True)
class CaseRow(Row):
    """One result of a stage."""

    table = "cases"

    case_id: Verbatim
    revision: int
    result_of: Verbatim
    # The names of the fields that it sets, between spaces, and a JSON object of them.
    fields: Verbatim
    document: Document
    # The rest sums up the case with this result, for SQL and for the sensors.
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
    opened_ns: int | None = None
    reproduced_ns: int | None = None
    verified_ns: int | None = None
    # One a line. A replay's is left out, since each case gives it another name.
    test_names: str | None = None
    headline: str | None = None
    signature: Verbatim | None = None


@dataclass(slots=True)
class Decision(Row):
    """Someone dismissed or restored a case, or had it run again."""

    table = "decisions"

    case_id: Verbatim
    action: Verbatim
    # The name of their token.
    actor: str
    note: str | None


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
