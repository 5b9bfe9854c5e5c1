"""What several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from faultlens.store.store import Store

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else.")]
Folder = Annotated[
    Path, typer.Option("--repo", metavar="DIR", help="The repository.", show_default="here")
]
CaseId = Annotated[str, typer.Argument(metavar="CASE", help="A case's id, or the start of it.")]
Command = Annotated[
    str | None,
    typer.Option(
        "--test-command", metavar="CMD", help="How to run the tests.", show_default="found"
    ),
]
Allow = Annotated[
    list[str] | None,
    typer.Option(
        "--allow",
        metavar="WHAT",
        help="Grant the tests a variable, a path or a loopback address, or grant `install`.",
    ),
]


def open_store() -> "Store":
    from faultlens.core.home import Home
    from faultlens.core.settings import load_settings
    from faultlens.store.store import Store

    home = Home.locate()
    return Store(home, load_settings(home.settings).redaction)
