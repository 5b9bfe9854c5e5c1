"""One server in place of all that a service talks to: its telemetry backends and other services."""

import gzip
import json
import threading
from collections.abc import Iterator
from functools import cached_property
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingTCPServer
from typing import Any
from urllib.parse import urlsplit

# Node heeds no proxy variable.
_FOR_NODE = """\
const proxy = new URL(process.env.HTTP_PROXY), { fetch } = globalThis;
require("node:http").Agent.prototype.createConnection = () =>
  require("node:net").connect(proxy.port, proxy.hostname);
globalThis.fetch = (...given) => {
  const request = new Request(...given), { pathname, search } = new URL(request.url);
  return fetch(new Request(proxy.origin + pathname + search, request));
};
"""


class Neighbours:
    def __init__(self) -> None:
        self.exports: list[bytes] = []
        self.called: set[str] = set()
        self._stand_ins: dict[str, dict[str, Any]] = {}

    @property
    def uncalled(self) -> list[str]:
        required = (line for line, step in self._stand_ins.items() if step["required"])
        return [line for line in required if line not in self.called]

    def add(self, step: dict[str, Any]) -> None:
        self._stand_ins[step["stand_in"]] = step

    def for_telemetry(self) -> dict[str, str]:
        return {
            "SENTRY_DSN": f"http://faultlens@{self._address}/1",
            "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://{self._address}",
            "OTEL_BSP_SCHEDULE_DELAY": "20",
            "OTEL_BLRP_SCHEDULE_DELAY": "20",
        }

    def for_calls(self, env: dict[str, str], scratch: Path) -> dict[str, str]:
        """As a proxy, so that it need not be known where the service looks for the others."""
        (preload := scratch / "stand_in.cjs").write_text(_FOR_NODE)
        return {
            **dict.fromkeys(("HTTP_PROXY", "http_proxy"), f"http://{self._address}"),
            **dict.fromkeys(("NO_PROXY", "no_proxy"), ""),
            "NODE_OPTIONS": f"{env.get('NODE_OPTIONS', '')} --require {json.dumps(str(preload))}",
        }

    def answer(self, method: str, target: str, host: str, body: bytes) -> tuple[int, object]:
        if step := self._stand_ins.get(line := f"{method} {urlsplit(target).path}"):
            self.called.add(line)
            return step["status"], step["body"]
        if method != "POST" or host != self._address:
            return 502, f"the plan has no stand-in for {line}"
        self.exports.append(body)
        return 200, None

    @cached_property
    def _address(self) -> str:
        server = ThreadingTCPServer(("127.0.0.1", 0), type("Own", (_Handler,), {"owner": self}))
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, daemon=True).start()
        return f"127.0.0.1:{server.server_address[1]}"


class _Handler(BaseHTTPRequestHandler):
    owner: Neighbours

    def do_POST(self) -> None:
        if self.headers.get("transfer-encoding") == "chunked":
            body = b"".join(self._chunks())
        else:
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
        if self.headers.get("content-encoding") == "gzip":
            body = gzip.decompress(body)
        status, value = self.owner.answer(self.command, self.path, self.headers["host"], body)
        is_text = value is None or isinstance(value, str)
        answer = (str(value or "") if is_text else json.dumps(value)).encode()
        self.send_response(status)
        self.send_header("content-type", "text/plain" if is_text else "application/json")
        self.send_header("content-length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)

    do_GET = do_PUT = do_PATCH = do_DELETE = do_POST  # noqa: N815

    def _chunks(self) -> Iterator[bytes]:
        while size := int(self.rfile.readline().split(b";")[0], 16):
            yield self.rfile.read(size + 2)[:size]
        self.rfile.readline()

    def log_message(self, *_: Any) -> None:
        pass
