"""Commands that set Faultlens up and keep it running."""

import dataclasses
from pathlib import Path
from typing import Annotated

import typer
from rich.text import Text

from faultlens_pipelines.cli.options import Allow, AsJson, Command, Folder, open_store
from faultlens_pipelines.cli.terminal import err, out, plain, print_json

app = typer.Typer()

_STYLES = {"ok": "green", "warning": "yellow", "problem": "bold red"}


@app.command()
def serve(
    port: Annotated[int, typer.Option(min=1, max=65535, metavar="N", help="For HTTP.")] = 4318,
    ui_port: Annotated[
        int, typer.Option(min=1, max=65535, metavar="N", help="For the Dagster UI.")
    ] = 3000,
    host: Annotated[
        str | None,
        typer.Option(
            metavar="ADDRESS",
            help="Off loopback, it needs TLS or a proxy.",
            show_default="127.0.0.1",
        ),
    ] = None,
    tls_cert: Annotated[str | None, typer.Option(metavar="FILE", help="A PEM chain.")] = None,
    tls_key: Annotated[str | None, typer.Option(metavar="FILE", help="Its key.")] = None,
    behind_proxy: Annotated[
        str | None, typer.Option(metavar="URL", help="The https address of a proxy that ends TLS.")
    ] = None,
) -> None:
    """Take evidence over HTTP and from the inbox, and investigate each failure."""
    from faultlens.core.settings import load_settings
    from faultlens.service.tokens import Tokens
    from faultlens_pipelines import service

    home = open_store().home
    given = {"host": host, "tls_cert": tls_cert, "tls_key": tls_key, "behind_proxy": behind_proxy}
    stated = {name: value for name, value in given.items() if value}
    settings = load_settings(home.settings).service.model_copy(update=stated)
    home.inbox.mkdir(exist_ok=True)

    def announce(address: str, ui: str) -> None:
        err.print(
            plain(f"Dagster UI  {ui}\nHTTP        {address}\nInbox       {home.inbox}"),
            soft_wrap=True,
        )
        if not Tokens(home).all():
            err.print("There is no token yet. Make one with `faultlens token create`.")

    err.print("Starting. Ctrl-C stops it.")
    service.serve(home, port, ui_port, announce, settings)


@app.command()
def worker(
    concurrency: Annotated[int, typer.Option(min=1, metavar="N", help="Runs at once.")] = 1,
) -> None:
    """Reproduce, repair and evaluate for a cluster whose store is on a shared folder."""
    from faultlens_pipelines.cluster.worker import work

    err.print("Starting. Ctrl-C stops it once its runs have finished.")
    work(open_store().home, concurrency)


@app.command()
def doctor(
    repo: Folder = Path(),
    test_command: Command = None,
    allow: Allow = None,
    as_json: AsJson = False,
) -> None:
    """Say what is missing here, and how to fix it. Exits with 2 if something must be fixed."""
    from faultlens.core.home import Home
    from faultlens_pipelines.cli.doctor import examine

    findings = list(examine(Home.locate(), repo, test_command, allow or ()))
    if as_json:
        print_json([dataclasses.asdict(finding) for finding in findings])
    for finding in () if as_json else findings:
        status = (f"{finding.status:9}", _STYLES[finding.status])
        out.print(
            Text.assemble(status, f"{finding.name:12}", plain(finding.detail)), soft_wrap=True
        )
    raise typer.Exit(2 if any(finding.status == "problem" for finding in findings) else 0)
