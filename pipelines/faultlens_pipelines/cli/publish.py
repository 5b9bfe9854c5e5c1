"""The command that sends results to a forge, a chat or a file."""

import re
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from faultlens.core.errors import InputError
from faultlens_pipelines.cli.forges import variable_option
from faultlens_pipelines.cli.options import AsJson
from faultlens_pipelines.cli.terminal import complain, err, out, plain, print_json

if TYPE_CHECKING:
    from faultlens.service.publish.commit_status import CiJob

app = typer.Typer()

_WHOLE_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


class Status(StrEnum):
    SUCCESS = "success"
    FAILURE = "failure"
    CANCELLED = "cancelled"


@app.command()
def publish(
    repo: Annotated[
        str, typer.Option(metavar="DIR_OR_NAME", help="The repository.", show_default="here")
    ] = ".",
    commit: Annotated[str, typer.Option(metavar="SHA", help="What was tested.")] = "HEAD",
    head: Annotated[
        str | None,
        typer.Option(metavar="SHA", help="The pull request's head, if a merge of it was tested."),
    ] = None,
    name: Annotated[
        str | None,
        typer.Option(
            "--name", metavar="JOB", help="Speak for one CI job, with its own comment and alerts."
        ),
    ] = None,
    status: Annotated[
        Status | None, typer.Option(help="How that job ended. Only success can be green.")
    ] = None,
    comment: Annotated[
        bool, typer.Option("--comment", help="Write or update the pull request's comment.")
    ] = False,
    pull_request: Annotated[
        bool, typer.Option("--pull-request", help="Open a draft for each verified patch.")
    ] = False,
    code_scanning: Annotated[
        bool, typer.Option("--code-scanning", help="Upload SARIF to GitHub.")
    ] = False,
    slack_env: Annotated[
        str | None, variable_option("--slack-env", "Holds a Slack webhook's address.")
    ] = None,
    summary: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Add a job summary in Markdown to it.")
    ] = None,
    sarif: Annotated[Path | None, typer.Option(metavar="FILE", help="Write SARIF to it.")] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print what would be sent, and send nothing.")
    ] = False,
    shadow: Annotated[
        bool, typer.Option("--shadow", help="Record what would be sent, and send nothing.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Publish what is known of a commit. With no channel named, those of the settings are used."""
    from faultlens.cases.context import Context
    from faultlens.core.home import Home
    from faultlens.service.publish import sending, texts
    from faultlens.service.publish.commit_status import commit_status_of
    from faultlens.service.publish.sarif import sarif as as_sarif

    job = _job(name, status)
    with Context(Home.locate()) as ctx:
        asked, registry = ctx.settings.publish, ctx.registry
        named = {
            "comment": comment,
            "pull_request": pull_request,
            "code_scanning": code_scanning,
            "slack_env": slack_env,
        }
        if any(named.values()) or summary or sarif:
            asked = asked.model_copy(update=named)
        elif not asked.channels:
            raise typer.BadParameter("name where to publish, such as --comment or --summary FILE")
        asked = asked.model_copy(update={"shadow": shadow or asked.shadow})
        source = registry.named(repo) if repo in registry.all() else registry.at(Path(repo))
        # A shallow clone of a trial merge lacks the head.
        tip = source.resolve(head) if head and not _WHOLE_ID.fullmatch(head) else head
        standing = commit_status_of(ctx, source.name, source.resolve(commit), tip, job)
        for file, mode, text in (
            (summary, "a", texts.overview(standing)),
            (sarif, "w", as_sarif(standing)),
        ):
            if file and dry_run:
                err.print(plain(f"Would write to {file}"), soft_wrap=True)
            elif file:
                _write(file, mode, text)
        results = sending.publish(ctx, standing, asked, is_dry=dry_run)

    if as_json:
        print_json([asdict(result) for result in results])
    elif asked.channels and not results:
        out.print("There is nothing to publish for this commit.")
    for result in results:
        if result.fate == "failed":
            complain(result.what)
        elif not as_json:
            out.print(plain(str(result)), soft_wrap=True)
            if result.fate == "would_send":
                out.print(plain(f"\n{result.body}"), soft_wrap=True)
    raise typer.Exit(2 if any(result.fate == "failed" for result in results) else 0)


def _job(name: str | None, status: Status | None) -> "CiJob | None":
    from faultlens.service.publish.commit_status import CiJob

    if status and not name:
        raise typer.BadParameter("name the job with --name", param_hint="--status")
    return CiJob(name, status is Status.SUCCESS if status else None) if name else None


def _write(file: Path, mode: str, text: str) -> None:
    try:
        with file.open(mode, encoding="utf-8", errors="replace") as target:
            target.write(text)
    except OSError as error:
        raise InputError(file, error.strerror or str(error)) from None
