"""Test reports and descriptions of a run."""

from faultlens.ingest.evidence import Format

FORMATS: tuple[Format, ...] = ()
