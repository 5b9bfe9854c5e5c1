"""Coverage reports."""

from faultlens.ingest.formats.coverage import (
    cobertura,
    coveragepy_data,
    coveragepy_json,
    go_profile,
    istanbul,
    jacoco,
    lcov,
)

FORMATS = (
    coveragepy_data.FORMAT,
    coveragepy_json.FORMAT,
    cobertura.FORMAT,
    jacoco.FORMAT,
    lcov.FORMAT,
    istanbul.FORMAT,
    go_profile.FORMAT,
)
