"""Coverage reports."""

from faultlens.ingest.evidence import Format

FORMATS: tuple[Format, ...] = ()
