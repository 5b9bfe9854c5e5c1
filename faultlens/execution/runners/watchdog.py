"""Follows what a test tool writes while it runs, and says when the run must be ended."""

import json
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from faultlens.core.settings import Testing
from faultlens.execution.runners.protocol import RunSpec

# Each costs the whole time limit of a test.
_MOST_HANGS = 5
# A build may be silent for this many time limits of a test.
_BUILD_PATIENCE = 5


class Tail:
    """A file of JSON lines that is still being written."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self._offset = 0

    def news(self) -> Iterator[dict[str, Any]]:
        # The tested code can write here too, so a link is not followed.
        if self._file.is_symlink() or not self._file.is_file():
            return
        with self._file.open("rb") as lines:
            lines.seek(self._offset)
            for line in lines:
                if not line.endswith(b"\n"):
                    return
                self._offset += len(line)
                try:
                    event = json.loads(line)
                except ValueError:
                    continue
                if isinstance(event, dict):
                    yield event


class Watchdog:
    """For one order, over all the attempts that it takes."""

    def __init__(self, limits: Testing, order: RunSpec) -> None:
        self._limits, self._order = limits, order
        self._last_news = time.monotonic()
        self._deadline = self._last_news + limits.suite_timeout_s
        self._finished = 0
        # The tests that ran past their limit.
        self.overdue: set[str] = set()
        # Why no further attempt should be made.
        self.error: str | None = None

    def give_up(self, finished: int, running: Mapping[str, float]) -> bool:
        """`running` holds, for each test at work, the `time.monotonic()` since when it has been."""
        now, limits = time.monotonic(), self._limits
        if running or finished != self._finished:
            self._last_news, self._finished = now, finished
            self._order.on_progress(finished)
        late = {test for test, since in running.items() if now - since > self._limit_s(test)}
        self.overdue |= late
        if now > self._deadline:
            self.error = "ran past `suite_timeout_s` (under [tests] in faultlens.toml)"
        elif len(self.overdue) > _MOST_HANGS:
            self.error = f"was ended after {len(self.overdue)} tests had hung"
        elif now - self._last_news > (patience := _BUILD_PATIENCE * limits.test_timeout_s):
            self.error = (
                f"ran no test for {patience:g} s and was ended "
                "(`test_timeout_s` under [tests] in faultlens.toml sets the limit)"
            )
        return bool(late or self.error)

    def _limit_s(self, test: str) -> float:
        limits = self._limits
        return limits.hang_timeout_s if test in self._order.hung else limits.test_timeout_s
