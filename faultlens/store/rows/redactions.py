"""What redaction removed from a batch."""

from dataclasses import dataclass

from faultlens.store.rows import Row, Verbatim


@dataclass(slots=True)
class Removal(Row):
    table = "redactions"

    table_name: Verbatim
    column_name: Verbatim
    rule: Verbatim
    count: int
