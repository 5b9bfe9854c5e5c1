"""The command for coding agents."""

from pathlib import Path

import typer

from faultlens_pipelines.cli.options import Command, Folder

app = typer.Typer()


@app.command()
def mcp(repo: Folder = Path(), test_command: Command = None) -> None:
    """Serve the cases and the gates to a coding agent, over MCP on standard input and output."""
    from faultlens_pipelines.mcp_server import make_server

    make_server(repo.resolve(), test_command).run("stdio")
