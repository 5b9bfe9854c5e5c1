"""Records what a service does for one request. `execution.plans.tracing` has the protocol."""

from __future__ import annotations

import atexit
import json
import os
import sys
import threading
import time
from pathlib import Path
from types import FrameType
from typing import Any

from faultlens_collector.recording import Recorder
from faultlens_collector.tracing import locator

_POLL_S = 0.02


class Hook(Warning):
    """Named in PYTHONWARNINGS, so that Python imports this module as it starts.

    `opentelemetry-instrument` hides any other `sitecustomize` behind its own.
    """


class _Service:
    def __init__(self, folder: Path) -> None:
        plan = json.loads((folder / "plan.json").read_bytes())
        self._folder, self._locate = folder, locator(plan["root"], plan["files"])
        self._recorder = Recorder(self._locate, plan["focus"])
        self._has_begun = self._has_ended = False

    def wait(self, frame: FrameType, event: str, argument: Any) -> Any:
        """Each thread's trace function until the request, since only a thread can set its own."""
        if self._has_ended or not self._locate(frame.f_code.co_filename):
            return None
        if not self._has_begun:
            if not (self._folder / "begin").exists():
                return None
            self._begin()
        sys.settrace(None)
        self._recorder.start()
        trace = sys.gettrace()
        return trace and trace(frame, event, argument)

    def _begin(self) -> None:
        self._has_begun = True
        self._own = self._folder / f"{os.getpid()}.running"
        self._own.touch()
        self._recorder.begin(is_test=True)
        atexit.register(self._end)
        threading.Thread(target=self._await_the_end, daemon=True).start()

    def _await_the_end(self) -> None:
        while not (self._folder / "end").exists():
            time.sleep(_POLL_S)
        self._end()

    def _end(self) -> None:
        if not self._has_ended:
            self._has_ended = True
            events = self._recorder.take_events()
            self._recorder.stop()
            self._own.write_text(json.dumps({"events": events}))
            self._own.rename(self._own.with_suffix(".seen"))


if "FAULTLENS_SERVING" in os.environ:
    _service = _Service(Path(os.environ["FAULTLENS_SERVING"]))
    threading.settrace(_service.wait)
    sys.settrace(_service.wait)
