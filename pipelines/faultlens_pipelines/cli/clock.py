"""Runs a command at another date, so that a user can see what an investigation saw."""

import os
import subprocess
import tempfile
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from faultlens.core.errors import FaultlensError
from faultlens.execution import clock

app = typer.Typer()
_SIGNALLED = 128


@app.command(context_settings={"allow_interspersed_args": False})
def at(
    time: Annotated[str, typer.Argument(help="A date or time, such as 2024-06-30T12:00.")],
    command: Annotated[list[str], typer.Argument(help="The program and its arguments.")],
) -> None:
    """Run a command in your shell with its clock set to another time."""
    try:
        offset_s = clock.offset_to(datetime.fromisoformat(time))
    except ValueError:
        raise FaultlensError(f"{time} is not a date or time such as 2024-06-30T12:00") from None
    with tempfile.TemporaryDirectory() as folder:
        script = f'{clock.prologue(Path(folder), offset_s)}\nexec "$@"'
        env = {"GOFLAGS": "", **os.environ}
        status = subprocess.run(
            ["/bin/sh", "-c", script, "faultlens", *command], env=env
        ).returncode
    raise exit_with(status)


def exit_with(status: int) -> typer.Exit:
    """As a shell reports a command's end."""
    return typer.Exit(status if status >= 0 else _SIGNALLED - status)
