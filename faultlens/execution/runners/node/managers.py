"""Lets npm, pnpm, Yarn and Corepack work offline, from what the user has downloaded."""

import os
import re
import shutil
import tempfile
from pathlib import Path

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
