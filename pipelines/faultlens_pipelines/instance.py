"""The Dagster instance of a store."""

from pathlib import Path

import dagster as dg

from faultlens.durable import write_file
from faultlens.home import Home
from faultlens.store.locks import locked


def open_instance(home: Home) -> dg.DagsterInstance:
    """An operator's edits to its dagster.yaml are kept."""
    # Two processes that both create Dagster's tables would trip over each other.
    with locked(home.locks, "dagster"):
        settings = home.dagster / "dagster.yaml"
        if not settings.exists():
            write_file(settings, Path(__file__).with_name("dagster.yaml").read_bytes())
        return dg.DagsterInstance.from_config(str(home.dagster))
