"""The command that applies new redaction rules to what is stored."""

import typer

from faultlens_pipelines.cli.options import AsJson, open_store
from faultlens_pipelines.cli.terminal import err, print_json, print_table

app = typer.Typer()


@app.command()
def scrub(as_json: AsJson = False) -> None:
    """Apply the current redaction rules to everything in the store."""
    from faultlens.store.scrub import scrub as scrub_store

    result = scrub_store(open_store())
    rewritten = len(result.rewritten)
    if as_json:
        print_json({"examined": result.examined, "rewritten": rewritten, "removed": result.removed})
        return
    if result.removed:
        print_table(["rule", "removed"], result.removed.most_common())
    err.print(f"Rewrote {rewritten} of {result.examined} batches, and rebuilt the warehouse.")
