"""Commands that keep a store small and accountable."""

import typer

app = typer.Typer()
