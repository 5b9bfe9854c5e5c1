"""Commands that bring evidence in."""

from pathlib import Path
from typing import Annotated

import typer

from faultlens_pipelines.cli.options import AsJson
from faultlens_pipelines.cli.terminal import complain, out, plain, print_json, print_table, warn

app = typer.Typer()

_FILES_LISTED = 20


@app.command()
def ingest(
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH...", help="Files, folders or archives.")
    ],
    repo: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The repository that was tested.")
    ] = None,
    commit: Annotated[
        str | None, typer.Option(metavar="SHA", help="The commit that was tested.")
    ] = None,
    run_id: Annotated[
        str | None, typer.Option(metavar="ID", show_default="a hash of the inputs")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Load test reports, coverage, telemetry, errors and logs."""
    import dataclasses

    from faultlens.cases.context import Context
    from faultlens.core.git.repository import Repository
    from faultlens.core.home import Home
    from faultlens.core.text import count
    from faultlens_pipelines.local import LocalJobs

    root = Repository.find_root(repo) if repo else None
    with Context(Home.locate(), checkout=root) as ctx:
        name = ctx.registry.at(root).name if root else None
        receipt = LocalJobs(ctx).ingest(paths, name, commit, run_id)
    if as_json:
        print_json(dataclasses.asdict(receipt))
    elif receipt.files:
        rows = (
            (file.name, file.format, _rows(file.rows)) for file in receipt.files[:_FILES_LISTED]
        )
        print_table(("file", "format", "rows"), rows)
        listed = f", the first {_FILES_LISTED} listed" * (len(receipt.files) > _FILES_LISTED)
        out.print(
            plain(f"\nRun {receipt.run_id}: {count(len(receipt.files), 'file')} read{listed}.")
        )
    for warning in receipt.warnings:
        warn(warning)
    for problem in receipt.problems:
        complain(problem)
    raise typer.Exit(2 if receipt.problems else 0)


def _rows(rows: dict[str, int] | None) -> str:
    if rows is None:
        return "loaded before"
    return ", ".join(f"{number:,} {table}" for table, number in rows.items()) or "none"
