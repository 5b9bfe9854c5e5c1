"""Linux namespaces through bubblewrap: no network, no home, no writing to the user's files."""

import shutil
import subprocess
from functools import cache
from pathlib import Path

from faultlens.core.settings import Isolation
from faultlens.execution.sandboxes.job import Job, JobFiles, Launch
from faultlens.execution.sandboxes.mounts import (
    SYSTEM,
    Mount,
    in_memory,
    is_system,
    masks,
    mounts_for,
)
from faultlens.execution.sandboxes.nobody import stand_in

_ISOLATE = ("--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL")
# Not all of /etc: it holds package managers' credentials and services' configuration.
_ETC = (
    "alternatives", "fonts", "group", "hosts", "inputrc", "java*", "ld.so.*", "locale.alias",
    "localtime", "mime.types", "nsswitch.conf", "os-release", "passwd", "pki/ca-trust",
    "pki/tls/certs", "protocols", "python3*", "services", "ssl/certs", "ssl/openssl.cnf",
    "timezone", "maven/m2.conf", "maven/logging",
)  # fmt: skip
_NETWORK = ("--share-net", "--ro-bind-try", "/etc/resolv.conf", "/etc/resolv.conf")
_SYSTEM_PREFIXES = (Path("/usr"), Path("/usr/local"))


class Bubblewrap:
    name = "bubblewrap"
    isolates = True

    def obstacle(self) -> str | None:
        return _obstacle(shutil.which("bwrap"))

    def root(self, files: JobFiles) -> Path:
        # The clone takes the checkout's own path. An editable install, a script's shebang and any
        # other absolute path then lead to the version under test, and not back to the original.
        return files.checkout

    def prepare(self, job: Job, files: JobFiles, settings: Isolation) -> Launch:
        argv = [shutil.which("bwrap") or "bwrap", *_ISOLATE, *_system_mounts()]
        if job.is_setup:
            argv += _NETWORK
        if ids := stand_in(job):
            # Only what the command sees changes: our files become that user's.
            argv += ["--unshare-user", "--uid", str(ids[0]), "--gid", str(ids[1])]
        installed = {path.resolve() for path in (*_SYSTEM_PREFIXES, *job.toolchain)}
        mounts = [mask for path in filter(is_system, installed) for mask in masks(path, path)]
        mounts += mounts_for(job, files, settings)
        for mount in mounts:
            argv += _arguments(mount)
        argv += ["--chdir", str(files.checkout / job.folder), "/bin/sh", "-c", job.command]
        return Launch(argv, job.env, files.clone, in_memory=[Path("/"), *in_memory(mounts)])


def _arguments(mount: Mount) -> list[str]:
    if not mount.source:
        return ["--tmpfs", str(mount.target)]
    return ["--bind" if mount.writable else "--ro-bind", str(mount.source), str(mount.target)]


@cache
def _system_mounts() -> list[str]:
    argv = ["--proc", "/proc", "--dev", "/dev"]
    etc = [path for pattern in _ETC for path in Path("/etc").glob(pattern)]
    for path in (*SYSTEM, *etc):
        # Libraries read the zone's name from where /etc/localtime points.
        if path.is_symlink() and is_system(path.resolve()):
            argv += ["--symlink", str(path.resolve()), str(path)]
        elif path.exists():
            argv += ["--ro-bind", str(path), str(path)]
    return argv


@cache
def _obstacle(program: str | None) -> str | None:
    if not program:
        return "bubblewrap is not installed (on Debian and Ubuntu: `apt install bubblewrap`)"
    trial = [program, *_ISOLATE, *_system_mounts(), "/bin/sh", "-c", ":"]
    done = subprocess.run(trial, capture_output=True, text=True, errors="replace")
    if done.returncode:
        return f"bubblewrap cannot start ({done.stderr.strip()}); it needs user namespaces"
    return None
