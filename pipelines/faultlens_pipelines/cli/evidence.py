"""Commands that bring evidence in."""

from pathlib import Path
from typing import Annotated

import typer

from faultlens_pipelines.cli.options import open_store
from faultlens_pipelines.cli.terminal import complain, out, warn

app = typer.Typer()


@app.command()
def ingest(
    paths: Annotated[list[Path], typer.Argument(help="Files, folders or archives.")],
    repo: Annotated[Path | None, typer.Option(help="The repository that was tested.")] = None,
    commit: Annotated[str | None, typer.Option(help="The commit that was tested.")] = None,
    run_id: Annotated[str | None, typer.Option(help="Default: a hash of the inputs.")] = None,
) -> None:
    """Load test reports, coverage, telemetry, errors and logs."""
    from faultlens.ingest import intake
    from faultlens.registry import Registry

    store = open_store()
    repository = Registry(store.home).at(repo) if repo else None
    receipt = intake.ingest(store, intake.Delivery(paths, repository, commit, run_id))
    store.warehouse.refresh()
    for file in receipt.files:
        out.print(file)
    for warning in receipt.warnings:
        warn(warning)
    for problem in receipt.problems:
        complain(problem)
    raise typer.Exit(2 if receipt.problems else 0)
