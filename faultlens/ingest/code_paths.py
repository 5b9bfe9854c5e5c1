"""Ties the code attributes of spans and logs to the files of a commit."""

from collections.abc import Iterable
from functools import cache

from faultlens.core.source.paths import PathMatcher
from faultlens.store.rows import Row
from faultlens.store.rows.telemetry import Event


def resolve_code_paths(rows: Iterable[Row], matcher: PathMatcher) -> None:
    """A path that matches no file stays as it was reported."""
    match = cache(matcher.match)
    for row in rows:
        if isinstance(row, Event) and row.path:
            row.path = match(row.path) or row.path
