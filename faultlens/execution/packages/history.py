"""Keeps the versions that were installed during each run of a suite, for later ones to compare."""

import json
from pathlib import Path

from faultlens.core.home import Home
from faultlens.execution.packages.installed import installed_versions
from faultlens.execution.workspace import Workspace


def record_versions(home: Home, run_id: str, workspace: Workspace) -> None:
    versions = installed_versions(workspace)
    if any(versions.values()):
        file = _file(home, run_id)
        file.parent.mkdir(mode=0o700, parents=True)
        (draft := file.with_suffix(".draft")).write_text(json.dumps(versions))
        draft.rename(file)


def recorded_versions(home: Home, run_id: str) -> dict[str, dict[str, list[str]]]:
    """By ecosystem and name. Empty once retention has removed them."""
    try:
        return dict(json.loads(_file(home, run_id).read_bytes()))
    except FileNotFoundError:
        return {}


def _file(home: Home, run_id: str) -> Path:
    return home.environments / f"run-{run_id}" / "versions.json"
