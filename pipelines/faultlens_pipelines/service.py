"""`faultlens serve`: the HTTP routes, with Dagster's UI and daemon as child processes."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from importlib.metadata import entry_points

import dagster as dg
import uvicorn

from faultlens.durable import write_file
from faultlens.errors import FaultlensError
from faultlens.home import Home
from faultlens_pipelines.http import make_app
from faultlens_pipelines.instance import open_instance
from faultlens_pipelines.sensors import UNFINISHED, WORK_TAG
from faultlens_pipelines.upkeep import sole_service

# The Dagster UI has no login.
_HOST = "127.0.0.1"
_CODE = ("--module-name", "faultlens_pipelines.definitions", "--log-level", "warning")
_STOP_WITHIN_S = 15


def serve(home: Home, port: int, ui_port: int, on_ready: Callable[[str, str], None]) -> None:
    """Returns when told to stop, and raises if a part of the service dies."""
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: stop.set())
    with contextlib.ExitStack() as stack:
        stack.enter_context(sole_service(home))
        listener = stack.enter_context(_listen(port, "--port"))
        _listen(ui_port, "--ui-port").close()
        _fail_abandoned_runs(home)
        address = f"http://{_HOST}:{listener.getsockname()[1]}"
        write_file(home.address, address.encode())
        ui = (
            "dagster-webserver",
            "--host",
            _HOST,
            "--port",
            str(ui_port),
            "--dagster-log-level",
            "warning",
        )
        children = {
            "UI": stack.enter_context(_child(home, *ui)),
            "daemon": stack.enter_context(_child(home, "dagster-daemon", "run")),
        }
        server = uvicorn.Server(uvicorn.Config(make_app(home), log_level="warning"))
        started = False
        while not stop.wait(0.2):
            for name, child in children.items():
                if child.poll() is not None:
                    raise FaultlensError(f"Dagster's {name} stopped with status {child.returncode}")
            # Only now, so that a passing health check means that all of it is up.
            if not started and (started := _answers(ui_port)):
                threading.Thread(target=server.run, args=([listener],), daemon=True).start()
                on_ready(address, f"http://{_HOST}:{ui_port}")
        server.should_exit = True


def _listen(port: int, option: str) -> socket.socket:
    try:
        return socket.create_server((_HOST, port))
    except OSError as error:
        raise FaultlensError(
            f"cannot listen on port {port}: {error.strerror}; choose another with {option}"
        ) from None


def _answers(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((_HOST, port)) == 0


def _fail_abandoned_runs(home: Home) -> None:
    """Runs that the last service left unfinished. Once failed, the sensors try them again."""
    with open_instance(home) as instance:
        for run in instance.get_runs(dg.RunsFilter(statuses=UNFINISHED)):
            if WORK_TAG in run.tags:
                instance.report_run_failed(run, "The service stopped before this run finished.")


@contextlib.contextmanager
def _child(home: Home, program: str, *arguments: str) -> Iterator[subprocess.Popen[bytes]]:
    env = {**os.environ, "FAULTLENS_HOME": str(home.root), "DAGSTER_HOME": str(home.dagster)}
    # Through its entry point, since the script itself need not be on PATH.
    [entry] = entry_points(group="console_scripts", name=program)
    start = f"from {entry.module} import {entry.attr} as main; main()"
    command = [sys.executable, "-c", start, *arguments, *_CODE]
    # In the store's folder, so that no module of the user's current one is imported by mistake.
    child = subprocess.Popen(
        command, env=env, cwd=home.dagster, stdout=sys.stderr, start_new_session=True
    )
    try:
        yield child
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGINT)
            deadline = time.monotonic() + _STOP_WITHIN_S
            while child.poll() is None and time.monotonic() < deadline:
                time.sleep(0.1)
            os.killpg(child.pid, signal.SIGKILL)
        child.wait()
