"""Tells whether a store is set up as a cluster."""

import importlib.util
from typing import TYPE_CHECKING

import dagster as dg

from faultlens.core.errors import FaultlensError

if TYPE_CHECKING:
    from faultlens_pipelines.cluster.launcher import Launcher


def launcher_of(instance: dg.DagsterInstance) -> "Launcher":
    if not importlib.util.find_spec("dagster_celery"):
        raise FaultlensError(
            "this needs the `cluster` extra; in Faultlens's folder: pip install '.[cluster]'"
        )
    from faultlens_pipelines.cluster.launcher import Launcher

    if not isinstance(instance.run_launcher, Launcher):
        raise FaultlensError(
            f"{instance.root_directory}/dagster.yaml does not name the cluster's run launcher; "
            "see docs/reference/cluster.md"
        )
    return instance.run_launcher
