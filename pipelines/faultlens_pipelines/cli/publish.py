"""Commands that send results to a forge or a chat."""

import typer

app = typer.Typer()
