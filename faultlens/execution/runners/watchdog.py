"""Follows a run of tests, ends it when a test hangs, and restarts it after a hang or a crash."""

import json
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, Protocol

from faultlens.execution.clone import Version
from faultlens.execution.runners.protocol import RunSpec
from faultlens.execution.sandboxes.job import Job
from faultlens.execution.supervise import Exit
from faultlens.execution.workspace import Workspace

# Each costs the whole time limit of a test.
_MOST_HANGS = 5
# A build may be silent for this many time limits of a test.
_BUILD_PATIENCE = 5


class EventReader(Protocol):
    """Reads the JSON lines that one kind of test tool writes."""

    # The number of tests that have ended.
    finished: int

    def follow(self, file: Path, event: dict[str, Any]) -> None:
        """Takes the next event of the process that writes `file`."""

    def running(self) -> Mapping[str, float]:
        """The redacted id of each running test, with the `time.monotonic()` of its last event."""


def _as_json(line: bytes) -> object:
    try:
        return json.loads(line)
    except ValueError:
        return None


class Watchdog:
    """The time limits of one run, over all the attempts that it takes."""

    def __init__(
        self,
        workspace: Workspace,
        spec: RunSpec,
        *,
        restarts: int,
        grace_s: float = 0,
        silence_s: float | None = None,
    ) -> None:
        """A test gets `grace_s` beyond its limit. `silence_s` may pass with no test running."""
        self._workspace, self._spec = workspace, spec
        self._limits = workspace.settings.tests
        self._restarts, self._grace_s = restarts, grace_s
        self._silence_s = silence_s or _BUILD_PATIENCE * self._limits.test_timeout_s
        self._last_progress = time.monotonic()
        self._deadline = self._last_progress + self._limits.suite_timeout_s
        self._finished = 0
        # The tests that ran past their limit.
        self.overdue: set[str] = set()
        # Why no further attempt is made, worded to follow the command's name.
        self.error: str | None = None

    def attempts(self) -> Iterator[Path]:
        """A scratch folder for each attempt. The caller breaks off once no test is left to run."""
        exchange = self._workspace.files.exchange
        for _ in range(1 + self._restarts):
            with tempfile.TemporaryDirectory(dir=exchange, ignore_cleanup_errors=True) as folder:
                yield Path(folder)
            if self.error:
                return
        self.error = f"ended before all tests had run, even after {self._restarts} restarts"

    def run(
        self,
        version: Version,
        job: Job,
        folder: Path,
        reader: EventReader,
        parse: Callable[[bytes], object] = _as_json,
    ) -> Exit:
        """Makes one attempt, and hands `reader` the events that the job writes into `folder`."""
        offsets: dict[Path, int] = {}

        def catch_up() -> None:
            for file in sorted(folder.glob("*")):
                for event in map(parse, _new_lines(file, offsets)):
                    if isinstance(event, dict):
                        reader.follow(file, event)

        def give_up() -> bool:
            catch_up()
            return self._must_end(reader.finished, reader.running())

        self._last_progress = time.monotonic()
        exit_ = self._workspace.run(version, job, give_up)
        catch_up()
        if exit_.limit:
            # A run that is ended for its size says nothing about the test that it was in.
            self.error, self.overdue = exit_.limit, set()
        return exit_

    def _must_end(self, finished: int, running: Mapping[str, float]) -> bool:
        now = time.monotonic()
        if running or finished != self._finished:
            self._last_progress, self._finished = now, finished
            self._spec.on_progress(finished)
        late = {test for test, since in running.items() if now - since > self._limit_s(test)}
        self.overdue |= late
        if self._spec.is_a_sample and finished:
            self.error = "was ended after its first test"
        elif now > self._deadline:
            self.error = "ran past `suite_timeout_s` (under [tests] in faultlens.toml)"
        elif len(self.overdue) > _MOST_HANGS:
            self.error = f"was ended after {len(self.overdue)} tests had hung"
        elif now - self._last_progress > self._silence_s:
            self.error = (
                f"ran no test for {self._silence_s:g} s and was ended "
                "(`test_timeout_s` under [tests] in faultlens.toml sets the limit)"
            )
        return bool(late or self.error)

    def _limit_s(self, test: str) -> float:
        limits, has_hung = self._limits, test in self._spec.hung
        return self._grace_s + (limits.hang_timeout_s if has_hung else limits.test_timeout_s)


def _new_lines(file: Path, offsets: dict[Path, int]) -> Iterator[bytes]:
    """The whole lines that a file has gained since `offsets` was last moved."""
    # The tested code can write here too, so a link is not followed.
    if file.is_symlink() or not file.is_file():
        return
    with file.open("rb") as lines:
        lines.seek(offsets.setdefault(file, 0))
        for line in lines:
            if not line.endswith(b"\n"):
                return
            offsets[file] += len(line)
            yield line
