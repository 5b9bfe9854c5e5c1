"""Commands that manage the tokens of the service."""

from datetime import timedelta
from typing import Annotated

import typer

from faultlens.core.errors import FaultlensError
from faultlens_pipelines.cli.options import AsJson, open_store
from faultlens_pipelines.cli.terminal import out, print_json, print_table

app = typer.Typer()
token = typer.Typer(help="Say who may use the service.", no_args_is_help=True)
app.add_typer(token, name="token")


@token.command()
def create(
    roles: Annotated[
        list[str] | None,
        typer.Option(
            "--role",
            metavar="ROLE",
            help="ingest, read, triage or admin.",
            show_default="ingest and read",
        ),
    ] = None,
    repos: Annotated[
        list[str] | None,
        typer.Option("--repo", metavar="NAME", help="A registered repository.", show_default="all"),
    ] = None,
    name: Annotated[str | None, typer.Option(metavar="TEXT", help="What it is for.")] = None,
    days: Annotated[
        int | None,
        typer.Option(min=1, max=36_500, metavar="N", help="Its lifetime.", show_default="no end"),
    ] = None,
) -> None:
    """Print a new bearer token, and nothing else. It cannot be shown again."""
    from faultlens.service.tokens import Role, Tokens
    from faultlens.store.registry import Registry

    home = open_store().home
    if unknown := set(roles or ()) - set(Role):
        raise FaultlensError(f"--role {min(unknown)}: the roles are {', '.join(Role)}")
    if unknown := set(repos or ()) - Registry(home).all().keys():
        raise FaultlensError(f"--repo {min(unknown)}: not registered; see `faultlens repo list`")
    chosen = [Role(role) for role in roles or (Role.INGEST, Role.READ)]
    print(Tokens(home).create(chosen, repos or None, name, timedelta(days) if days else None))


@token.command("list")
def list_(as_json: AsJson = False) -> None:
    """List the tokens, by their ids."""
    from faultlens.service.tokens import Tokens

    grants = Tokens(open_store().home).all()
    if as_json:
        print_json([grant.model_dump(mode="json") for grant in grants])
        return
    print_table(
        ("id", "name", "roles", "repositories", "created", "expires"),
        (
            (
                grant.id,
                grant.name,
                ", ".join(grant.roles),
                ", ".join(grant.repos or ["(all)"]),
                grant.created.date(),
                "expired" if grant.has_expired else grant.expires and grant.expires.date(),
            )
            for grant in grants
        ),
    )


@token.command()
def revoke(
    which: Annotated[str, typer.Argument(metavar="ID", help="Its id, or the token itself.")],
) -> None:
    """End a token, and the browser sessions that were opened with it."""
    from faultlens.service.tokens import Tokens

    out.print(f"Revoked {Tokens(open_store().home).revoke(which).id}")
