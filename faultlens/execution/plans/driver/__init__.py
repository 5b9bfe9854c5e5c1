"""Carries out a plan's steps inside the sandbox, and writes down what happened. It judges nothing.

A copy is run by a bare interpreter, so it imports only the standard library and its own parts.
"""

import base64
import contextlib
import errno
import http.client
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

from .neighbours import Neighbours
from .processes import KEPT, POLL_S, Process, StepError, finish, wait_until
from .seeding import seed

_LOOPBACK = "127.0.0.1"
_GRACE_S, _TRACED_S, _LOGS_WITHIN_S = 1, 10, 0.25
_RAISED = re.compile(rb"(?:Error|Exception):|panic")
_NODE_INSTRUMENTATION = "@opentelemetry/auto-instrumentations-node"

Step = dict[str, Any]


class Driver:
    def __init__(self, orders: dict[str, Any], scratch: Path) -> None:
        self._steps, self._watch, self._scratch = orders["steps"], orders["watch"], scratch
        self._tracing = self._watch and self._watch.get("tracing")
        self._env = dict(os.environ)
        # Python swaps an ASCII locale for UTF-8 as it starts. The project must not inherit that.
        self._env.pop("LC_CTYPE", None)
        if stated := self._env.pop("FAULTLENS_LC_CTYPE"):
            self._env["LC_CTYPE"] = stated
        self._services: list[Process] = []
        self._database: Process | None = None
        self._port = 0
        self._has_unused_instrumentation = False
        self._neighbours = Neighbours()
        self._exports = self._neighbours.exports
        self._seen: dict[str, Any] = {}

    def carry_out(self) -> dict[str, Any]:
        steps = self._steps
        if self._watch:
            self._env |= self._neighbours.for_telemetry()
            self._env.setdefault("OTEL_EXPORTER_OTLP_PROTOCOL", "http/protobuf")
        if any(step["kind"] == "stand_in" for step in steps):
            self._env |= self._neighbours.for_calls(self._env, self._scratch)
        try:
            for number, step in enumerate(steps, 1):
                if number == len(steps):
                    self._forget()
                    self._tell_collectors("begin")
                self._seen = getattr(self, step["kind"])(step) or {}
            if self._watch:
                self._settle()
                self._tell_collectors("end")
        except (StepError, OSError) as error:
            self._seen = {"error": f"step {number} ({step['kind']}): {error}"}
        finally:
            self._stop()
        said = b"".join([self._output(), self._seen.get("answer", "").encode()])
        is_untold = self._seen.get("status", 0) >= 500 and not _RAISED.search(said)
        return self._seen | {
            "needs_spans": is_untold and self._has_unused_instrumentation and not self._exports,
            "output": self._output().decode(errors="replace"),
            "database": self._database.output().decode(errors="replace") if self._database else "",
            "uncalled": self._neighbours.uncalled,
            "exports": [base64.b64encode(export).decode() for export in self._exports],
        }

    def run(self, step: Step) -> None:
        self._must(["/bin/sh", "-c", step["run"]], f"`{step['run']}`", step["timeout_s"])

    def postgres(self, step: Step) -> None:
        template, data = Path(step["template"]), self._scratch / "postgres"
        if template.exists():
            shutil.copytree(template, data)
        else:
            # A second for `initdb` is most of a run, and its result is always the same.
            options = ["-Atrust", "-Upostgres", "-EUTF8", "--no-locale", "-N", "--wal-segsize=1"]
            self._must(["initdb", *options, str(data)], "initdb", 120)
            shutil.copytree(data, f"{template}.new", dirs_exist_ok=True)
            Path(f"{template}.new").rename(template)
        port, name = str(_free_port(0)), step["postgres"]
        self._env |= {"PGHOST": _LOOPBACK, "PGPORT": port, "PGUSER": "postgres", "PGDATABASE": name}
        self._env["DATABASE_URL"] = f"postgresql://postgres@{_LOOPBACK}:{port}/{name}"
        argv = ["postgres", "-D", str(data), "-h", _LOOPBACK, "-k", "", "-F", "--lc-messages=C"]
        argv += ["--shared-buffers=16MB", "--log-line-prefix="]
        server = self._database = Process(argv, self._env, self._scratch)
        wait_until(server, lambda: b"ready to accept" in server.output(), "accept connections", 60)
        if name != "postgres":
            self._must(["createdb", name], "createdb", 60)

    def start(self, step: Step) -> None:
        self._port = _free_port(step["port"] or 0)
        self._env["PORT"] = str(self._port)
        env = self._with_collectors(self._env | step["variables"])
        # The shell passes no signal on, so it must give way to a plain command.
        is_plain = not re.search(r"[;&|\n(]|^exec ", step["start"])
        command = f"exec env {step['start']}" if is_plain else step["start"]
        argv = ["/bin/sh", "-c", command]
        if self._watch and "opentelemetry" not in command:
            # A deployment often adds these from outside the repository.
            launcher = shutil.which("opentelemetry-instrument", path=env["PATH"])
            modules = _modules_with_instrumentation(command)
            if self._watch["spans"]:
                env = step["for_spans"] | env
                argv[:0] = filter(None, [launcher])
                if modules:
                    paths = filter(None, [env.get("NODE_PATH"), modules])
                    env["NODE_PATH"] = os.pathsep.join(paths)
                    more = f" --require {_NODE_INSTRUMENTATION}/register"
                    env["NODE_OPTIONS"] = env.get("NODE_OPTIONS", "") + more
            else:
                self._has_unused_instrumentation |= bool(launcher or modules)
        self._services.append(Process(argv, env, self._scratch))

    def stand_in(self, step: Step) -> None:
        self._neighbours.add(step)

    def seed(self, step: Step) -> dict[str, Any]:
        return {"columns": {step["seed"]: seed(step, self._env, has_postgres=bool(self._database))}}

    def trials(self, step: Step) -> dict[str, Any]:
        """Many short lists of steps on one start of the service, for as long as that lives."""
        found: list[dict[str, Any]] = []
        deadline = time.monotonic() + step["seconds"]
        for steps in step["each"]:
            self._forget()
            seen: dict[str, Any] = {"columns": {}}
            try:
                for each in steps:
                    more = getattr(self, each["kind"])(each) or {}
                    seen["columns"] |= more.pop("columns", {})
                    seen |= more
            except StepError as error:
                seen["error"] = str(error)
            if seen.get("status", 0) >= 500:
                self._let_it_log()
            found.append(seen | {"output": self._output()[-4000:].decode(errors="replace")})
            has_ended = "silence" in seen or self._services[-1].popen.poll() is not None
            if has_ended or time.monotonic() > deadline:
                break
        return {"trials": found}

    def wait(self, step: Step) -> None:
        service, wanted, limit = self._services[-1], step["wait"], step["timeout_s"]
        if isinstance(wanted, dict):
            text = wanted["output"]
            wait_until(service, lambda: text.encode() in service.output(), f"print {text!r}", limit)
        elif wanted == "port":
            wait_until(service, self._listens, "listen on its port (`PORT`)", limit)
        else:
            probe = {"method": "GET", "target": wanted, "headers": {}, "body": None, "timeout_s": 5}
            wait_until(
                service,
                lambda: self._send(probe).get("status", 500) < 400,
                f"serve {wanted}",
                limit,
            )

    def request(self, step: Step) -> dict[str, Any]:
        wait_until(self._services[-1], self._listens, "listen on its port (`PORT`)", 60)
        return self._send(step)

    def check(self, step: Step) -> dict[str, Any]:
        env = self._with_collectors(self._env)
        process = Process(["/bin/sh", "-c", step["check"]], env, self._scratch)
        status = finish(process, step["timeout_s"])
        if status in (126, 127):
            raise process.failure("its command could not be started")
        ending = {"exit": status} if status is not None else {"silence": "it did not finish"}
        return ending | {"answer": process.output().decode(errors="replace")}

    def tests(self, step: Step) -> dict[str, Any]:
        """The runner reads the output and keeps the time, as it would without a plan."""
        return {"exit": subprocess.call(["/bin/sh", "-c", step["command"]], env=self._env)}

    def _with_collectors(self, env: dict[str, str]) -> dict[str, str]:
        if not self._tracing:
            return env
        added = {
            name: separator.join(filter(None, [env.get(name), value]))
            for name, (separator, value) in self._tracing["add"].items()
        }
        return env | added | {"FAULTLENS_SERVING": self._tracing["folder"]}

    def _tell_collectors(self, word: str) -> None:
        if self._tracing:
            folder, deadline = Path(self._tracing["folder"]), time.monotonic() + _TRACED_S
            (folder / word).touch()
            while word == "end" and any(folder.glob("*.running")) and time.monotonic() < deadline:
                time.sleep(POLL_S)

    def _must(self, argv: list[str], name: str, limit: float) -> None:
        process = Process(argv, self._env, self._scratch)
        if (status := finish(process, limit)) != 0:
            ending = f"ended with status {status}" if status else f"ran past {limit:g} s"
            raise process.failure(f"{name} {ending}")

    def _listens(self) -> bool:
        with contextlib.suppress(OSError), socket.create_connection(("localhost", self._port), 1):
            return True
        return False

    def _send(self, step: Step) -> dict[str, Any]:
        connection = http.client.HTTPConnection("localhost", self._port, timeout=step["timeout_s"])
        headers = {name: value.encode() for name, value in step["headers"].items()}
        try:
            body = None if step["body"] is None else step["body"].encode()
            began = time.perf_counter()
            connection.request(step["method"], step["target"], body, headers)
            response = connection.getresponse()
            answer = response.read(KEPT).decode(errors="replace")
            took_ms = 1000 * (time.perf_counter() - began)
            return {"status": response.status, "answer": answer, "took_ms": took_ms}
        except TimeoutError:
            return {"silence": f"no answer came within {step['timeout_s']:g} s"}
        except (OSError, http.client.HTTPException):
            return {"silence": "the connection was closed without an answer"}
        finally:
            connection.close()

    def _forget(self) -> None:
        """What the set-up logged must not be taken for the failure."""
        self._exports.clear()
        self._neighbours.called.clear()
        for process in filter(None, [*self._services, self._database]):
            process.forget_output()

    def _output(self) -> bytes:
        return b"\n".join(service.output() for service in self._services)

    def _settle(self) -> None:
        """A service often answers first, and logs or exports the error a moment later."""
        seen = self._seen
        failed = "silence" in seen or seen.get("status", 0) >= 500
        deadline = time.monotonic() + self._watch["linger_s"]["failed" if failed else "served"]
        while time.monotonic() < deadline:
            said = b"".join([self._output(), *self._exports, seen.get("answer", "").encode()])
            if all(word.encode() in said for word in self._watch["awaited"]):
                break
            time.sleep(POLL_S)
        if failed:
            self._let_it_log()

    def _let_it_log(self) -> None:
        """Until it has printed an error and fallen quiet, or plainly prints none."""
        last, deadline = b"", time.monotonic() + _LOGS_WITHIN_S
        while time.monotonic() < deadline:
            time.sleep(POLL_S)
            if (output := self._output()) == last and _RAISED.search(output):
                return
            last = output

    def _stop(self) -> None:
        """Gently, so that buffers are flushed. The sandbox ends whatever is left."""
        for service in reversed(self._services):
            service.popen.terminate()
            finish(service, _GRACE_S)
        if self._database:
            self._database.popen.send_signal(signal.SIGQUIT)
            finish(self._database, _GRACE_S)
        for word in ("begin", "end") if self._tracing else ():
            # The plan may be carried out again with this folder.
            Path(self._tracing["folder"], word).unlink(missing_ok=True)


def _modules_with_instrumentation(command: str) -> str | None:
    """A `node_modules` here, or in a folder that the command names."""
    named = map(Path, [".", *re.findall(r"(?<![\w./@-])[\w.][\w./@-]{0,200}", command)])
    folders = (folder / "node_modules" for path in named for folder in (path, *path.parents))
    found = (it for it in folders if (it / _NODE_INSTRUMENTATION).exists())
    return next((str(it.resolve()) for it in found), None)


def _free_port(wanted: int) -> int:
    """Without a sandbox a port may be another program's, which must never get the request."""
    for family, address in ((socket.AF_INET, _LOOPBACK), (socket.AF_INET6, "::1")):
        try:
            with socket.create_server((address, wanted), family=family) as probe:
                wanted = probe.getsockname()[1]
        except OSError as error:
            if error.errno in (errno.EADDRINUSE, errno.EACCES):
                cause = os.strerror(error.errno)
                raise StepError(f"port {wanted} cannot be used: {cause}") from None
    return wanted


def main(folder: Path) -> int:
    orders = json.loads((folder / "orders.json").read_bytes())
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        seen = Driver(orders, Path(scratch)).carry_out()
    (folder / "seen.json").write_text(json.dumps(seen))
    status: int = seen.get("exit", 0)
    return status if status >= 0 else 128 - status
