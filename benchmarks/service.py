"""How long is it from an upload to the first suspects, and to a verified patch, in the service?

The project is the demo's, with the default number of repeats.
"""

import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import httpx
from timing import FAULTLENS, TIMES, heading, row

from faultlens_pipelines.cli.demo import build


def free_port() -> str:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return str(probe.getsockname()[1])


def wait_for(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 300
    while time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            if condition():
                return
        time.sleep(0.25)
    raise SystemExit("the service did not get that far")


def measure(folder: Path) -> list[float]:
    variables, port = os.environ | {"FAULTLENS_HOME": str(folder / "home")}, free_port()
    build("shop", project := folder / "shop")
    pytest = [sys.executable, "-m", "pytest"]
    subprocess.run([*pytest, f"--junitxml={folder}/junit.xml"], cwd=project, capture_output=True)
    add = [FAULTLENS, "repo", "add", "shop", project, "--test-command", " ".join(pytest)]
    subprocess.run(add, env=variables, check=True, capture_output=True)
    token = subprocess.check_output([FAULTLENS, "token", "create"], env=variables, text=True)
    headers = {"Authorization": f"Bearer {token.strip()}"}
    http = httpx.Client(base_url=f"http://127.0.0.1:{port}", headers=headers, trust_env=False)

    def has(key: str) -> bool:
        return any(case[key] for case in http.get("/cases").json()["cases"])

    serve = [FAULTLENS, "serve", "--port", port, "--ui-port", free_port()]
    with subprocess.Popen(serve, env=variables, stderr=subprocess.DEVNULL) as service:
        try:
            wait_for(lambda: http.get("/healthz").is_success)
            started, files = time.monotonic(), {"files": (folder / "junit.xml").read_bytes()}
            http.post("/ingest/ci", data={"repo": "shop"}, files=files).raise_for_status()
            times = [time.monotonic() - started]
            for key in ("suspects", "patch"):
                wait_for(lambda key=key: has(key))
                times.append(time.monotonic() - started)
            return times
        finally:
            service.terminate()


if __name__ == "__main__":
    heading("Acknowledged", "First suspects", "Verified patch")
    for _ in range(TIMES):
        with tempfile.TemporaryDirectory() as scratch:
            row(*(f"{seconds:.1f} s" for seconds in measure(Path(scratch))))
