"""Follows the collector's journal while a run goes on, to count tests and to notice a stall."""

import time
from collections.abc import Callable
from pathlib import Path

# Beyond the collector's own limit, which cannot interrupt code that is stuck outside Python.
_GRACE_S = 10


class Watch:
    def __init__(
        self, folder: Path, limit_s: float, deadline: float, on_progress: Callable[[int], None]
    ) -> None:
        self._folder = folder
        self._patience_s = limit_s + _GRACE_S
        self._deadline = deadline
        self._on_progress = on_progress
        self._offsets: dict[Path, int] = {}
        self._last_news = time.monotonic()
        self._finished = 0
        # Why the run was given up.
        self.error: str | None = None

    @property
    def is_late(self) -> bool:
        return time.monotonic() > self._deadline

    def give_up(self) -> bool:
        for file in filter(Path.is_file, self._folder.iterdir()):
            with file.open("rb") as journal:
                journal.seek(self._offsets.get(file, 0))
                if news := journal.read():
                    self._offsets[file] = journal.tell()
                    self._last_news = time.monotonic()
                    self._finished += news.count(b'{"event": "result"')
                    self._on_progress(self._finished)
        if self.is_late:
            self.error = "ran past `suite_timeout_s` (under [tests] in faultlens.toml)"
        elif time.monotonic() - self._last_news > self._patience_s:
            self.error = (
                f"made no progress for {self._patience_s:g} s and was ended "
                "(`test_timeout_s` under [tests] in faultlens.toml sets the limit)"
            )
        return self.error is not None
