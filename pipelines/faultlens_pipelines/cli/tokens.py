"""Commands that manage the tokens of the service."""

import typer

app = typer.Typer()
