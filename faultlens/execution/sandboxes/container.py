"""A Podman or Docker container. The system is the image's; all else is as in any sandbox."""

import csv
import dataclasses
import io
import os
import shlex
import shutil
import subprocess
import sys
import uuid
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from faultlens.core.errors import CannotRunError
from faultlens.core.settings import Isolation
from faultlens.execution.sandboxes.job import Detached, Job, JobFiles, Launch
from faultlens.execution.sandboxes.mounts import Mount, in_memory, mounts_for
from faultlens.execution.sandboxes.nobody import hand_over, stand_in

_ISOLATE = (
    "--rm", "--init", "--read-only", "--pull=never", "--log-driver=none", "--stop-timeout=0",
    "--cap-drop=ALL", "--security-opt=no-new-privileges", "--security-opt=label=disable",
    "--entrypoint=/bin/sh",
)  # fmt: skip
# Both engines would copy these in from the user's own settings, passwords and all.
_PROXIES = [
    spell(f"{kind}_proxy")
    for kind in ("http", "https", "ftp", "all", "no")
    for spell in (str.lower, str.upper)
]
# The kernel's limits lie this far beyond ours, in megabytes and in processes. So a command is
# ended with a clear message well before it meets them, and they only guard the machine.
_HEADROOM = 2048
_SCRIPT = Path("/.faultlens-job")
# The engine keeps a container running when its client dies, but does close its standard input.
_TETHER = "exec 3<&0 </dev/null; ( (read -r _ <&3; kill -9 $$) & ) >/dev/null 2>&1; exec 3<&-"
_ENGINE_TIMEOUT_S = 120


class Container:
    isolates = True

    def __init__(self, engine: str) -> None:
        self.name = engine

    def obstacle(self) -> str | None:
        if sys.platform != "linux":
            return "the container sandbox needs Linux, since it runs programs from this machine"
        return None if shutil.which(self.name) else f"{self.name} is not installed"

    def root(self, files: JobFiles) -> Path:
        return files.checkout

    def prepare(self, job: Job, files: JobFiles, settings: Isolation) -> Launch:
        has_cgroups = check_engine(self.name, settings.image, settings.runtime)
        uid, gid = stand_in(job) or (os.geteuid(), os.getegid())
        # Without its capabilities even root cannot write to what an earlier job was handed.
        if files.exchange.stat().st_uid != uid:
            hand_over(files, uid, gid)
        # In a file, since anyone on this machine can read a command line.
        script = files.exchange.with_name("job.sh")
        script.write_bytes(os.fsencode(_script(job.command, job.env, files.checkout / job.folder)))
        script.chmod(0o644)
        # The image does not know our user.
        accounts = [Mount(path, path) for path in (Path("/etc/passwd"), Path("/etc/group"))]
        # The rest of this machine's /etc belongs to its own system, not to the image's.
        job = dataclasses.replace(
            job, toolchain=[path for path in job.toolchain if not path.is_relative_to("/etc")]
        )
        mounts = [Mount(_SCRIPT, script), *accounts, *mounts_for(job, files, settings)]
        name = f"faultlens-{uuid.uuid4().hex}"
        argv = [
            *_run(self.name, settings.runtime, network=job.is_setup),
            *("--interactive", f"--name={name}", f"--user={uid}:{gid}"),
            *(_kernel_limits(settings) if has_cgroups else ()),
            *(_argument(self.name, mount, settings.disk_mb + _HEADROOM) for mount in mounts),
            *(str(settings.image), str(_SCRIPT)),
        ]
        detached = Detached(
            find_pid=lambda: _pid(self.name, name),
            remove=lambda: _ask(self.name, "rm", "--force", "--volumes", name),
        )
        return Launch(argv, os.environ, files.clone.parent, None, in_memory(mounts), detached)


@cache
def check_engine(engine: str, image: str | None, runtime: str | None) -> bool:
    """Starts a container, or says why not. Returns whether the kernel can set limits on one."""
    if not image:
        raise CannotRunError(f"{engine} needs `image` under [sandbox] in faultlens.toml")
    run = _run(engine, runtime, network=False)
    trial = _ask(*run, *_kernel_limits(Isolation()), image, "-c", ":")
    if not trial.returncode and not trial.stderr:
        return True
    trial = _ask(*run, image, "-c", ":")
    if trial.returncode:
        said = "; ".join(trial.stderr.strip().splitlines()[-3:])
        raise CannotRunError(
            f"{engine} cannot start a shell in the image {image} ({said}). "
            "Faultlens pulls no image itself"
        )
    return False


def _kernel_limits(settings: Isolation) -> list[str]:
    # Files in /tmp count as memory there.
    memory = settings.memory_mb + settings.disk_mb + _HEADROOM
    return [f"--memory={memory}m", f"--pids-limit={settings.processes + _HEADROOM}"]


def _run(engine: str, runtime: str | None, *, network: bool) -> list[str]:
    argv = [engine, "run", *_ISOLATE, f"--network={'host' if network else 'none'}"]
    argv += (f"--env={name}=" for name in _PROXIES)
    if runtime:
        argv.append(f"--runtime={runtime}")
    if engine == "podman" and os.geteuid() != 0:
        argv.append("--userns=keep-id")
    return argv


def _script(command: str, env: Mapping[str, str], folder: Path) -> str:
    exports = (
        f"export {shlex.quote(f'{name}={value}')}" + (':"$PATH"' if name == "PATH" else "")
        for name, value in env.items()
    )
    start = f"cd {shlex.quote(str(folder))} && exec /bin/sh -c {shlex.quote(command)}"
    # The engine carries the two streams apart, and would splice their lines.
    return "\n".join([_TETHER, "exec 2>&1", f"unset {' '.join(_PROXIES)}", *exports, start, ""])


def _argument(engine: str, mount: Mount, size_mb: int) -> str:
    if not mount.source:
        # Podman would fill the folder with the very files that it is there to hide.
        empty = ",notmpcopyup" if engine == "podman" else ""
        return f"--tmpfs={mount.target}:rw,exec,mode=1777,size={size_mb}m{empty}"
    fields = ["type=bind", f"source={mount.source}", f"target={mount.target}"]
    row = io.StringIO()
    csv.writer(row, lineterminator="").writerow(fields if mount.writable else [*fields, "readonly"])
    return f"--mount={row.getvalue()}"


def _pid(engine: str, name: str) -> int | None:
    answer = _ask(engine, "container", "inspect", "--format={{.State.Pid}}", name).stdout.strip()
    return int(answer or 0) or None


def _ask(*argv: str) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            argv,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_ENGINE_TIMEOUT_S,
        )
    except subprocess.TimeoutExpired:
        raise CannotRunError(f"{argv[0]} did not answer in {_ENGINE_TIMEOUT_S} s") from None
