"""Writing to the terminal. Results go to standard output and all else to standard error."""

import json
import re
import sys
from collections.abc import Iterable, Sequence
from datetime import date, time
from decimal import Decimal

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

# Markup is off: test names and messages are full of square brackets.
out = Console(markup=False, highlight=False, emoji=False)
err = Console(markup=False, highlight=False, emoji=False, stderr=True)

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def plain(value: object, style: str = "") -> Text:
    """A user's text, unable to move the cursor or retitle the window."""
    return Text(_CONTROL.sub("\ufffd", str(value)), style)


def warn(message: str) -> None:
    err.print(Text.assemble(("warning: ", "yellow"), plain(message)), soft_wrap=True)


def complain(message: str) -> None:
    err.print(Text.assemble(("error: ", "bold red"), plain(message)), soft_wrap=True)


def print_json(value: object) -> None:
    sys.stdout.write(json.dumps(value, indent=2, default=_jsonable) + "\n")


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for column in columns:
        table.add_column(plain(column), overflow="fold")
    for row in rows:
        table.add_row(*(plain("" if value is None else value) for value in row))
    # A pipe has no width to wrap at.
    console = out if out.is_terminal else Console(width=100_000)
    console.print(table)


def _jsonable(value: object) -> object:
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, Decimal):
        return float(value)
    return value.hex() if isinstance(value, bytes) else str(value)
