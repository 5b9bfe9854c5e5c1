"""Further working copies of a workspace, in which tests run at the same time on idle cores.

Each run has a sandbox of its own, with its own network, home and temporary folders. Runs can only
meet at a server that was granted, so then there are no lanes.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from faultlens.core.errors import CannotRunError
from faultlens.execution.load import Load, is_short_of_memory
from faultlens.execution.results import RunResult
from faultlens.execution.runners.protocol import Runner, runner_in
from faultlens.execution.supervise import CancelledError
from faultlens.execution.workspace import Workspace

if TYPE_CHECKING:
    from faultlens.execution.executor import TestExecutor

_MOST = 4
_LOOK_EVERY_S = 0.1
# So often, runs must agree alone and differ side by side for the difference to be put down to that.
_CONTRASTS = 3

Work = Callable[["TestExecutor"], object]
IsFit = Callable[[RunResult], bool]


@dataclass(frozen=True)
class Lane:
    workspace: Workspace
    runner: Runner


class Lanes:
    def __init__(self, workspace: Workspace, runner: Runner) -> None:
        self._workspace, self._runner = workspace, runner
        self._copies: list[Workspace] = []
        # By the tests chosen, how many runs of them fitted the machine when they last ran alone.
        self._room: dict[object, int] = {}
        # Whether they came out as they had alone. Once they have not, they always run alone.
        self._agreed: dict[object, bool] = {}

    def take(self, number: int) -> list[Lane]:
        """So many, or none. No other thread may be using any."""
        if not self._workspace.may_be_copied or not runner_in(self._runner, self._workspace):
            return []
        while len(self._copies) < number:
            self._copies.append(self._workspace.copied())
        runners = ((it, runner_in(self._runner, it)) for it in self._copies[:number])
        return [Lane(workspace, runner) for workspace, runner in runners if runner]

    def repeat(
        self,
        tests: object,
        earlier: Sequence[RunResult],
        run: Callable[[Lane | None], RunResult],
    ) -> list[RunResult]:
        """One more run, or several at once of tests that have been steady and leave cores idle.

        A result that differs counts, unless it is shown to come from running side by side.
        """
        is_steady = len(earlier) >= (1 if self._agreed.get(tests) else 2) and _agree(earlier)
        room = min(self._room.get(tests, 1), _MOST) if self._agreed.get(tests, True) else 1
        if not is_steady or room < 2 or not (lanes := self.take(room - 1)):
            load, suite = Load(), run(None)
            self._room[tests] = load.copies_that_fit()
            return [suite]
        made: list[RunResult] = []
        alone: list[RunResult] = []
        while len(alone) < _CONTRASTS:
            with _threads(lanes) as pool:
                others = [pool.submit(run, lane) for lane in lanes]
                together = [run(None), *(other.result() for other in others)]
            made += together
            self._agreed[tests] = _agree([*earlier, *made])
            if _agree([*earlier, *together]):
                return made + alone
            alone.append(run(None))
            if not _agree([*earlier, *alone]):
                return made + alone
        return alone


@contextmanager
def ahead(executor: "TestExecutor", work: Work) -> Iterator[Callable[[IsFit], None]]:
    """Does work that may soon be needed in a lane, from the moment that a core is idle.

    It gives a function that waits for the work, and hands its runs to the executor if all are fit
    for use. Without a call of that they are dropped, and the executor makes what it needs itself.
    """
    # Builds use the executor's own clone.
    executor.builder.output(executor.head)
    if not (lanes := executor.lanes.take(1)):
        yield lambda _: None
        return
    apart, cancelled = executor.in_lane(lanes[0], apart=True), lanes[0].workspace.cancelled
    is_too_late = threading.Event()

    def when_idle() -> bool:
        load = Load()
        while not is_too_late.wait(_LOOK_EVERY_S):
            if load.copies_that_fit() > 1:
                return watched(pool.submit(work, apart))
            load = Load()
        return False

    def watched(running: Future[object]) -> bool:
        while not wait([running], _LOOK_EVERY_S).done:
            if is_short_of_memory():
                cancelled.set()
        # The executor meets the same error when it makes these runs itself.
        with suppress(CancelledError, CannotRunError):
            running.result()
            return True
        return False

    def take(is_fit: IsFit) -> None:
        is_too_late.set()
        if is_done.result():
            executor.adopt(apart, is_fit)

    with _threads(lanes) as pool:
        is_done = pool.submit(when_idle)
        try:
            yield take
        finally:
            is_too_late.set()


@contextmanager
def _threads(lanes: Sequence[Lane]) -> Iterator[ThreadPoolExecutor]:
    """An error or Ctrl-C ends their runs too."""
    for lane in lanes:
        lane.workspace.cancelled.clear()
    with ThreadPoolExecutor(len(lanes) + 1) as pool:
        try:
            yield pool
        finally:
            for lane in lanes:
                lane.workspace.cancelled.set()


def _agree(suites: Sequence[RunResult]) -> bool:
    first, *others = (
        {test: (it.outcome, it.signature) for test, it in suite.results.items()} for suite in suites
    )
    return bool(first) and all(other == first for other in others)
