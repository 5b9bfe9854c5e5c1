"""How long do the commands that only read take, as whole processes? The store holds the demo."""

import sys
import tempfile
from functools import partial

from timing import FAULTLENS, heading, medians, of_command, row

_YARDSTICK = (sys.executable, "-c", "for n in range(5_000_000): str(n)")


def main() -> None:
    with tempfile.TemporaryDirectory() as home:
        run = partial(of_command, FAULTLENS, variables={"FAULTLENS_HOME": home})
        heading("Command", "Cost")
        row("A yardstick of this machine", *medians(partial(of_command, *_YARDSTICK), times=9))
        row("`faultlens demo`", run("demo"))
        for arguments in (["--help"], ["cases"], ["sql", "SELECT count(*) FROM debug_facts"]):
            row(f"`faultlens {arguments[0]}`", *medians(partial(run, *arguments), times=9))


if __name__ == "__main__":
    main()
