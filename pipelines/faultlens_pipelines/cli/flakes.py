"""Commands for flaky tests: hunt one, and run it under the provocation that a report names."""

from pathlib import Path
from typing import Annotated

import typer

from faultlens.core.errors import FaultlensError
from faultlens_pipelines.cli.clock import exit_with
from faultlens_pipelines.cli.investigate import LaterStage
from faultlens_pipelines.cli.options import Allow, AsJson, Command, Folder
from faultlens_pipelines.cli.terminal import out, plain, print_json, warn

app = typer.Typer()


@app.command()
def flaky(
    test: Annotated[str, typer.Argument(help="The test, by its runner's id.")],
    repo: Folder = Path(),
    commit: Annotated[
        str | None,
        typer.Option(metavar="SHA", help="The commit to test.", show_default="the working tree"),
    ] = None,
    test_command: Command = None,
    allow: Allow = None,
    until: Annotated[LaterStage, typer.Option(help="The last stage to run.")] = LaterStage.VERIFY,
    as_json: AsJson = False,
) -> None:
    """Try to make one test fail on demand, and name the cause."""
    from faultlens.core.git.repository import Repository
    from faultlens_pipelines.cli.live import live_progress

    root, warnings = Repository.find_root(repo), list[str]()
    with live_progress() as progress:
        from faultlens.cases.context import Context
        from faultlens.cases.models import Case
        from faultlens.cases.report.as_json import case_json
        from faultlens.cases.report.summary import sentence
        from faultlens.cases.subject import subject_of_checkout
        from faultlens.cases.withheld import remedy
        from faultlens.core.home import Home
        from faultlens_pipelines.cli.summaries import print_case
        from faultlens_pipelines.local import LocalJobs

        with Context(
            Home.locate(), checkout=root, command=test_command, progress=progress, allow=allow or ()
        ) as ctx:
            subject = subject_of_checkout(
                ctx,
                repo,
                commit=commit,
                good=None,
                until=until.value,
                evidence=(),
                warn=warnings.append,
            )
            found = LocalJobs(ctx).hunt(subject.model_copy(update={"allow": allow or []}), test)

    for warning in warnings:
        warn(warning)
    if isinstance(found, Case):
        report = ctx.cases.report_path(found)
        if as_json:
            print_json({"cases": [case_json(found, report)], "warnings": warnings, "reason": None})
        else:
            print_case(found, report)
        return
    if found.outcome == "inconclusive":
        how = f"; {remedy(found.withheld)}" if found.withheld else ""
        raise FaultlensError(ctx.store.redactor.text(found.reason) + how)
    reason = sentence(found.reason)
    if as_json:
        print_json({"cases": [], "warnings": warnings, "reason": reason})
    else:
        out.print(plain(f"It could not be made to fail. {reason}"))


@app.command(context_settings={"allow_interspersed_args": False})
def provoke(
    provocation: Annotated[str, typer.Argument(help="As a report gives it, such as random=17.")],
    command: Annotated[list[str], typer.Argument(help="The program and its arguments.")],
) -> None:
    """Run a test command in your shell, with one source of chance under control."""
    from faultlens.core.git.repository import Repository
    from faultlens.execution.flakes.shell import run_provoked

    raise exit_with(run_provoked(provocation, Repository.find_root(Path()), command))
