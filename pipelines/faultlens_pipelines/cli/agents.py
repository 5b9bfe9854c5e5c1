"""Commands for coding agents, and for taking a patch."""

import typer

app = typer.Typer()
