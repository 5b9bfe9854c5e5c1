"""Error events and log files."""

from faultlens.ingest.evidence import Format

FORMATS: tuple[Format, ...] = ()
