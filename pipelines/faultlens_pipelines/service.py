"""`faultlens serve`: the HTTP routes, with Dagster's UI and daemon as child processes."""

import contextlib
import json
import secrets
import signal
import socket
import subprocess
import threading
from collections.abc import Callable, Iterator
from pathlib import Path

import uvicorn

from faultlens.cases.context import Context
from faultlens.core.atomic_write import write_file
from faultlens.core.errors import FaultlensError
from faultlens.core.home import Home
from faultlens.core.scratch import Scratch
from faultlens.core.settings.service import Service
from faultlens.ingest.traces.services import record_services
from faultlens_pipelines.bind import LOOPBACK, Listener, listen
from faultlens_pipelines.http import PROTOCOLS, make_app
from faultlens_pipelines.http.ui_access import SECRET_VARIABLE, sign_in_link
from faultlens_pipelines.instance import open_instance
from faultlens_pipelines.retries import interrupt_runs
from faultlens_pipelines.subprocesses import child, script
from faultlens_pipelines.upkeep import compacting, sole_service

_CODE = "faultlens_pipelines.definitions"
_UI = "faultlens_pipelines.dagster_ui:main"
_DAEMON = "faultlens_pipelines.daemon:main"
_RECORDER = "faultlens_pipelines.recording:main"
_QUIET = ("--log-level", "warning")
# For the deliveries that are being read.
_FINISH_WITHIN_S = 20


def serve(
    home: Home,
    port: int,
    ui_port: int,
    on_ready: Callable[[str, str], None],
    settings: Service | None = None,
) -> None:
    """Returns when told to stop, and raises if a part of the service dies.

    `on_ready` is given the service's address, and a link that signs a browser in to the UI.
    """
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: stop.set())
    with contextlib.ExitStack() as stack:
        ctx = stack.enter_context(Context(home))
        settings = settings or ctx.settings.service
        listener = Listener.of(settings, port)
        stack.enter_context(sole_service(home))
        bound = stack.enter_context(listen(listener.host, port, "--port"))
        # The Dagster UI has no TLS, so no option moves it off loopback.
        listen(LOOPBACK, ui_port, "--ui-port").close()
        write_file(home.address, listener.address.encode())
        record_services(ctx.store, ctx.settings.services)
        instance = stack.enter_context(open_instance(home))
        for run in interrupt_runs(instance):
            instance.report_run_failed(run, "The service stopped before this run finished.")

        dagster = _Dagster(home, stack, stop)
        ui, secret = settings.ui_url or f"http://{LOOPBACK}:{ui_port}", secrets.token_hex(24)
        if not dagster.start(ui_port, ui, secret):
            return
        stack.callback(interrupt_runs, instance)
        # Only now, so that a passing health check means that all of it is up.
        thread = stack.enter_context(_http(home, listener, bound, ui))
        stack.enter_context(compacting(ctx.store))
        on_ready(listener.address, sign_in_link(ui, secret))
        if dagster.wait_until(lambda: not thread.is_alive()):
            raise FaultlensError("the HTTP server stopped")


class _Dagster:
    def __init__(self, home: Home, stack: contextlib.ExitStack, stop: threading.Event) -> None:
        self._home = home
        self._stack = stack
        self._stop = stop
        self._children: dict[str, subprocess.Popen[bytes]] = {}

    def start(self, ui_port: int, ui: str, secret: str) -> bool:
        """False if told to stop meanwhile."""
        # One code server for both. Each would start its own, and the daemon a new one every minute.
        folder = self._stack.enter_context(Scratch())
        path, workspace = folder / "code", folder / "workspace.yaml"
        location = {"grpc_server": {"socket": str(path), "location_name": _CODE}}
        workspace.write_text(json.dumps({"load_from": [location]}))
        code = ("--module-name", _CODE, "--socket", str(path), "--max-workers", "8")
        self._add("code server", script("dagster"), "api", "grpc", *code, *_QUIET)
        if not self.wait_until(lambda: _answers(socket.AF_UNIX, path)):
            return False
        self._add("UI", _UI, str(ui_port), ui, str(workspace), **{SECRET_VARIABLE: secret})
        self._add("daemon", _DAEMON, str(workspace))
        self._add("recorder", _RECORDER)
        return self.wait_until(lambda: _answers(socket.AF_INET, (LOOPBACK, ui_port)))

    def wait_until(self, condition: Callable[[], bool]) -> bool:
        """False if told to stop first."""
        while not self._stop.wait(0.2):
            for name, process in self._children.items():
                if process.poll() is not None:
                    raise FaultlensError(
                        f"Dagster's {name} stopped with status {process.returncode}"
                    )
            if condition():
                return True
        return False

    def _add(self, name: str, entry: str, *arguments: str, **variables: str) -> None:
        process = child(self._home, entry, *arguments, **variables)
        self._children[name] = self._stack.enter_context(process)


def _answers(family: socket.AddressFamily, address: Path | tuple[str, int]) -> bool:
    with socket.socket(family) as probe:
        return probe.connect_ex(str(address) if isinstance(address, Path) else address) == 0


@contextlib.contextmanager
def _http(
    home: Home, listener: Listener, bound: socket.socket, ui: str
) -> Iterator[threading.Thread]:
    cert, key = listener.tls or (None, None)
    config = uvicorn.Config(
        make_app(home, ui, is_https=listener.address.startswith("https:")),
        **PROTOCOLS,
        log_level="warning",
        ssl_certfile=cert,
        ssl_keyfile=key,
        # Nothing depends on who the client is, so nothing that a proxy says of it is believed.
        proxy_headers=False,
        server_header=False,
        # Longer than the 5 s between exports, or a connection would close just as it is reused.
        timeout_keep_alive=75,
        timeout_graceful_shutdown=_FINISH_WITHIN_S,
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([bound],), daemon=True)
    thread.start()
    try:
        yield thread
    finally:
        server.should_exit = True
        thread.join(_FINISH_WITHIN_S + 1)
