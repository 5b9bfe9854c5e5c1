"""Keeps the versions that were installed during each run of a suite, for later ones to compare."""

import re
from pathlib import Path, PurePosixPath

from pydantic import BaseModel

from faultlens.core.home import Home
from faultlens.execution.packages.installed import Package, installed_versions
from faultlens.execution.workspace import Workspace


class Versions(BaseModel):
    # By ecosystem and name.
    installed: dict[str, dict[str, list[str]]] = {}
    # The text of each Cargo.lock that is not in git, as a library's often is not.
    locks: dict[str, str] = {}

    def of(self, package: Package) -> list[str]:
        """A package that was not there counts as unchanged."""
        return self.installed.get(package.ecosystem, {}).get(package.name, [package.version])


def record_versions(home: Home, run_id: str, workspace: Workspace) -> None:
    versions = Versions(installed=installed_versions(workspace), locks=untracked_locks(workspace))
    if versions.locks or any(versions.installed.values()):
        file = _file(home, run_id)
        file.parent.mkdir(mode=0o700, parents=True)
        (draft := file.with_suffix(".draft")).write_text(versions.model_dump_json())
        draft.rename(file)


def recorded_versions(home: Home, run_id: str) -> Versions:
    """Empty once retention has removed them."""
    try:
        return Versions.model_validate_json(_file(home, run_id).read_bytes())
    except FileNotFoundError:
        return Versions()


def untracked_locks(workspace: Workspace) -> dict[str, str]:
    """A lock that has a password in an address is left out."""
    tree, top = workspace.clone.tree(workspace.project.commit), workspace.files.mount_source
    manifests = (path for path in map(PurePosixPath, tree.entries) if path.name == "Cargo.toml")
    paths = (str(manifest.with_name("Cargo.lock")) for manifest in manifests)
    texts = {
        path: (top / path).read_text(errors="replace")
        for path in paths
        if path not in tree and (top / path).is_file() and not (top / path).is_symlink()
    }
    return {path: text for path, text in texts.items() if not re.search(r"https?://[^/]*@", text)}


def _file(home: Home, run_id: str) -> Path:
    return home.environments / f"run-{run_id}" / "versions.json"
