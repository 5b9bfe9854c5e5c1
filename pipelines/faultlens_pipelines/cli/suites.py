"""What the commands of all evaluation suites share: their options, and how they start."""

import inspect
import re
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import typer

from faultlens_pipelines.cli.investigate import Stage
from faultlens_pipelines.cli.options import AsJson

if TYPE_CHECKING:
    from faultlens.cases.context import Context

# A suite that searches a repository would otherwise go on for hours.
_OWN_LIMIT = 20

EnvironmentsFile = Annotated[
    Path | None, typer.Option(metavar="FILE", help="How each project is run.")
]
Only = Annotated[
    list[str] | None, typer.Option(metavar="PATTERN", help="Only bugs or projects named so.")
]
Name = Annotated[str | None, typer.Option(help="What to keep the results under.")]
Again = Annotated[bool, typer.Option("--again", help="Redo the finished bugs.")]


class Choice(NamedTuple):
    """The bugs that a command's own arguments stand for."""

    suite: str
    source: dict[str, Any]
    # For a suite that is made from the user's repository.
    folder: Path | None = None
    command: str | None = None
    from_issue: bool = False


def suite_command(choose: Callable[..., Choice]) -> Callable[..., None]:
    """A command with the arguments of `choose`, and after them the options of `_evaluate`."""
    own = inspect.signature(choose).parameters
    _, *shared = inspect.signature(_evaluate).parameters.values()

    @wraps(choose)
    def command(**given: Any) -> None:
        _evaluate(choose(**{name: given.pop(name) for name in own}), **given)

    parameters = [*own.values(), *shared]
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return command


def _evaluate(
    choice: Choice,
    environments: EnvironmentsFile = None,
    only: Only = None,
    limit: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            min=1,
            help=f"Stop after this many bugs; in your own repository {_OWN_LIMIT} unless given.",
        ),
    ] = None,
    until: Annotated[Stage, typer.Option(help="The last stage to run.")] = Stage.LOCALIZE,
    name: Name = None,
    again: Again = False,
    workers: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Run this many at once on the cluster.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    from faultlens.core.git.repository import Repository

    if choice.from_issue and until != Stage.LOCALIZE:
        raise typer.BadParameter("an issue's text can only be localized", param_hint="--until")
    # Before the slow imports, so that a wrong folder is refused at once.
    checkout = choice.folder and Repository.find_root(choice.folder)
    from faultlens.cases.context import Context
    from faultlens.core.home import Home
    from faultlens.evaluation.requests import EvaluationRequest
    from faultlens_pipelines.cli.evaluating import run

    with Context(Home.locate(), checkout=checkout, command=choice.command) as ctx:
        source = {"suite": choice.suite} | choice.source
        usual_name = choice.suite + "-issue" * choice.from_issue
        if choice.folder:
            usual_name, source = _own(ctx, source, choice.folder, until)
            limit = limit or _OWN_LIMIT
        request = EvaluationRequest.model_validate(
            {
                "name": name or usual_name,
                "source": source,
                "environments": environments and environments.resolve(),
                "task": "issue" if choice.from_issue else "tests",
                "until": until.value,
            }
        )
        run(ctx, request, only or [], limit, again=again, workers=workers, as_json=as_json)


def _own(
    ctx: "Context", source: dict[str, Any], folder: Path, until: Stage
) -> tuple[str, dict[str, Any]]:
    """The evaluation's usual name, and its source with the project in it."""
    from faultlens.cases.subject import subject_of_checkout
    from faultlens.core.hashing import digest

    subject = subject_of_checkout(
        ctx, folder, commit="HEAD", good=None, until=until.value, evidence=[]
    )
    # Results are taken up again only for the same project, tested the same way. Mutants are
    # those of one commit, while the history's bugs stay what they are.
    commit = subject.commit if source["suite"] == "mutants" else ""
    terms = digest(subject.repo, subject.folder, subject.command, commit, source)[:6]
    project = re.sub(r"[^\w.-]+", "-", Path(subject.repo).name, flags=re.ASCII)[:60]
    stored = subject.command and ctx.store.redactor.text(subject.command)
    return (
        f"{source['suite']}-{project}-{terms}",
        source | {"subject": subject.model_copy(update={"command": stored})},
    )
