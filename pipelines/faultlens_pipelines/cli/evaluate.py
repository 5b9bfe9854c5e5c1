"""Evaluations: a command for each suite, and those that sum them up."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from faultlens_pipelines.cli.options import AsJson, Command, Folder
from faultlens_pipelines.cli.suites import (
    Again,
    Choice,
    EnvironmentsFile,
    Name,
    Only,
    suite_command,
)

app = typer.Typer(help="Measure Faultlens on bugs whose fixes are known.", no_args_is_help=True)

Dataset = Annotated[Path, typer.Argument(help="The dataset, in its published form.")]
Mirrors = Annotated[
    Path, typer.Option("--mirrors", metavar="DIR", help="A folder with a clone of each project.")
]


def _published(suite: str) -> Callable[[Path, Path], Choice]:
    def choose(dataset: Dataset, mirrors: Mirrors) -> Choice:
        return Choice(suite, {"dataset": dataset.resolve(), "mirrors": mirrors.resolve()})

    return choose


for _suite, _about in (
    ("bugsinpy", "Real bugs of Python projects."),
    ("defects4j", "Real bugs of Java projects."),
    ("regminer", "Real regressions of Java projects, with their culprits."),
):
    app.command(_suite, help=_about)(suite_command(_published(_suite)))


@app.command()
@suite_command
def swebench(
    dataset: Dataset,
    mirrors: Mirrors,
    issue_only: Annotated[
        bool, typer.Option("--issue-only", help="Give only the issue's text, and run no test.")
    ] = False,
) -> Choice:
    """SWE-bench Lite or Verified. Writes the official predictions file too."""
    return _published("swebench")(dataset, mirrors)._replace(from_issue=issue_only)


@app.command()
@suite_command
def quixbugs(dataset: Dataset) -> Choice:
    """Small Python programs, each with one faulty line."""
    return Choice("quixbugs", {"dataset": dataset.resolve()})


@app.command()
@suite_command
def mutants(
    repo: Folder = Path(),
    test_command: Command = None,
    seed: Annotated[int, typer.Option(help="Chooses the faults.")] = 0,
) -> Choice:
    """Faults seeded in a copy of your repository, which its tests catch."""
    return Choice("mutants", {"seed": seed}, repo, test_command)


@app.command()
@suite_command
def history(
    repo: Folder = Path(),
    test_command: Command = None,
    regressions_only: Annotated[
        bool, typer.Option("--regressions-only", help="Only bugs whose tests once passed.")
    ] = False,
) -> Choice:
    """Bugs that commits of your repository have fixed."""
    return Choice("history", {"regressions_only": regressions_only}, repo, test_command)


@app.command()
@suite_command
def merged(repo: Folder = Path(), test_command: Command = None) -> Choice:
    """Cases of your repository whose fix was merged."""
    return Choice("merged", {}, repo, test_command)


@app.command()
def idoft(
    dataset: Dataset,
    mirrors: Mirrors,
    environments: EnvironmentsFile = None,
    only: Only = None,
    limit: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Stop after this many tests.")
    ] = None,
    name: Name = None,
    again: Again = False,
    as_json: AsJson = False,
) -> None:
    """Real flaky tests of Python projects, each hunted with no evidence."""
    from faultlens_pipelines.cli.flaky_evaluation import run

    run(
        dataset,
        mirrors,
        environments,
        only or [],
        limit,
        name or "idoft",
        again=again,
        as_json=as_json,
    )


@app.command()
def report(
    name: Annotated[str, typer.Argument(help="The evaluation's name.")],
    rank_again: Annotated[
        bool, typer.Option("--rank-again", help="Measure every signal anew, running no test.")
    ] = False,
    with_less: Annotated[
        bool, typer.Option("--with-less", help="Do so also with some of the coverage withheld.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Sum up all that is stored of an evaluation."""
    from faultlens_pipelines.cli.evaluating import report_on

    report_on(name, rank_again=rank_again or with_less, with_less=with_less, as_json=as_json)


@app.command()
def fit(
    names: Annotated[list[str], typer.Argument(metavar="NAME...", help="Stored evaluations.")],
    save: Annotated[bool, typer.Option("--save", help="Rank with the result from now on.")] = False,
    from_scratch: Annotated[
        bool, typer.Option("--from-scratch", help="Do not start from the packaged weights.")
    ] = False,
    without: Annotated[
        list[str] | None, typer.Option(metavar="SIGNAL", help="Leave this signal off.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Fit the ranking's weights to evaluations, and judge them on bugs that were left out."""
    from faultlens_pipelines.cli.evaluating import fit_to

    fit_to(names, without, save=save, from_scratch=from_scratch, as_json=as_json)
