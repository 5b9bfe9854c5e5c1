"""How long is it from an upload to the first suspects, and to a verified patch, in the service?

And what does the service cost while nothing comes? Name `one_upload`, `burst` or `idle` to measure
that alone. The project is the demo's, with the default number of repeats.
"""

import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from subprocess import DEVNULL

import httpx
import psutil
from timing import FAULTLENS, TIMES, heading, row

from faultlens_pipelines.cli.demo import build

_BURST, _IDLE_S = 30, 120


def free_port() -> str:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return str(probe.getsockname()[1])


def wait_for(condition: Callable[[], object], every_s: float = 0.25) -> None:
    deadline = time.monotonic() + 120
    while time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            if condition():
                return
        time.sleep(every_s)
    raise SystemExit("the service did not get that far")


class Service(ExitStack):
    """`faultlens serve` with the demo's project registered."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        variables, port = os.environ | {"FAULTLENS_HOME": str(folder / "home")}, free_port()
        build("shop", project := folder / "shop")
        pytest, self.project = [sys.executable, "-m", "pytest"], project
        subprocess.run([*pytest, f"--junitxml={folder}/j.xml"], cwd=project, capture_output=True)
        self._report = (folder / "j.xml").read_bytes()
        add = [FAULTLENS, "repo", "add", "shop", project, "--test-command", " ".join(pytest)]
        subprocess.run(add, env=variables, check=True, capture_output=True)
        token = subprocess.check_output([FAULTLENS, "token", "create"], env=variables, text=True)
        headers = {"Authorization": f"Bearer {token.strip()}"}
        address = f"http://127.0.0.1:{port}"
        self._http = httpx.Client(base_url=address, headers=headers, trust_env=False, timeout=60)
        serve = [FAULTLENS, "serve", "--port", port, "--ui-port", free_port()]
        process = self.enter_context(subprocess.Popen(serve, env=variables, stderr=DEVNULL))
        self.callback(process.terminate)
        self._process = psutil.Process(process.pid)
        wait_for(lambda: self._http.get("/healthz").is_success)
        # Until every process has loaded its code.
        time.sleep(10)

    def upload(self, commit: str = "HEAD") -> None:
        fields, files = {"repo": "shop", "commit": commit}, {"files": self._report}
        self._http.post("/ingest/ci", data=fields, files=files).raise_for_status()

    def commits_with(self, key: str, **only: str) -> int:
        cases = self._http.get("/cases", params=only).json()["cases"]
        return len({case["commit"] for case in cases if case[key]})

    def processor_s(self) -> float:
        return sum(sum(it.cpu_times()[:4]) for it in [self._process, *self._process.children(True)])


def one_upload(service: Service) -> list[str]:
    started = time.monotonic()
    service.upload(git(service.project, "rev-parse", "HEAD"))
    times = [time.monotonic() - started]
    for key in ("suspects", "patch"):
        wait_for(lambda key=key: service.commits_with(key))
        times.append(time.monotonic() - started)
    return [f"{seconds:.1f} s" for seconds in times]


def burst(service: Service) -> list[str]:
    """Each run is of a commit of its own, so each has a case."""
    commits = []
    for number in range(_BURST):
        git(service.project, "commit", "--allow-empty", f"--message=Build {number}")
        commits.append(git(service.project, "rev-parse", "HEAD"))
    started = time.monotonic()
    for commit in commits:
        service.upload(commit)
    sent = time.monotonic() - started
    # Asking for all cases again and again would be a load of its own.
    wait_for(lambda: service.commits_with("suspects", commit=commits[-1]), every_s=0.5)
    wait_for(lambda: service.commits_with("suspects") == _BURST)
    return [f"{sent:.1f} s", f"{time.monotonic() - started:.1f} s"]


def idle(service: Service) -> list[str]:
    time.sleep(35)
    before = service.processor_s()
    time.sleep(_IDLE_S)
    return [f"{(service.processor_s() - before) / _IDLE_S:.1%}"]


def git(project: Path, *arguments: str) -> str:
    identity = ["-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com"]
    return subprocess.check_output(["git", *identity, *arguments], cwd=project, text=True).strip()


if __name__ == "__main__":
    for measure, times, columns in (
        (one_upload, TIMES, ["Acknowledged", "First suspects", "Verified patch"]),
        (burst, TIMES, [f"{_BURST} runs acknowledged", "First suspects of all"]),
        (idle, 1, ["Idle, of one core"]),
    ):
        if measure.__name__ in (sys.argv[1:] or [measure.__name__]):
            heading(*columns)
            for _ in range(times):
                with tempfile.TemporaryDirectory() as scratch, Service(Path(scratch)) as running:
                    row(*measure(running))
