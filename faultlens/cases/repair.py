"""The patches that were proposed for a case."""

from faultlens.cases.consultation import Consultation
from faultlens.cases.part import Part


class Patch(Part):
    diff: str
    source: str
    summary: str
    caveat: str | None = None
    # Why its author holds it to be right. Inferred, never measured.
    rationale: str | None = None


class Repair(Part):
    candidates: list[Patch] = []
    # Why a source had nothing to offer.
    notes: list[str] = []
    consultation: Consultation | None = None
