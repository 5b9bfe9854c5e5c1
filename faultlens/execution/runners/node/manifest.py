"""What a package.json says about how its project is tested."""

import json
import posixpath
import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from faultlens.core.git.repository import Tree
from faultlens.core.source.roles import is_test_path

PROJECT_FILES = ("package.json",)
_DEPENDENCIES = ("dependencies", "devDependencies", "peerDependencies", "optionalDependencies")
_SCRIPT_CALL = re.compile(r"\b(?:npm|pnpm|yarn)\s+(?:-\S+\s+)*(?:run(?:-script)?\s+)?([\w:.-]+)")
# What `npm init` writes.
_PLACEHOLDER = "no test specified"
_LOCK_FILES = {"pnpm-lock.yaml": "pnpm", "pnpm-workspace.yaml": "pnpm", "yarn.lock": "yarn"}


@dataclass(frozen=True)
class PackageJson:
    scripts: dict[str, str] = field(default_factory=dict)
    dependencies: frozenset[str] = frozenset()
    name: str = ""
    # The files that others load it by, relative to its folder.
    entries: tuple[str, ...] = ()
    # Such as "pnpm@10.0.0".
    manager: str = ""
    has_workspaces: bool = False

    @classmethod
    def of(cls, tree: Tree, folder: str) -> "PackageJson":
        """Reads a folder's package.json.

        Empty if it is absent or broken; the package manager will say which.
        """
        try:
            fields = json.loads(tree.read(posixpath.normpath(f"{folder}/package.json")) or b"{}")
            entries = _strings([fields.get(key) for key in ("main", "module", "exports", "bin")])
            return cls(
                {name: str(script) for name, script in fields.get("scripts", {}).items()},
                frozenset(name for key in _DEPENDENCIES for name in fields.get(key, ())),
                str(fields.get("name", "")),
                tuple(entry for entry in entries if not re.search(r"\.d\.[cm]?ts$", entry)),
                str(fields.get("packageManager", "")),
                "workspaces" in fields
                or posixpath.normpath(f"{folder}/pnpm-workspace.yaml") in tree,
            )
        except (ValueError, AttributeError, TypeError, RecursionError):
            return cls()

    @property
    def has_test_script(self) -> bool:
        return _PLACEHOLDER not in self.scripts.get("test", _PLACEHOLDER)

    def test_command(self, manager: str) -> str:
        if self.has_test_script:
            return f"{manager} test"
        tools = [tool for tool in ("vitest", "jest", "mocha", "ava") if tool in self.dependencies]
        start = manager if manager.endswith("yarn") else "npx"
        return f"{start} {tools[0]}" if tools else "node --test"

    def spelled_out(self, command: str) -> str:
        """The command, and every script that it leads to, one a line."""
        lines, unseen = [command], dict(self.scripts)
        for line in lines:
            for name in _SCRIPT_CALL.findall(line):
                name = "test" if name == "t" else name
                lines += filter(None, (unseen.pop(f"{when}{name}", "") for when in ("pre", "")))
        return "\n".join(lines)


def packages_in(tree: Tree) -> dict[str, PackageJson]:
    """The repository's own packages, by folder."""
    paths = [
        path
        for path in tree.entries
        if posixpath.basename(path) == "package.json" and not is_test_path(path)
        if "node_modules/" not in path
    ]
    tree.prefetch(paths)
    folders = (posixpath.dirname(path) or "." for path in paths)
    return {folder: PackageJson.of(tree, folder) for folder in folders}


def package_manager(tree: Tree, folder: str) -> str:
    """The command that runs a folder's scripts: the project's own choice, if the user has it."""
    start = PurePosixPath(folder)
    for place in (start, *start.parents):
        pinned = PackageJson.of(tree, str(place)).manager.partition("@")[0]
        locked = [name for file, name in _LOCK_FILES.items() if str(place / file) in tree]
        if (name := pinned or "".join(locked[:1])) in _LOCK_FILES.values() and shutil.which(name):
            return name
        if name == "yarn" and pinned and shutil.which("corepack"):
            # Under Plug'n'Play, npm would find no package.
            return "corepack yarn"
        if name:
            break
    return "npm"


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _strings(inner)
