"""The command that writes an evidence bundle."""

from pathlib import Path
from typing import Annotated

import typer

from faultlens.core.errors import FaultlensError
from faultlens_pipelines.cli.options import open_store
from faultlens_pipelines.cli.terminal import err, plain, print_json

app = typer.Typer()


@app.command()
def bundle(
    name: Annotated[
        str | None,
        typer.Argument(metavar="CASE_OR_RUN", help="A run's id, a case's, or the start of that."),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", show_default="ID.faultlens.json"),
    ] = None,
    schema: Annotated[bool, typer.Option("--schema", help="Print the JSON Schema.")] = False,
) -> None:
    """Write a run's redacted evidence as one file, for `investigate --evidence` elsewhere."""
    from faultlens.cases.bundle import make_bundle, write_bundle
    from faultlens.cases.store import CaseStore
    from faultlens.core.text import count, short
    from faultlens.ingest.bundle import models

    if schema:
        print_json(models.schema())
        return
    if not name:
        raise FaultlensError("name a case or a run; `faultlens cases` lists the cases")
    store = open_store()
    cases = CaseStore(store)
    is_case = not store.warehouse.rows("run", run_id=name) and cases.find(name)
    case = cases.load(name) if is_case else None
    made = make_bundle(store, case.run_id if case else name, case)
    output = output or Path(f"{(case.id if case else name).replace('/', '-')}.faultlens.json")
    write_bundle(made, output)
    sizes = (len(made.tests), len(made.errors), len(made.spans), len(made.logs))
    nouns = ("test", "error", "span", "log record")
    held = ", ".join(count(size, noun) for size, noun in zip(sizes, nouns, strict=True) if size)
    at = f" at {short(made.commit)}" if made.commit else ""
    err.print(plain(f"Wrote {output}: {held or 'no results'}{at}."), soft_wrap=True)
