"""The service for tests: whole, as a process, or only its routes, in a thread."""

import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path
from xml.sax.saxutils import quoteattr

import httpx
import uvicorn

from faultlens_pipelines.bind import listen
from faultlens_pipelines.http import PROTOCOLS, make_app
from support.ports import free_port

UI = "http://127.0.0.1:9"


def client(address, token=None, **options):
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    return httpx.Client(base_url=address, headers=headers, timeout=120, trust_env=False, **options)


def junit(failing=(), passing=(), message="AssertionError: assert 275 == 225"):
    failure = f"<failure message={quoteattr(message)}/>"
    cases = [
        f'<testcase classname="test_prices" name={quoteattr(name)}>{inside}</testcase>'
        for names, inside in ((failing, failure), (passing, ""))
        for name in names
    ]
    return f"<testsuite>{''.join(cases)}</testsuite>"


def upload(http, text, **fields):
    return http.post("/ingest/ci", data=fields, files={"files": ("junit.xml", text)})


@contextmanager
def routes(home):
    """Gives the address."""
    server = uvicorn.Server(uvicorn.Config(make_app(home, UI), **PROTOCOLS, log_level="warning"))
    with listen("127.0.0.1", 0, "") as bound:
        thread = threading.Thread(target=server.run, args=([bound],), daemon=True)
        thread.start()
        try:
            yield f"http://127.0.0.1:{bound.getsockname()[1]}"
        finally:
            server.should_exit = server.force_exit = True
            thread.join()


class Service(subprocess.Popen):
    """`faultlens serve`, once it is healthy."""

    def __init__(self, *options, env=None, scheme="http", **client_options):
        port, ui_port = free_port(), free_port()
        self.http, self.ui = f"{scheme}://127.0.0.1:{port}", f"http://127.0.0.1:{ui_port}"
        self._client_options = client_options
        command = [Path(sys.executable).with_name("faultlens"), "serve", *options]
        super().__init__([*command, "--port", str(port), "--ui-port", str(ui_port)], env=env)

    def __enter__(self):
        try:
            self.wait_for(lambda: answers(f"{self.http}/healthz", **self._client_options))
        except BaseException:
            self.terminate()
            raise
        return self

    def __exit__(self, *_):
        self.terminate()
        self.wait()

    def wait_for(self, condition):
        deadline = time.monotonic() + 400
        while not (result := condition()):
            assert self.poll() is None, "the service stopped"
            assert time.monotonic() < deadline
            time.sleep(1)
        return result


def answers(url, **options):
    try:
        return httpx.get(url, trust_env=False, **options).is_success
    except httpx.TransportError:
        return False
