"""The Dagster daemon's process, whose sensors are asked often after news and seldom without."""

import contextlib
import os
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import dagster as dg
from dagster._core.workspace.context import IWorkspaceProcessContext
from dagster._core.workspace.load_target import WorkspaceFileTarget
from dagster._daemon.controller import create_daemon_of_type, daemon_controller_from_instance
from dagster._daemon.daemon import DaemonIterator, DagsterDaemon, SensorDaemon

from faultlens.core.home import Home
from faultlens.core.settings import load_settings
from faultlens_pipelines.instance import open_instance
from faultlens_pipelines.retries import UNFINISHED

_LOOK_EVERY_S = 0.25
# For what falls due by the clock alone: a watched place, a task's next attempt, a missing shard.
_IDLE_S = 60
# After news, every sensor is asked at least once, though its own interval may be half a minute.
_AWAKE_S = 35
_AWAKE_PAUSE_S = 3


def main() -> None:
    """Takes the workspace file."""
    home = Home.locate()

    def daemons(instance: dg.DagsterInstance) -> Iterator[DagsterDaemon[Any]]:
        for kind in instance.get_required_daemon_types():
            is_ours = kind == SensorDaemon.daemon_type()
            yield _Sensors(instance, home) if is_ours else create_daemon_of_type(kind, instance)

    with (
        contextlib.suppress(KeyboardInterrupt),
        open_instance(home) as instance,
        daemon_controller_from_instance(
            instance, WorkspaceFileTarget(sys.argv[1:]), gen_daemons=daemons, log_level="warning"
        ) as controller,
    ):
        controller.check_daemon_loop()


class _Sensors(SensorDaemon):
    def __init__(self, instance: dg.DagsterInstance, home: Home) -> None:
        super().__init__(instance.get_sensor_settings())
        self._instance, self._home = instance, home

    def core_loop(
        self,
        workspace_process_context: IWorkspaceProcessContext[Any],
        shutdown_event: threading.Event,
    ) -> DaemonIterator:
        pace = Pace(self._instance, self._home, shutdown_event)
        yield from super().core_loop(workspace_process_context, pace)


class Pace(threading.Event):
    """Stands in for the event on which Dagster waits five seconds between two rounds of sensors."""

    def __init__(self, instance: dg.DagsterInstance, home: Home, shutdown: threading.Event) -> None:
        super().__init__()
        self._instance, self._home, self._shutdown = instance, home, shutdown
        self._settle_s = load_settings(home.settings).service.settle_s
        self._seen, self._news_s, self._busy_s = self._marks(), time.monotonic(), 0.0

    def wait(self, timeout: float | None = None) -> bool:
        began = time.monotonic()
        if self._instance.get_runs_count(dg.RunsFilter(statuses=UNFINISHED)):
            self._busy_s = began
        while not self._shutdown.wait(_LOOK_EVERY_S):
            if (marks := self._marks()) != self._seen:
                self._seen, self._news_s = marks, time.monotonic()
            if (now := time.monotonic()) - began >= self.pause_s(now):
                return False
        return True

    def pause_s(self, now: float) -> float:
        if now - self._news_s < self._settle_s + _AWAKE_PAUSE_S:
            return 0
        is_awake = now - max(self._news_s + self._settle_s, self._busy_s) < _AWAKE_S
        return _AWAKE_PAUSE_S if is_awake else _IDLE_S

    def _marks(self) -> list[object]:
        """They change with whatever a sensor may act on."""
        home = self._home
        places = [home.batches / "new", home.forges / "errands", home.job_log, home.registry]
        for folder, inner, _ in os.walk(home.inbox):
            inner[:] = (name for name in inner if name != ".refused")
            places.append(Path(folder))
        return [*map(_changed_ns, places)]


def _changed_ns(path: Path) -> int | None:
    with contextlib.suppress(FileNotFoundError):
        return path.stat().st_mtime_ns
    return None
