"""The Dagster instance of a store."""

from pathlib import Path

import dagster as dg
import yaml
from dagster_shared.check import CheckError

from faultlens.core.atomic_write import write_file
from faultlens.core.errors import InputError
from faultlens.core.home import Home
from faultlens.store.locks import locked

# The terminal has our own progress. Dagster's events still go to its event log.
QUIET = {"console": {"config": {"log_level": "CRITICAL"}}}


def open_instance(home: Home) -> dg.DagsterInstance:
    """An operator's edits to its dagster.yaml are kept."""
    # Two processes that both create Dagster's tables would trip over each other.
    with locked(home.locks, "dagster"):
        settings = home.dagster / "dagster.yaml"
        if not settings.exists():
            write_file(settings, Path(__file__).with_name("dagster.yaml").read_bytes())
        try:
            return dg.DagsterInstance.from_config(str(home.dagster))
        except (dg.DagsterError, CheckError, yaml.YAMLError) as error:
            raise InputError(settings, str(error).strip()) from None
