"""The command line. Each module holds a few commands, and imports what they need when they run."""

import sys

import typer

from faultlens.errors import FaultlensError
from faultlens_pipelines.cli import evidence, store

app = typer.Typer(
    name="faultlens",
    help="From a red build to suspect lines, the culprit commit and a verified patch.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for module in (
    evidence,
    store,
):
    app.add_typer(module.app)


def main() -> None:
    try:
        app()
    except FaultlensError as error:
        from faultlens_pipelines.cli.terminal import complain

        complain(str(error))
        sys.exit(2)
