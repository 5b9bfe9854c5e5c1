"""Runs the provoked test once before the run that counts."""

from __future__ import annotations

import os
from typing import Callable

from faultlens_collector.observer import Observer
from faultlens_collector.provoking import Provocation


def run_first(provocation: Provocation, test: str, run: Callable[[], object]) -> None:
    """`again=process` keeps all that the run leaves."""
    if provocation.words.get("again") == "process" and provocation.is_for(test):
        provocation.begin(test)
        run()
        provocation.end()


def start_twice(provocation: Provocation) -> None:
    """For `again=files`, a silent copy of the runner goes on from here to its own end first.

    Nothing of the project is loaded yet, so they share no more than two processes would.
    """
    if provocation.words.get("again") != "files":
        return
    del provocation.words["again"]
    child = os.fork()
    if child:
        os.waitpid(child, 0)
        return
    Observer.emit = lambda *_, **__: None  # type: ignore[method-assign]
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
