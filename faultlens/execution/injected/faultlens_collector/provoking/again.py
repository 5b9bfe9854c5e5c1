"""Runs the provoked test once before the run that counts."""

from __future__ import annotations

import os
from typing import Callable

from faultlens_collector.provoking import Provocation


def run_first(provocation: Provocation, test: str, run: Callable[[], object]) -> None:
    """`again=process` keeps all that the run leaves. `again=files` makes it in a fork."""
    way = provocation.words.get("again") if provocation.is_for(test) else None
    if way == "process":
        provocation.begin(test)
        run()
        provocation.end()
    elif way:
        child = os.fork()
        if not child:
            try:
                run()
            finally:
                os._exit(0)
        os.waitpid(child, 0)
