"""The options by which `faultlens repo add` names a forge."""

from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from faultlens.forges.connection import Connection

Kind = Annotated[str | None, typer.Option("--forge", metavar="KIND", help="github or gitlab.")]
Project = Annotated[
    str | None,
    typer.Option("--project", metavar="OWNER/NAME", help="On the forge.", show_default="NAME"),
]
ApiUrl = Annotated[
    str | None, typer.Option("--api-url", metavar="URL", help="The API of a forge of your own.")
]
TokenEnv = Annotated[
    str | None,
    typer.Option(
        "--token-env",
        metavar="VARIABLE",
        help="Holds the forge's token.",
        show_default="GITHUB_TOKEN or GITLAB_TOKEN",
    ),
]
SecretEnv = Annotated[
    str | None,
    typer.Option("--webhook-secret-env", metavar="VARIABLE", help="Holds the webhook's secret."),
]
Poll = Annotated[bool, typer.Option("--poll", help="Ask the forge for new builds every minute.")]
Artifacts = Annotated[
    list[str] | None,
    typer.Option("--artifacts", metavar="GLOB", help="Artifacts to fetch.", show_default="all"),
]
Drops = Annotated[
    list[str] | None,
    typer.Option("--watch", metavar="PLACE", help="A folder or s3://BUCKET/PREFIX of CI's files."),
]


def connection_of(
    name: str,
    kind: str | None,
    project: str | None,
    api: str | None,
    token_env: str | None,
    secret_env: str | None,
    poll: bool,
    artifacts: list[str] | None,
) -> "Connection | None":
    if not kind:
        if any((project, api, token_env, secret_env, poll, artifacts)):
            raise typer.BadParameter("the options of a forge need it", param_hint="--forge")
        return None
    from faultlens.forges.known import new_connection

    return new_connection(
        kind,
        project or name,
        api=api,
        token_env=token_env,
        secret_env=secret_env,
        poll=poll,
        artifacts=artifacts or (),
    )
