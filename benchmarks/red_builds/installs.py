"""Virtual environments and `node_modules`, one for each set of packages, shared by the builds."""

import fcntl
import hashlib
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from .definitions import BuildError


def virtual_environment(cache: Path, packages: list[str]) -> Path:
    python = shlex.quote(sys.executable)
    return _install(cache, f"{python} -m venv . && bin/python -m pip install --quiet", packages)


def node_modules(cache: Path, packages: list[str]) -> Path:
    command = "echo {} > package.json && npm install --silent --no-audit --no-fund"
    return _install(cache, command, packages) / "node_modules"


def _install(cache: Path, installer: str, packages: list[str]) -> Path:
    arguments = shlex.join(sorted(packages))
    folder = cache / hashlib.sha256(f"{installer} {arguments}".encode()).hexdigest()[:12]
    cache.mkdir(parents=True, exist_ok=True)
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "installed").exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            done = subprocess.run(
                f"{installer} {arguments}", shell=True, cwd=folder, capture_output=True, text=True
            )
            if done.returncode:
                raise BuildError(f"could not install {arguments}: {done.stderr[-500:]}")
            (folder / "installed").touch()
    return folder
