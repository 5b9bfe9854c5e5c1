"""Progress on standard error: a spinner on a terminal, and plain lines in a log."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.status import Status
from rich.text import Text

from faultlens.core.progress import Progress
from faultlens_pipelines.cli.terminal import err, plain


class Live(Progress):
    def __init__(self, status: Status | None) -> None:
        self._status = status
        self._doing = ""
        self._started = time.monotonic()

    def doing(self, text: str) -> None:
        if self._status:
            self._status.update(plain(text))
        elif text.partition(":")[0] != self._doing.partition(":")[0]:
            self._print(text.partition(":")[0] + "...")
        self._doing = text

    def counted(self, tests: int) -> None:
        if self._status and tests > 1:
            self._status.update(Text.assemble(plain(self._doing), (f"  {tests:,} tests", "dim")))

    def found(self, text: str) -> None:
        self._print(text)

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Without the spinner, which would write over a question."""
        if self._status:
            self._status.stop()
        yield
        if self._status:
            self._status.start()

    def _print(self, text: str) -> None:
        elapsed = f"{time.monotonic() - self._started:5.1f} s  "
        err.print(Text.assemble((elapsed, "dim"), plain(text)), soft_wrap=True)


@contextmanager
def live_progress() -> Iterator[Live]:
    if not err.is_terminal:
        yield Live(None)
        return
    with err.status("Starting") as status:
        yield Live(status)
