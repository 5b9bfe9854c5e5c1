"""What the pytest and unittest hooks share: the plan, journal, tracer and time limit."""

from __future__ import annotations

import json
import os
import pprint
import signal
import sys
import threading
import time
import types
import unittest.case
from pathlib import Path
from typing import TYPE_CHECKING, Any

from faultlens_collector import provoking, startup
from faultlens_collector.children import Children
from faultlens_collector.exceptions import describe
from faultlens_collector.following import Follower
from faultlens_collector.tracing import best_tracer, locator

if TYPE_CHECKING:
    from faultlens_collector.recording import Recorder

PLAN = "FAULTLENS_PLAN"
PLUGIN = "faultlens_collector.pytest_plugin"
_MAX_DETAILS = 100_000
# Tests replace `json`, `os` and `time` functions with mocks, so ours are taken beforehand.
_encode = json.JSONEncoder(ensure_ascii=False).encode
_write, _clock, _getpid = os.write, time.perf_counter, os.getpid
_set_timer, _set_handler = signal.setitimer, signal.signal


class TestTimeout(BaseException):
    """Raised in a test that is past its time limit.

    Not an `Exception`, so that the code under test does not catch it and carry on.
    """


class Observer:
    # A run that a test starts for its own purposes is not ours to observe.
    taken = False
    # The test that last began.
    running = ""
    # The ids that the plan asks for, in its order.
    selected: tuple[str, ...] = ()

    @classmethod
    def claim(cls, runner: str) -> Observer | None:
        if cls.taken or PLAN not in os.environ:
            return None
        cls.taken = True
        return cls(runner, json.loads(Path(os.environ[PLAN]).read_text(encoding="utf-8")))

    def __init__(self, runner: str, plan: dict[str, Any]) -> None:
        startup.end()
        self.plan = plan
        self._pid = _getpid()
        journal = f"{plan['journal']}/{self._pid}.jsonl".encode(errors="surrogateescape")
        self._journal = os.open(journal, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        Observer.selected = tuple(plan["select"] or ())
        self._selected = frozenset(Observer.selected)
        # In a fork that makes a trial, its number.
        self._trial: dict[str, int] = {}
        self._scopes = tuple(plan["prefixes"])
        self._done = frozenset(plan["done"])
        self.locate = locator(plan["root"], plan["files"])
        tracer = Follower if plan["follow"] else best_tracer
        self.tracer = tracer(self.locate) if plan["trace"] else None
        self._recorder: Recorder | None = None
        if plan["record"] is not None:
            from faultlens_collector import recording

            self.tracer = self._recorder = recording.Recorder(self.locate, plan["record"])
        has_lines = plan["trace"] and not plan["follow"]
        self._children = Children(plan["journal"], plan["root"]) if has_lines else None
        self._started = self._limit = 0.0
        self._subtests: dict[str, bool] = {}
        if self.tracer:
            printing = types.SimpleNamespace(**vars(pprint))
            vars(unittest.case)["pprint"] = printing
            self.tracer.overlook(printing, "pformat")
            self.tracer.overlook(unittest.case, "safe_repr")
            self.tracer.overlook(unittest.case, "_common_shorten_repr")
        self.emit("hello", runner=runner, python=sys.version.split()[0])

    @property
    def selects(self) -> bool:
        return self.plan["select"] is not None

    def wants(self, test: str) -> bool:
        chosen = not self.selects or test in self._selected or test.startswith(self._scopes)
        return chosen and test not in self._done

    @staticmethod
    def hide_from_children() -> None:
        os.environ.pop(PLAN, None)
        plugins = os.environ.pop("PYTEST_PLUGINS", "").split(",")
        others = ",".join(name for name in plugins if name != PLUGIN)
        if others:
            os.environ["PYTEST_PLUGINS"] = others

    def report_trial(self, number: int, test: str, limit_s: float) -> None:
        """For a fork: it writes to the journal itself, but only how this one test came out."""
        self._pid, self._trial = _getpid(), {"trial": number}
        self.plan["timeout"] = limit_s
        to_the_parent = self.finish

        def finish(name: str, outcome: str, **details: Any) -> None:
            if name == test:
                to_the_parent(name, outcome)
                Observer.finish(self, name, outcome, **details)

        vars(self)["finish"] = finish

    def begin(self, test: str, scope: str = "test") -> None:
        self.emit("start", test=test, scope=scope)
        Observer.running = test
        self._started, self._subtests = _clock(), {}
        self._limit = self.plan["hang_timeout" if test in self.plan["hung"] else "timeout"]
        if self.tracer:
            self.tracer.take()
            self.tracer.take_visits()
        if self._children:
            self._children.begin()
        if self._recorder:
            self._recorder.begin(is_test=scope == "test")

    def see(self, error: BaseException | None) -> list[dict[str, Any]]:
        """The variables of a failure's frames, to be taken before any teardown changes them."""
        return self._recorder.frame_values(error) if self._recorder and error is not None else []

    def resume(self) -> None:
        """The project's code is about to run."""
        if threading.current_thread() is threading.main_thread():
            _set_handler(signal.SIGALRM, self._on_alarm)
            _set_timer(signal.ITIMER_REAL, self._limit / 4, self._limit / 4)
        if self.tracer:
            self.tracer.start()

    def pause(self) -> None:
        if self.tracer:
            self.tracer.stop()
        _set_timer(signal.ITIMER_REAL, 0)

    def note_subtest(self, name: str, has_passed: bool) -> None:
        self._subtests[name] = has_passed and self._subtests.get(name, True)

    def finish(
        self,
        test: str,
        outcome: str,
        *,
        scope: str = "test",
        file: str | None = None,
        line: int | None = None,
        error: BaseException | None = None,
        summary: str | None = None,
        details: str | None = None,
        is_doctest: bool = False,
        values: list[dict[str, Any]] | None = None,
    ) -> None:
        path = file and self.locate(file)
        self.emit(
            "result",
            test=test,
            outcome=outcome,
            scope=scope,
            path=path,
            line=line,
            is_doctest=is_doctest,
            subtests={} if outcome == "passed" else self._subtests,
            duration=_clock() - self._started,
            exceptions=describe(error, self.locate) if error else [],
            summary=summary and summary[:_MAX_DETAILS],
            details=details and details[-_MAX_DETAILS:],
            lines=self._lines(),
            visits=self.tracer.take_visits(path) if self.tracer else [],
            recording=self._recorder and self._recorder.take_events(),
            values=values or self.see(error),
            uses=provoking.current and provoking.current.is_on and provoking.current.notes,
        )

    def report_imports(self) -> None:
        """Name the modules that came from elsewhere, though the project may have its own."""
        foreign = {}
        for name, module in list(sys.modules.items()):
            if name.partition(".")[0] in self.plan["packages"]:
                file = getattr(module, "__dict__", {}).get("__file__")
                if isinstance(file, str) and not self.locate(file):
                    foreign[name] = file
        self.emit("imports", foreign=foreign)

    def close(self) -> None:
        self.report_imports()
        self.emit("end")
        # A thread that a test left running would otherwise keep the process alive for ever.
        if threading.current_thread() is threading.main_thread():
            _set_handler(signal.SIGALRM, signal.SIG_DFL)
            _set_timer(signal.ITIMER_REAL, self.plan["hang_timeout"])

    def emit(self, event: str, **fields: Any) -> None:
        # A process that a test forked may run on into the runner's code.
        if _getpid() == self._pid:
            line = _encode({"event": event, **fields, **self._trial}) + "\n"
            _write(self._journal, line.encode(errors="replace"))

    def _lines(self) -> dict[str, list[int]]:
        lines = self.tracer.take() if self.tracer else {}
        further: dict[str, set[int]] = {}
        for file, line in self._children.take() if self._children else ():
            path = self.locate(file)
            if path and line:
                further.setdefault(path, set(lines.get(path, ()))).add(line)
        return {**lines, **{path: sorted(numbers) for path, numbers in further.items()}}

    def _on_alarm(self, *_: Any) -> None:
        # A slow test goes on untraced, so that tracing is never what makes it miss the limit.
        if self.tracer:
            self.tracer.stop()
        if _clock() - self._started >= self._limit:
            raise TestTimeout(f"still running after {self._limit:g} s")
