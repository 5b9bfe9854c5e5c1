"""The commands for coding agents, and for whoever asks what they would."""

import dataclasses
import os
from pathlib import Path
from typing import Annotated

import typer

from faultlens.core.errors import FaultlensError
from faultlens.core.text import count, short
from faultlens_pipelines.cli.options import Allow, AsJson, CaseId, Command, Folder
from faultlens_pipelines.cli.plan import PlanFile
from faultlens_pipelines.cli.terminal import out, plain, print_json

app = typer.Typer()


@app.command()
def mcp(
    repo: Folder = Path(),
    test_command: Command = None,
    home: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The store.", show_default="$FAULTLENS_HOME"),
    ] = None,
    wait: Annotated[
        float,
        typer.Option(metavar="SECONDS", min=0, help="A longer call answers with a handle."),
    ] = 40,
) -> None:
    """Serve the cases and the gates to a coding agent, over MCP on standard input and output."""
    from faultlens_pipelines.mcp_server import make_server

    if home:
        # For the commands that it starts.
        os.environ["FAULTLENS_HOME"] = str(home.expanduser().resolve())
    make_server(repo.resolve(), test_command, wait).run("stdio")


@app.command()
def probe(
    case_id: CaseId,
    place: Annotated[
        str,
        typer.Argument(metavar="PATH:LINE", help="Where a statement starts, in the case's commit."),
    ],
    expression: Annotated[str, typer.Argument(help="In the language of the file.")],
    good: Annotated[
        bool, typer.Option("--good", help="Run the last commit on which the test passes.")
    ] = False,
    test: Annotated[
        str | None, typer.Option(metavar="ID", help="Which test.", show_default="the case's first")
    ] = None,
    test_command: Command = None,
    allow: Allow = None,
    plan: PlanFile = None,
    as_json: AsJson = False,
) -> None:
    """Evaluate an expression each time that a case's failing test is about to run a line."""
    from faultlens.repair.llm.case_probe import probe_case
    from faultlens_pipelines.cli.stored_case import stored_case

    path, _, line = place.rpartition(":")
    if not path or not line.isdecimal():
        raise FaultlensError(f"{place!r} is not a path and a line, such as shop/cart.py:41")
    with stored_case(case_id, test_command, plan, allow) as (ctx, case):
        found = probe_case(ctx, case, (path, int(line)), expression, on_good=good, test=test)
    if as_json:
        print_json(dataclasses.asdict(found))
        return
    visits = f"{'over ' * found.is_cut}{count(found.visits, 'visit')}"
    lines = [f"{found.path}:{found.line} at {short(found.commit)}, {visits}: {found.source}"]
    lines += (f"  {value}" for value in found.values)
    if left_out := found.visits - len(found.values):
        lines.insert(1 + len(found.values) // 2, f"  … {left_out:,} more")
    out.print(plain("\n".join(lines)), soft_wrap=True)
