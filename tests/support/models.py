"""A local server that answers as a model's would, from a script."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Raw(NamedTuple):
    """An answer of the server's own, in place of a model's reply."""

    status: int
    body: str = ""
    headers: dict | None = None


class CutOff(str):
    pass


SILENCE = object()


class ScriptedModel(ThreadingHTTPServer):
    """Each step of the script is an action, some text, or one of the above. The last repeats."""

    def __init__(self, *script):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script, self.requests, self.done = list(script), [], threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.done.set()
        self.shutdown()
        self.server_close()

    def told(self, number):
        """The last message of a request."""
        return self.requests[number]["messages"][-1]["content"]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        server.requests.append(request | {"path": self.path, "headers": self.headers})
        step = server.script.pop(0) if server.script[1:] else server.script[0]
        if step is SILENCE:
            server.done.wait()
            return
        answer = step if isinstance(step, Raw) else Raw(200, json.dumps(self._reply(step)))
        self.send_response(answer.status)
        for name, value in {"content-type": "application/json", **(answer.headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(answer.body.encode())

    def _reply(self, step):
        text = step if isinstance(step, str) else json.dumps({"action": step})
        is_cut = isinstance(step, CutOff)
        if self.path.endswith("/messages"):
            return {
                "type": "message",
                "role": "assistant",
                "content": [{"type": "text", "text": text}],
                "stop_reason": "max_tokens" if is_cut else "end_turn",
                "usage": {"input_tokens": 1000, "output_tokens": 100},
            }
        message = {"role": "assistant", "content": text}
        return {
            "choices": [{"message": message, "finish_reason": "length" if is_cut else "stop"}],
            "usage": {"prompt_tokens": 1000, "completion_tokens": 100},
        }

    def log_message(self, *_):
        pass
