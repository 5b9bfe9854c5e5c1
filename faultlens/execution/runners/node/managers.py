"""Lets npm, pnpm, Yarn and Corepack work offline, from what the user has downloaded."""

import dataclasses
import os
import re
import shutil
import tempfile
from pathlib import Path, PurePosixPath

from faultlens.core.hashing import digest
from faultlens.execution.clone import Version
from faultlens.execution.packages.overlay import Overlay
from faultlens.execution.runners.programs import corepack_home, toolchain_of
from faultlens.execution.workspace import Workspace

PROGRAMS = ("node", "npm", "npx", "pnpm", "yarn", "corepack")
OFFLINE = {
    "npm_config_offline": "true",
    "npm_config_update_notifier": "false",
    "npm_config_verify_deps_before_run": "false",
    "pnpm_config_verify_deps_before_run": "false",
    "COREPACK_ENABLE_NETWORK": "0",
    "COREPACK_ENABLE_AUTO_PIN": "0",
    "YARN_ENABLE_TELEMETRY": "0",
    # A task runner must neither answer from its cache nor hide the collector from a task.
    "TURBO_FORCE": "true",
    "TURBO_ENV_MODE": "loose",
    "TURBO_TELEMETRY_DISABLED": "1",
    "NX_SKIP_NX_CACHE": "true",
    "NX_DAEMON": "false",
}
NOT_DOWNLOADED = re.compile(
    r"Network access disabled by the environment|Failed to create cache directory|EROFS.*corepack"
)
# Yarn's packages under Plug'n'Play, and the other versions of itself that pnpm switches to.
_DOWNLOADED = (".yarn/berry/cache", ".local/share/pnpm/.tools")
_PINNED = re.compile(rb'"packageManager"\s*:\s*"[^"]*"')


def offline(workspace: Workspace) -> tuple[dict[str, str], list[Path]]:
    """The variables and the read-only folders for a job that may start a package manager."""
    is_users = not workspace.files.setup_home
    corepack = corepack_home() if is_users else workspace.in_home(".cache/node/corepack")
    env = OFFLINE | {"COREPACK_HOME": str(corepack)}
    if is_users and (folder := os.environ.get("YARN_GLOBAL_FOLDER")):
        env["YARN_GLOBAL_FOLDER"] = folder
    toolchain = [folder for program in PROGRAMS for folder in toolchain_of(program)]
    toolchain += [corepack, *map(workspace.in_home, _DOWNLOADED)]
    toolchain += [Path(env["YARN_GLOBAL_FOLDER"], "cache")] if "YARN_GLOBAL_FOLDER" in env else []
    return env, toolchain


def as_installed(workspace: Workspace, version: Version) -> Version:
    """The version, with the package manager's own records as the last install left them.

    It would not start a script otherwise: Corepack has only the release that is pinned now, and
    Yarn 2 and later resolves a lock file that has changed. Packages are replaced behind its back.
    """
    tree, mounts = workspace.clone.tree(version.tree), dict[Path, Path]()
    start = PurePosixPath(workspace.project.folder)
    for place in (start, *start.parents) if workspace.sandbox.isolates else ():
        for name in ("package.json", "yarn.lock"):
            users = workspace.files.mount_source / (path := str(place / name))
            if path not in tree or users.is_symlink() or not users.is_file():
                continue
            shown = own = tree.read(path) or b""
            today = users.read_bytes()
            if name == "package.json" and (pin := _PINNED.search(today)):
                shown = pin[0].join(_PINNED.split(own))
            elif b"\n__metadata:" in today and str(place / ".pnp.cjs") not in tree:
                shown = today
            if shown != own:
                (file := workspace.scratch / f"{digest(shown)}-{name}").write_bytes(shown)
                mounts[workspace.root / path] = file
    overlay = version.overlay | Overlay(frozenset(mounts.items()))
    return dataclasses.replace(version, overlay=overlay)


def links(workspace: Workspace) -> Path:
    """A folder for PATH, with the managers that the user reaches through Corepack.

    A link that is mounted alone becomes a plain file, which cannot find the rest of Corepack.
    """
    folder = Path(tempfile.mkdtemp(prefix="managers-", dir=workspace.files.exchange))
    for program in PROGRAMS:
        target = Path(shutil.which(program) or "").resolve()
        if target.is_file() and target.parent.parent.name == "corepack":
            (folder / program).symlink_to(target)
    return folder
