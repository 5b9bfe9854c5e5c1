"""Commands that set Faultlens up and keep it running."""

import dataclasses
from pathlib import Path
from typing import Annotated

import typer
from rich.text import Text

from faultlens_pipelines.cli.options import AsJson, Command, Folder, open_store
from faultlens_pipelines.cli.terminal import err, out, plain, print_json, print_table

app = typer.Typer()
repo = typer.Typer(help="Name the repositories that the service may test.", no_args_is_help=True)
app.add_typer(repo, name="repo")

_STYLES = {"ok": "green", "warning": "yellow", "problem": "bold red"}


@app.command()
def serve(
    port: Annotated[int, typer.Option(min=1, max=65535, metavar="N", help="For HTTP.")] = 4318,
    ui_port: Annotated[
        int, typer.Option(min=1, max=65535, metavar="N", help="For the Dagster UI.")
    ] = 3000,
) -> None:
    """Watch the inbox and investigate each failed run, with the Dagster UI on loopback."""
    from faultlens_pipelines import service

    home = open_store().home
    home.inbox.mkdir(exist_ok=True)

    def announce(address: str, ui: str) -> None:
        err.print(
            plain(f"Dagster UI  {ui}\nHTTP        {address}\nInbox       {home.inbox}"),
            soft_wrap=True,
        )

    err.print("Starting. Ctrl-C stops it.")
    service.serve(home, port, ui_port, announce)


@repo.command()
def add(
    name: str,
    location: Annotated[
        str, typer.Argument(metavar="PATH_OR_URL", help="A URL is mirrored into the store.")
    ],
    test_command: Command = None,
) -> None:
    """Register a repository, or change how a registered one is tested."""
    from faultlens.registry import Registry

    home = open_store().home
    Registry(home).add(name, location, test_command)
    (home.inbox / name).mkdir(parents=True, exist_ok=True)
    out.print(plain(f"Registered {name}. Its inbox is {home.inbox / name}"), soft_wrap=True)


@repo.command("list")
def list_() -> None:
    """List the registered repositories."""
    from faultlens.registry import Registry

    entries = Registry(open_store().home).all().items()
    print_table(("name", "path", "test command"), ((n, e.path, e.test_command) for n, e in entries))


@app.command()
def doctor(repo: Folder = Path(), test_command: Command = None, as_json: AsJson = False) -> None:
    """Say what is missing here, and how to mend it. Exits with 2 if something must be mended."""
    from faultlens.doctor import examine
    from faultlens.home import Home

    findings = list(examine(Home.locate(), repo, test_command))
    if as_json:
        print_json([dataclasses.asdict(finding) for finding in findings])
    for finding in () if as_json else findings:
        status = (f"{finding.status:9}", _STYLES[finding.status])
        out.print(
            Text.assemble(status, f"{finding.name:12}", plain(finding.detail)), soft_wrap=True
        )
    raise typer.Exit(2 if any(finding.status == "problem" for finding in findings) else 0)
