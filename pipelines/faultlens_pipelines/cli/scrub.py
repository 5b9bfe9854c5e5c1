"""The command that applies new redaction rules to what is stored."""

from pathlib import Path

import typer

from faultlens_pipelines.cli.options import AsJson, Folder
from faultlens_pipelines.cli.terminal import err, print_json, print_table, warn

app = typer.Typer()


@app.command()
def scrub(repo: Folder = Path(), as_json: AsJson = False) -> None:
    """Apply the current redaction rules to everything in the store."""
    from faultlens.cases.context import Context
    from faultlens.core.home import Home
    from faultlens.service.scrubbing import scrub_all
    from faultlens_pipelines.upkeep import forget_runs, sole_service

    home = Home.locate()
    with Context(home, checkout=repo) as ctx, sole_service(home):
        result, warnings = scrub_all(ctx)
        forget_runs(home)
    for warning in warnings:
        warn(warning)
    rewritten = len(result.rewritten)
    if as_json:
        print_json(
            {
                "examined": result.examined,
                "rewritten": rewritten,
                "removed": result.removed,
                "warnings": warnings,
            }
        )
        return
    if result.removed:
        print_table(["rule", "removed"], result.removed.most_common())
    err.print(
        f"Rewrote {rewritten} of {result.examined} batches, rebuilt the warehouse and the "
        "reports, went through the inbox and the snapshots, and cleared the search index, "
        "set-up caches, the evidence of evaluations and Dagster's record of past runs."
    )
