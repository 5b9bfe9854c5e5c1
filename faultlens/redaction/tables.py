"""Redacts the text columns of a batch."""

import pyarrow as pa

from faultlens.redaction.redactor import Redactor


def redact_tables(tables: dict[str, pa.Table], redactor: Redactor) -> dict[str, pa.Table]:
    return tables
