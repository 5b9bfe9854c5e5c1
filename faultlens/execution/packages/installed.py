"""The Python and Node packages that are installed for a project's tests."""

import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import orjson

from faultlens.core.errors import CannotRunError
from faultlens.execution.runners.python.inside import python_of
from faultlens.execution.workspace import Workspace

Ecosystem = Literal["python", "node"]
_IN_ARCHIVE = re.compile(r"node_modules/(@[^/]+/)?[^/]+/package\.json")
_ARCHIVED = re.compile(r'-npm-(\d[^/]*)-[0-9a-f]{10}-\w+\.zip/node_modules/([^"]+)/"')


@dataclass(frozen=True)
class Package:
    ecosystem: Ecosystem
    name: str
    # Empty if it is not installed.
    version: str
    # On this machine: the `site-packages` that holds a Python package, or a Node package's own.
    # Under Yarn's Plug'n'Play, that is an archive.
    folder: Path
    # The names that code imports it by, and the packages that it needs.
    modules: frozenset[str] = frozenset()
    needs: frozenset[str] = frozenset()
    # One from a repository or a folder may share its name with a stranger's in the registry.
    is_from_registry: bool = True


def normal_name(name: str) -> str:
    """Python's package names are the same whatever their case and punctuation."""
    return re.sub(r"[-_.]+", "-", name).lower()


def package_json(folder: Path) -> dict[str, Any]:
    """Empty where there is no Node package."""
    with suppress(OSError, ValueError, zipfile.BadZipFile):
        about = orjson.loads(_manifest_in(folder))
        if isinstance(about, dict) and {type(about.get(k)) for k in ("name", "version")} == {str}:
            return about
    return {}


def on_this_machine(workspace: Workspace, path: Path) -> Path:
    """Where what the tests find at a path really is."""
    return _moved(path, workspace.files.checkout, workspace.files.mount_source)


def in_sandbox(workspace: Workspace, path: Path) -> Path:
    return _moved(path, workspace.files.mount_source, workspace.files.checkout)


def site_folders(workspace: Workspace) -> list[Path]:
    """Where the tests' Python has its packages."""
    files = workspace.clone.tree(workspace.project.commit).entries
    with suppress(CannotRunError):
        folders = python_of(workspace, ()).folders if any(f.endswith(".py") for f in files) else ()
        return [on_this_machine(workspace, f) for f in folders if f.name.endswith("-packages")]
    return []


def installed_versions(workspace: Workspace) -> dict[str, dict[str, list[str]]]:
    """By ecosystem and name, the versions that are installed. Node may have several."""
    python: dict[str, list[str]] = {}
    for site in site_folders(workspace):
        for about in site.glob("*-*.dist-info"):
            name, _, version = about.stem.rpartition("-")
            python.setdefault(normal_name(name), [version])
    node: defaultdict[str, set[str]] = defaultdict(set)
    files = workspace.files
    for mounted in (path for path in files.mounted if Path(path).name == "node_modules"):
        for found in filter(None, map(package_json, _node_folders(files.mount_source / mounted))):
            node[found["name"]].add(found["version"])
    for mounted in (path for path in files.mounted if Path(path).name == ".pnp.cjs"):
        listing = (files.mount_source / mounted).read_text(errors="replace")
        for version, name in _ARCHIVED.findall(listing):
            node[name].add(version)
    return {"python": python, "node": {name: sorted(found) for name, found in node.items()}}


def _manifest_in(folder: Path) -> bytes:
    if not folder.is_file():
        return (folder / "package.json").read_bytes()
    with zipfile.ZipFile(folder) as archive:
        return b"".join(map(archive.read, filter(_IN_ARCHIVE.fullmatch, archive.namelist())))


def _node_folders(modules: Path) -> Iterator[Path]:
    """pnpm's links all lead into `.pnpm`, so none is followed."""
    for store in modules.glob(".pnpm/*/node_modules"):
        yield from _node_folders(store)
    for folder in (*modules.glob("[!.@]*"), *modules.glob("@*/*")):
        if not folder.is_symlink():
            yield folder
            yield from _node_folders(folder / "node_modules")


def _moved(path: Path, old: Path, new: Path) -> Path:
    return new / path.relative_to(old) if path.is_relative_to(old) else path
