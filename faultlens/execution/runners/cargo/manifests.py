"""What the Cargo.toml files of a version say of its workspace and its tests."""

import posixpath
import re
import tomllib
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

from faultlens.core.git.repository import Tree

MANIFEST = "Cargo.toml"
PROJECT_FILES = (MANIFEST,)
# How the id of a test binary goes on after its package's name, as in nextest's reports.
_KINDS = {"test": "", "bin": "bin/", "example": "example/", "bench": "bench/"}
_OTHER_MACHINE = re.compile(r"(?m)^\s*(build\.)?target\s*=")


def default_command(tree: Tree, folder: str) -> str:
    """At the top of a workspace, that of all its members unless it names default ones."""
    workspace = _read(tree, folder).get("workspace")
    is_whole = isinstance(workspace, dict) and "default-members" not in workspace
    return "cargo test --workspace" if is_whole else "cargo test"


def workspace_root(tree: Tree, folder: str) -> str:
    """The folder from which the compiler names a member's files."""
    return next((place for place in _upward(folder) if "workspace" in _read(tree, place)), folder)


def is_cross_compiled(tree: Tree, folder: str) -> bool:
    """Whether Cargo is set to build for another machine, and so to start tests its own way."""
    files = (
        posixpath.normpath(f"{place}/.cargo/{name}")
        for place in _upward(folder)
        for name in ("config", "config.toml")
    )
    return any(_OTHER_MACHINE.search(tree.text(file)) for file in files if file in tree)


def without_harness(tree: Tree) -> Iterator[str]:
    """The ids of the test binaries that have a `main` of their own."""
    for path in (path for path in tree.entries if posixpath.basename(path) == MANIFEST):
        manifest = _read(tree, posixpath.dirname(path))
        package = next((table.get("name") for table in _tables(manifest, "package")), None)
        for kind, prefix in (("lib", None), *_KINDS.items()):
            for target in (t for t in _tables(manifest, kind) if t.get("harness") is False):
                yield f"{package}" + ("" if prefix is None else f"::{prefix}{target.get('name')}")


def _tables(manifest: dict[str, Any], key: str) -> list[dict[str, Any]]:
    value = manifest.get(key)
    return [t for t in (value if isinstance(value, list) else [value]) if isinstance(t, dict)]


def _upward(folder: str) -> list[str]:
    return [str(place) for place in (PurePosixPath(folder), *PurePosixPath(folder).parents)]


def _read(tree: Tree, folder: str) -> dict[str, Any]:
    """Empty for one that is broken, which Cargo itself reports."""
    try:
        return tomllib.loads(tree.text(posixpath.normpath(posixpath.join(folder, MANIFEST))))
    except tomllib.TOMLDecodeError:
        return {}
