"""How long do the commands that only read take, as whole processes? The store holds the demo."""

import tempfile
from functools import partial

from timing import FAULTLENS, heading, medians, of_command, row


def main() -> None:
    with tempfile.TemporaryDirectory() as home:
        run = partial(of_command, FAULTLENS, variables={"FAULTLENS_HOME": home})
        run("demo")
        heading("Command", "Cost")
        for arguments in (["--help"], ["cases"], ["sql", "SELECT count(*) FROM debug_facts"]):
            row(f"`faultlens {arguments[0]}`", *medians(partial(run, *arguments), times=9))


if __name__ == "__main__":
    main()
