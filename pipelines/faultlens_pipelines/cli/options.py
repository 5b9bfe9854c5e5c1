"""What several commands share."""

from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from faultlens.store.store import Store

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else.")]


def open_store() -> "Store":
    from faultlens.home import Home
    from faultlens.settings import load_settings
    from faultlens.store.store import Store

    home = Home.locate()
    return Store(home, load_settings(home.settings).redaction)
