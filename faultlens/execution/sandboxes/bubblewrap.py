"""Linux namespaces through bubblewrap: no network, no home, no writing to the user's files."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from faultlens.execution.sandboxes.job import Files, Job, Launch
from faultlens.execution.sensitive import is_sensitive

_ISOLATE = ("--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL")
_SYSTEM = ("usr", "bin", "sbin", "lib", "lib32", "lib64", "nix/store")
# Not all of /etc: it holds package managers' credentials and services' configuration.
_ETC = (
    "alternatives", "fonts", "group", "hosts", "java*", "ld.so.*", "locale.alias", "localtime",
    "mime.types", "nsswitch.conf", "os-release", "passwd", "pki/ca-trust", "pki/tls/certs",
    "protocols", "python3*", "services", "ssl/certs", "ssl/openssl.cnf", "timezone",
)  # fmt: skip


class Bubblewrap:
    name = "bubblewrap"
    isolates = True

    def obstacle(self) -> str | None:
        return _obstacle(shutil.which("bwrap"))

    def root(self, files: Files) -> Path:
        # The clone takes the checkout's own path. An editable install, a script's shebang and any
        # other absolute path then lead to the version under test, and not back to the original.
        return files.checkout

    def prepare(self, job: Job, files: Files) -> Launch:
        root, home = files.checkout, Path(job.env["HOME"])
        mounts: dict[Path, tuple[str, ...]] = {home: ("--tmpfs",)} if home.parents else {}
        for path in job.toolchain:
            exposes_more = any(kept.is_relative_to(path) for kept in (home, root, Path("/tmp")))
            if not exposes_more and not path.is_relative_to(root) and not _is_system(path):
                mounts.update(_read_only(path, path))
        mounts[files.exchange] = ("--bind", str(files.exchange))
        mounts[root] = ("--bind", str(files.clone))
        # Git runs on this folder outside the sandbox, and would obey a configuration left there.
        mounts[root / ".git"] = ("--ro-bind", str(files.clone / ".git"))
        for lent in files.lent:
            mounts.update(_read_only(root / lent, root / lent))

        argv = [shutil.which("bwrap") or "bwrap", *_ISOLATE, *_system_mounts()]
        for target in sorted(mounts, key=lambda target: len(target.parts)):
            argv += [*mounts[target], str(target)]
        argv += ["--chdir", str(root / job.folder), "/bin/sh", "-c", job.command]
        return Launch(argv, job.env, files.clone)


def _read_only(source: Path, target: Path) -> Iterator[tuple[Path, tuple[str, ...]]]:
    if not source.exists():
        return
    yield target, ("--ro-bind", str(source))
    # A virtual environment may keep an index's password in its own pip.conf.
    for child in source.iterdir() if source.is_dir() and source.name != "site-packages" else ():
        if is_sensitive(child.name) and not child.is_symlink():
            yield target / child.name, ("--tmpfs",) if child.is_dir() else ("--ro-bind", os.devnull)


def _is_system(path: Path) -> bool:
    return any(path.is_relative_to(f"/{folder}") for folder in _SYSTEM)


@cache
def _system_mounts() -> list[str]:
    argv = ["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--tmpfs", "/var/tmp"]
    etc = [path for pattern in _ETC for path in Path("/etc").glob(pattern)]
    for path in (*(Path("/", folder) for folder in _SYSTEM), *etc):
        # Libraries read the zone's name from where /etc/localtime points.
        if path.is_symlink() and _is_system(path.resolve()):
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
