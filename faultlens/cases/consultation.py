"""What a language model was asked about a case, and what came of it."""

from faultlens.cases.part import Entry, Part


class Consultation(Part):
    ledger: list[Entry] = []
    tokens: int = 0
