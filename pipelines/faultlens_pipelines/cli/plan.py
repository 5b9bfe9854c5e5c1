"""Commands on reproduction plans."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from faultlens_pipelines.cli.options import AsJson, CaseId, Folder, open_store
from faultlens_pipelines.cli.terminal import out, plain, print_json, warn

app = typer.Typer()
plan = typer.Typer(help="Show, check and run reproduction plans.", no_args_is_help=True)
app.add_typer(plan, name="plan")

File = Annotated[Path, typer.Argument(metavar="FILE", help="A plan, as YAML.")]
PlanFile = Annotated[
    Path | None, typer.Option("--plan", metavar="FILE", help="A reproduction plan to follow.")
]

# The title of each finding, and the exit status.
_FINDINGS = {
    "reproduced": ("Reproduced", 0),
    "passed": ("Passed", 1),
    "failed_otherwise": ("Failed, but not as expected", 1),
    "not_run": ("Could not tell", 3),
}


@plan.command()
def show(case_id: CaseId) -> None:
    """Print the plan that reproduces a case."""
    from faultlens.cases.context import Context
    from faultlens.cases.store import CaseStore
    from faultlens.core.home import Home
    from faultlens.execution.plans.files import as_yaml
    from faultlens.reproduce.replay.planning import plan_of

    case = CaseStore(open_store()).load(case_id)
    with Context.of_case(Home.locate(), case) as ctx:
        derived, lacks = plan_of(ctx, case)
    for lack in lacks:
        warn(lack)
    commit = case.subject.public(case.subject.commit)
    sys.stdout.buffer.write(f"# Case {case.id}, at {commit}\n{as_yaml(derived)}".encode())


@plan.command()
def lint(file: File) -> None:
    """Check a plan without running it."""
    from faultlens.core.text import count
    from faultlens.execution.plans.files import load_plan

    steps = count(len(load_plan(file).steps), "step")
    out.print(plain(f"{file}: {steps}, and no problems."), soft_wrap=True)


@plan.command()
def run(
    file: File,
    repo: Folder = Path(),
    commit: Annotated[
        str | None,
        typer.Option(metavar="SHA", help="The commit to run.", show_default="the working tree"),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Run a plan once. Exit status: 0 it showed the expected failure, 1 not, 3 cannot tell."""
    from faultlens.cases.context import Context
    from faultlens.cases.subject import subject_of_checkout
    from faultlens.core.errors import InputError
    from faultlens.core.git.repository import Repository
    from faultlens.core.home import Home
    from faultlens.execution.plans.files import load_plan
    from faultlens.reproduce.replay.once import run_once

    given = load_plan(file)
    if not given.action:
        raise InputError(file, "it is only a set-up; end it with a request, call, check or tests")
    with Context(Home.locate(), checkout=Repository.find_root(repo), plan=given) as ctx:
        subject = subject_of_checkout(
            ctx, repo, commit=commit, good=None, until="reproduce", evidence=[file]
        )
        judged, isolated = run_once(ctx, subject, given)
    if not isolated:
        warn("there was no sandbox: the plan ran in a scratch clone with your own rights")
    title, status = _FINDINGS[judged.finding]
    if as_json:
        seen = {"status": judged.status, "database_errors": judged.database_errors}
        print_json({"finding": judged.finding, "detail": str(judged), **seen})
    else:
        out.print(plain(f"{title}: {judged}"), soft_wrap=True)
        for error in judged.database_errors:
            out.print(plain(f"PostgreSQL logged: {error}"), soft_wrap=True)
    raise typer.Exit(status)
