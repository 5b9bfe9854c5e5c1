"""Commands that query and look after the store."""

import math
from pathlib import Path
from typing import Annotated

import typer

from faultlens.core.errors import InputError
from faultlens_pipelines.cli.options import AsJson, open_store
from faultlens_pipelines.cli.terminal import err, print_json, print_table

app = typer.Typer()


@app.command()
def sql(
    query: Annotated[str, typer.Argument(help="One statement.")], as_json: AsJson = False
) -> None:
    """Run read-only SQL on the fact table and the other views."""
    columns, rows = open_store().warehouse.ask(query)
    if as_json:
        print_json([dict(zip(_distinct(columns), map(_finite, row), strict=True)) for row in rows])
    else:
        print_table(columns, rows)


@app.command()
def export(file: Annotated[Path, typer.Argument(help="The DuckDB file to create.")]) -> None:
    """Copy the warehouse for a notebook, which would otherwise block every writer."""
    if file.exists():
        raise InputError(file, "this file exists already")
    try:
        open_store().warehouse.export(file)
    except OSError as error:
        raise InputError(file, error.strerror or str(error)) from None
    err.print(f"Wrote {file}.")


@app.command()
def rebuild() -> None:
    """Make the warehouse anew from the batches, and clear the search index."""
    from faultlens.localize.index.building import clear_index

    store = open_store()
    clear_index(store.home)
    err.print(f"Rebuilt the warehouse from {store.warehouse.rebuild()} batches.")
    err.print("Cleared the search index, which the next search makes anew.")


def _distinct(columns: list[str]) -> list[str]:
    """A join can repeat a column's name; an object cannot."""
    return [
        f"{name}_{repeats}" if (repeats := columns[:index].count(name)) else name
        for index, name in enumerate(columns)
    ]


def _finite(value: object) -> object:
    """JSON has no NaN or infinity."""
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value
