"""The evidence formats. The first that recognizes a file reads it, so the loosest come last."""

from faultlens.ingest.formats import coverage, events, forge, reports, sarif, telemetry

FORMATS = (
    *reports.FORMATS,
    *forge.FORMATS,
    sarif.FORMAT,
    *coverage.FORMATS,
    *telemetry.FORMATS,
    *events.FORMATS,
)
