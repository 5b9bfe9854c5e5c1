"""The command line. Each module holds a few commands, and imports what they need when they run."""

import atexit
import gc
import io
import signal
import sys

import typer

from faultlens.core.errors import FaultlensError
from faultlens_pipelines.cli import (
    agents,
    bundle,
    cases,
    clock,
    evaluate,
    evidence,
    flakes,
    forges,
    history,
    investigate,
    plan,
    publish,
    scrub,
    search,
    service,
    store,
    tokens,
    traces,
    upkeep,
)
from faultlens_pipelines.cli.terminal import complain

app = typer.Typer(
    name="faultlens",
    help="From a red build to suspect lines, the culprit commit and a verified patch.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module in (investigate, cases, plan, bundle, evidence, traces, store, scrub, history, service):
    app.add_typer(module.app)
for module in (flakes, search, agents, tokens, forges, publish, clock, upkeep):
    app.add_typer(module.app)
app.add_typer(evaluate.app, name="eval")


def main() -> None:
    # Dagster's modules are a million objects that never become garbage. Searching them for cycles,
    # while they load and again at exit, would take over a second.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    # So that a cancelled CI job, like Ctrl-C, leaves no scratch clone and no test process behind.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A test's name must not end the program just because the terminal cannot spell it.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app()
    except (FaultlensError, OSError) as error:
        complain(str(error))
        sys.exit(2)
