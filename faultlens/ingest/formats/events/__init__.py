"""Error events and log files."""

from faultlens.ingest.evidence import Format
from faultlens.ingest.formats.events import logs, sentry

FORMATS: tuple[Format, ...] = (sentry.ENVELOPE, sentry.EVENT, logs.JSON, logs.TEXT)
