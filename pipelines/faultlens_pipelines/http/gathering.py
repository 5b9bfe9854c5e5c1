"""Group commit: exports that come while others are being stored are then stored together."""

from collections import deque
from dataclasses import dataclass

import anyio

from faultlens.service.intake.telemetry import Acceptance, Export, store_exports
from faultlens_pipelines.http.worker_pool import WorkerPool

# A group is parsed in memory. A larger export is stored alone.
_MOST_BYTES = 4 << 20


@dataclass
class _Waiting:
    export: Export
    size: int
    outcome: Acceptance | Exception | None = None


class Gatherer:
    def __init__(self, pool: WorkerPool) -> None:
        self._pool = pool
        self._turn = anyio.Lock()
        self._waiting: deque[_Waiting] = deque()

    async def store(self, export: Export) -> Acceptance:
        """Returns once it is on disk, whichever request's turn it was to write it."""
        self._waiting.append(own := _Waiting(export, export.source.path.stat().st_size))
        async with self._turn:
            while own.outcome is None:
                await self._store_a_group()
        if isinstance(own.outcome, Exception):
            raise own.outcome
        return own.outcome

    async def _store_a_group(self) -> None:
        group = [self._waiting.popleft()]
        room = _MOST_BYTES - group[0].size
        while self._waiting and (room := room - self._waiting[0].size) >= 0:
            group.append(self._waiting.popleft())
        exports = [each.export for each in group]
        try:
            outcomes = await self._pool.work(lambda ctx: store_exports(ctx, exports))
        except Exception as error:
            outcomes = [error] * len(group)
        for each, outcome in zip(group, outcomes, strict=True):
            each.outcome = outcome
