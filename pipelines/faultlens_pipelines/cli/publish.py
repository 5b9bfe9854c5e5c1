"""The command that sends results to a forge, a chat or a file."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from faultlens.errors import InputError
from faultlens_pipelines.cli.forges import variable_option
from faultlens_pipelines.cli.options import AsJson
from faultlens_pipelines.cli.terminal import complain, err, out, plain, print_json

app = typer.Typer()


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
    from faultlens.home import Home
    from faultlens.publish import sending, texts
    from faultlens.publish.sarif import sarif as as_sarif
    from faultlens.publish.standing import standing_of
    from faultlens.workbench import Workbench

    with Workbench(Home.locate()) as workbench:
        asked, registry = workbench.settings.publish, workbench.registry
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
        tested, tip = source.resolve(commit), source.resolve(head) if head else None
        standing = standing_of(workbench, source.name, tested, tip)
        for file, mode, text in (
            (summary, "a", texts.overview(standing)),
            (sarif, "w", as_sarif(standing.cases)),
        ):
            if file and dry_run:
                err.print(plain(f"Would write to {file}"), soft_wrap=True)
            elif file:
                _write(file, mode, text)
        results = sending.publish(workbench, standing, asked, is_dry=dry_run)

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


def _write(file: Path, mode: str, text: str) -> None:
    try:
        with file.open(mode, encoding="utf-8", errors="replace") as target:
            target.write(text)
    except OSError as error:
        raise InputError(file, error.strerror or str(error)) from None
