"""The main job."""

from collections.abc import Sequence
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from faultlens_pipelines.cli.options import Allow, AsJson, CaseId, Command, Folder, open_store
from faultlens_pipelines.cli.plan import PlanFile
from faultlens_pipelines.cli.terminal import (
    complain,
    err,
    out,
    plain,
    print_json,
    print_table,
    warn,
)

if TYPE_CHECKING:
    from faultlens.cases.context import Context
    from faultlens.cases.models import Case
    from faultlens_pipelines.cli.live import Live
    from faultlens_pipelines.local import Investigated

app = typer.Typer()


class Stage(StrEnum):
    LOCALIZE = "localize"
    REPRODUCE = "reproduce"
    VERIFY = "verify"


class LaterStage(StrEnum):
    REPRODUCE = "reproduce"
    VERIFY = "verify"


@app.command()
def investigate(
    url: Annotated[
        str | None,
        typer.Argument(
            metavar="URL", help="With --ci, a workflow run or a pipeline.", show_default=False
        ),
    ] = None,
    repo: Folder = Path(),
    commit: Annotated[
        str | None,
        typer.Option(metavar="SHA", help="The commit to test.", show_default="the working tree"),
    ] = None,
    good: Annotated[
        str | None, typer.Option(metavar="SHA", help="A commit where the tests passed.")
    ] = None,
    evidence: Annotated[
        list[Path] | None,
        typer.Option(metavar="PATH", help="Files of a failed run, in place of running the tests."),
    ] = None,
    ci: Annotated[
        bool,
        typer.Option(
            "--ci", help="Start from the branch's latest failed build, or the one at URL."
        ),
    ] = False,
    issue: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Rank suspects from an issue's text, and run nothing."),
    ] = None,
    test_command: Command = None,
    allow: Allow = None,
    plan: PlanFile = None,
    until: Annotated[Stage, typer.Option(help="The last stage to run.")] = Stage.VERIFY,
    as_json: AsJson = False,
) -> None:
    """Find the suspect lines, the culprit commit and a verified patch for what is failing."""
    if issue and (evidence or plan or test_command):
        raise typer.BadParameter(
            "it cannot go with --evidence, --plan or --test-command", param_hint="--issue"
        )
    if url and not ci:
        raise typer.BadParameter("give a file with --evidence, and a build's URL after --ci")
    if ci and (evidence or issue or commit):
        raise typer.BadParameter(
            "it cannot go with --evidence, --issue or --commit", param_hint="--ci"
        )
    build = (url or "") if ci else None
    _investigate(
        repo,
        commit,
        good,
        evidence or [],
        test_command,
        until,
        as_json,
        plan,
        issue,
        allow or (),
        build,
    )


@app.command()
def resume(
    case_id: CaseId,
    until: Annotated[LaterStage, typer.Option(help="The last stage to run.")] = LaterStage.VERIFY,
    test_command: Command = None,
    allow: Allow = None,
    plan: PlanFile = None,
    as_json: AsJson = False,
) -> None:
    """Take a case further than it was asked to go, or than it could go."""
    from faultlens.cases.report.as_json import case_json
    from faultlens_pipelines.cli.stored_case import stored_case
    from faultlens_pipelines.cli.summaries import print_case
    from faultlens_pipelines.local import LocalJobs

    with stored_case(case_id, test_command, plan, allow) as (ctx, case):
        case = LocalJobs(ctx).resume(case, until.value)
    if as_json:
        print_json(case_json(case, ctx.cases.report_path(case)))
    else:
        print_case(case, ctx.cases.report_path(case))


@app.command()
def grants(
    repo: Folder = Path(),
    forget: Annotated[bool, typer.Option("--forget", help="Drop all of it.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show what is remembered of what a repository's tests need and may have."""
    from faultlens.store.registry import Registry
    from faultlens.store.remembered import Memory

    home = open_store().home
    memory, name = Memory(home), Registry(home).at(repo).name
    if forget:
        memory.forget(name)
    known = memory.of(name).model_dump()
    if as_json:
        print_json(known)
    elif rows := [(what, how) for how, names in known.items() for what in names]:
        print_table(("what", "state"), rows)
    else:
        out.print(plain(f"Nothing is remembered for {name}."), soft_wrap=True)


@app.command()
def demo(
    name: Annotated[str, typer.Argument(help="The example.")] = "shop",
    list_: Annotated[bool, typer.Option("--list", help="List the examples.")] = False,
    as_json: AsJson = False,
) -> None:
    """Build a small repository with a fault in it, and investigate it for real."""
    from faultlens_pipelines.cli.demo import build, examples

    if list_:
        print_table(("example", "shows"), ((n, e.summary) for n, e in examples().items()))
        return
    folder = open_store().home.demos / name
    example = build(name, folder)
    err.print(plain(f"Built an example repository in {folder}"), soft_wrap=True)
    evidence = [example.folder / file for file in example.evidence]
    _investigate(folder, None, None, evidence, example.command, Stage.VERIFY, as_json)


def _investigate(
    folder: Path,
    commit: str | None,
    good: str | None,
    evidence: Sequence[Path],
    command: str | None,
    until: Stage,
    as_json: bool,
    plan_file: Path | None = None,
    issue_file: Path | None = None,
    allow: Sequence[str] = (),
    build_url: str | None = None,
) -> None:
    """An empty `build_url` stands for the branch's latest failed build."""
    from faultlens.core.git.repository import Repository
    from faultlens.execution.plans.files import load_plan
    from faultlens_pipelines.cli.live import live_progress

    # Before the slow imports, so that a wrong folder is refused at once.
    root = Repository.find_root(folder)
    plan = load_plan(plan_file) if plan_file else None
    with live_progress() as progress:
        from faultlens.cases.context import Context
        from faultlens.cases.subject import subject_of_checkout
        from faultlens.core.home import Home
        from faultlens_pipelines.cli.asking import is_granted_more
        from faultlens_pipelines.local import LocalJobs

        issue = None
        if issue_file:
            from faultlens.localize.triage.issues import read_issue

            issue = read_issue(issue_file)
        with Context(
            Home.locate(), checkout=root, command=command, plan=plan, progress=progress, allow=allow
        ) as ctx:
            left_out: list[str] = []
            terms: dict[str, object] = {"allow": list(allow)}
            if build_url is not None:
                from faultlens.core.scratch import Scratch
                from faultlens.service.forges.failed_build import failed_build

                build = failed_build(ctx, folder, build_url, ctx.enter_context(Scratch()))
                commit, evidence, left_out = build.commit, [build.evidence], build.warnings
                terms["from_fork"] = build.is_a_forks
            # Like the evidence, a plan that lies in the checkout is no change to the project.
            apart = [*evidence, *filter(None, [plan_file, issue_file])]
            subject = subject_of_checkout(
                ctx,
                folder,
                commit=commit,
                good=good,
                until=until.value,
                evidence=apart,
                warn=left_out.append,
            )
            subject = subject.model_copy(update=terms)
            jobs = LocalJobs(ctx) if as_json else LocalJobs(ctx, partial(_show, ctx, progress))
            outcome = (
                jobs.investigate_issue(subject, issue)
                if issue
                else jobs.investigate(subject, evidence)
            )
            with progress.paused():
                is_repeated = not as_json and is_granted_more(ctx, outcome.cases)
            if is_repeated:
                outcome = jobs.investigate(subject, evidence)

    if build_url is not None:
        # The folder of the downloads is gone by now.
        for texts in (outcome.warnings, outcome.problems):
            texts[:] = [text.replace(f"{evidence[0]}/", "") for text in texts]
    if (
        not outcome.cases
        and not outcome.tests.keys() & {"passed", "flaky"}
        and not outcome.problems
    ):
        outcome.warnings.append("no test passed or failed, so this is not a green run")
    outcome.warnings += left_out
    _conclude(ctx, outcome, as_json, ran_here=not evidence)


def _show(ctx: "Context", progress: "Live", case: "Case") -> None:
    from faultlens_pipelines.cli.summaries import print_case

    with progress.paused():
        print_case(case, ctx.cases.report_path(case))


def _conclude(ctx: "Context", outcome: "Investigated", as_json: bool, *, ran_here: bool) -> None:
    for warning in outcome.warnings:
        if not any(
            case.reproduction and warning in case.reproduction.reason for case in outcome.cases
        ):
            warn(warning)
    for problem in outcome.problems:
        complain(problem)
    if as_json:
        from faultlens.cases.report.as_json import case_json

        cases = [case_json(case, ctx.cases.report_path(case)) for case in outcome.cases]
        print_json(
            {
                "cases": cases,
                "warnings": outcome.warnings + outcome.problems,
                "tests": outcome.tests,
            }
        )
    if not outcome.cases:
        (err if as_json else out).print(_nothing_found(outcome, ran_here))
    raise typer.Exit(2 if outcome.problems else 0)


def _nothing_found(outcome: "Investigated", ran_here: bool) -> str:
    from faultlens.core.text import count

    counts = ", ".join(f"{number:,} {name}" for name, number in sorted(outcome.tests.items()))
    if not counts and outcome.telemetry:
        read = " and ".join(count(number, kind) for kind, number in outcome.telemetry.items())
        return (
            f"The evidence has {read}, with no error, failed request or slowdown, and no tests. "
            "If a request did fail, check that the service's web framework is instrumented."
        )
    if not counts:
        return "No tests were found, so there is nothing to investigate."
    if outcome.tests.keys() & {"failed", "errored"}:
        return f"Tests failed ({counts}), and no case could be opened for them."
    if outcome.warnings or outcome.problems:
        return (
            f"No failing test was seen ({counts}). Mind the messages above before calling it green."
        )
    if ran_here:
        return (
            f"No test failed ({counts}) in a fresh clone, with an empty home and temporary folder. "
            "If one fails in your shell, look for what an earlier run left behind."
        )
    return f"No test failed ({counts}), so there is nothing to investigate."
