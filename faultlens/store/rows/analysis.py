"""What static analysis tools found."""

from dataclasses import dataclass

from faultlens.store.rows import Row, Verbatim


@dataclass(slots=True)
class StaticAlert(Row):
    table = "static_alerts"

    tool: str
    rule: str | None
    # error, warning or note.
    level: Verbatim
    message: str
    path: str | None
    line: int | None
    end_line: int | None
    help_url: str | None
    # Whether `path` was matched to a file of the commit. None when there was no commit to match.
    in_repo: bool | None = None
