"""Commands that register repositories, and fetch from where their CI is."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from faultlens_pipelines.cli.options import Command, open_store
from faultlens_pipelines.cli.terminal import complain, out, plain, print_table

if TYPE_CHECKING:
    from faultlens.cases.context import Context

app = typer.Typer()
repo = typer.Typer(help="Name the repositories that the service may test.", no_args_is_help=True)
app.add_typer(repo, name="repo")


def variable_option(name: str, help_: str, default: str | bool = False) -> Any:
    """An option that names an environment variable, so that no secret is typed or stored."""

    def checked(value: str | None) -> str | None:
        # Upper case only, so that a token which is given by mistake is refused, and not repeated.
        if value is not None and not re.fullmatch(r"[A-Z_][A-Z0-9_]*", value):
            raise typer.BadParameter("give the upper-case name of an environment variable")
        return value

    return typer.Option(name, metavar="VAR", help=help_, show_default=default, callback=checked)


def _secret_file(help_: str) -> Any:
    return typer.Option(metavar="FILE", help=help_, exists=True, dir_okay=False)


@repo.command()
def add(
    name: str,
    location: Annotated[
        str, typer.Argument(metavar="PATH_OR_URL", help="A URL is mirrored into the store.")
    ],
    test_command: Command = None,
    forge: Annotated[str | None, typer.Option(metavar="KIND", help="github or gitlab.")] = None,
    project: Annotated[
        str | None, typer.Option(metavar="OWNER/NAME", help="On the forge.", show_default="NAME")
    ] = None,
    api_url: Annotated[
        str | None, typer.Option(metavar="URL", help="The API of a forge of your own.")
    ] = None,
    token_env: Annotated[
        str | None,
        variable_option("--token-env", "Holds the forge's token.", "GITHUB_TOKEN or GITLAB_TOKEN"),
    ] = None,
    token_file: Annotated[
        Path | None, _secret_file("Holds the token, and may be replaced at any time.")
    ] = None,
    app_id: Annotated[
        str | None, typer.Option(metavar="ID", help="Sign in as this GitHub App.")
    ] = None,
    app_key_file: Annotated[Path | None, _secret_file("Holds the app's private key.")] = None,
    secret_env: Annotated[
        str | None, variable_option("--webhook-secret-env", "Holds the forge webhook's secret.")
    ] = None,
    poll: Annotated[bool, typer.Option("--poll", help="Ask the forge every minute.")] = False,
    artifacts: Annotated[
        list[str] | None,
        typer.Option(metavar="GLOB", help="The artifacts to fetch.", show_default="all"),
    ] = None,
    watch: Annotated[
        list[str] | None,
        typer.Option(metavar="PLACE", help="A folder or s3://BUCKET/PREFIX of CI's files."),
    ] = None,
    s3_endpoint: Annotated[str | None, typer.Option(metavar="URL", help="The S3 server.")] = None,
    sentry_env: Annotated[
        str | None, variable_option("--sentry-secret-env", "Holds a Sentry client secret.")
    ] = None,
    sentry_project: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="An id or a slug.", show_default="all")
    ] = None,
) -> None:
    """Register a repository, or replace what is registered under that name."""
    from faultlens.service.forges.api import checked_address
    from faultlens.service.forges.providers import new_connection
    from faultlens.store.integrations import Subscription
    from faultlens.store.registry import Registry

    logins = token_env, token_file, app_id, app_key_file
    if not forge and any((project, api_url, *logins, secret_env, poll, artifacts)):
        raise typer.BadParameter("the options of a forge need it", param_hint="--forge")
    if sentry_project and not sentry_env:
        raise typer.BadParameter("--sentry-project needs it", param_hint="--sentry-secret-env")
    connection = None
    if forge:
        connection = new_connection(
            forge,
            project or name,
            api=api_url,
            token_env=token_env,
            token_file=token_file,
            app_id=app_id,
            app_key_file=app_key_file,
            secret_env=secret_env,
            poll=poll,
            artifacts=artifacts or (),
        )
    sentry = (
        Subscription(secret_env=sentry_env, projects=sentry_project or []) if sentry_env else None
    )
    endpoint = s3_endpoint and str(checked_address(s3_endpoint, "--s3-endpoint"))
    home = open_store().home
    Registry(home).add(name, location, test_command, connection, watch or (), endpoint, sentry)
    (home.inbox / name).mkdir(parents=True, exist_ok=True)
    out.print(plain(f"Registered {name}. Its inbox is {home.inbox / name}"), soft_wrap=True)


@repo.command("list")
def list_() -> None:
    """List the registered repositories."""
    from faultlens.store.registry import Registry

    print_table(
        ("name", "path", "test command", "forge", "watches"),
        (
            (name, e.path, e.test_command, e.forge and e.forge.git_url, ", ".join(e.drops))
            for name, e in Registry(open_store().home).all().items()
        ),
    )


@repo.command()
def sync(
    name: Annotated[str | None, typer.Argument(show_default="all")] = None,
    days: Annotated[
        int, typer.Option(min=0, metavar="N", help="How far back to look for runs.")
    ] = 1,
    pulls: Annotated[
        int, typer.Option(min=0, metavar="N", help="How many recent pull requests to load.")
    ] = 100,
    build: Annotated[
        int | None, typer.Option(min=1, metavar="ID", help="Only this workflow run or pipeline.")
    ] = None,
) -> None:
    """Refresh the mirror, and fetch new builds, pull requests and watched files now."""
    from faultlens.cases.context import Context
    from faultlens.core.errors import FaultlensError
    from faultlens.core.home import Home
    from faultlens.service.forges.queue import Task, TaskQueue
    from faultlens.service.forges.watching import look_around

    home, problems = Home.locate(), []
    with Context(home) as ctx:
        entries = {n: e for n, e in ctx.registry.all().items() if name in (None, n)}
        if not entries:
            what = f"{name} is not" if name else "nothing is"
            raise FaultlensError(f"{what} registered; see `faultlens repo add`")
        if build and not (name and entries[name].forge):
            raise typer.BadParameter("name a repository that has a forge", param_hint="--build")
        for one, entry in entries.items():
            TaskQueue(home).add(Task(one, "build", str(build)) if build else Task(one, "push"))
            if not build:
                problems += look_around(
                    ctx.store, one, entry, asked_ago_s=0, days=days, pulls=pulls
                )
        problems += _fetch_queued(ctx, name)
    for problem in problems:
        complain(ctx.store.redactor.text(problem))
    raise typer.Exit(2 if problems else 0)


def _fetch_queued(ctx: "Context", name: str | None) -> list[str]:
    """Returns the problems."""
    from functools import partial

    from faultlens.service.forges.fetching import FETCHES, fetch
    from faultlens.service.forges.queue import TaskQueue

    problems, tasks = [], TaskQueue(ctx.store.home)
    for report in tasks.run(FETCHES, partial(fetch, ctx), repo=name, early=True):
        for line in (f"{report.task}: {line}" for line in report.lines):
            if report.failed:
                problems.append(line)
            else:
                out.print(plain(line), soft_wrap=True)
    return problems
