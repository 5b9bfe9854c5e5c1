"""Test reports and descriptions of a run."""

from faultlens.ingest.formats.reports import bundle, ctrf, go_test, junit, run, tap, trx

# A run file comes first, so that its commit is believed before one in a report's properties.
FORMATS = (
    bundle.FORMAT,
    run.FORMAT,
    junit.FORMAT,
    trx.FORMAT,
    ctrf.FORMAT,
    go_test.FORMAT,
    tap.FORMAT,
)
