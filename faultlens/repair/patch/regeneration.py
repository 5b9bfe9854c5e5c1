"""The command that brings a generated file or the migrations up to date with the culprit."""

import shlex
from itertools import chain, islice

from more_itertools import unique_everseen

from faultlens.cases.context import Context
from faultlens.cases.models import Case
from faultlens.cases.repair import Repair, Suggestion
from faultlens.core.errors import CannotRunError
from faultlens.core.source.roles import is_test_path
from faultlens.core.text import some
from faultlens.execution.sandboxes import may_run_generated_code
from faultlens.repair.patch.generators import Generator, Generators
from faultlens.repair.patch.trials import IF_MEANT, Trials
from faultlens.repair.patch.written import written_by

_MOST_COMMANDS = 4
_READ_IT = (
    "Run it yourself, and read what it writes: unasked, it takes a renamed field for a new one, "
    "and so drops its data."
)


def propose_command(ctx: Context, case: Case) -> Repair:
    bisection = case.bisection
    if not bisection or not bisection.good or not bisection.bad or case.replay:
        return Repair()
    trials = Trials(ctx, case, "Generating files again")
    executor, errors = trials.executor, (e for f in case.failures for e in f.stack.exceptions)
    finder = Generators(
        executor.clone.git,
        executor.clone.tree(executor.head.tree),
        case.subject.folder,
        executor.clone.git.changed_paths(bisection.good, bisection.bad),
        "\n".join(raised.message or "" for raised in errors),
    )
    # The service takes no command from the text of a commit or an upload.
    found = [*chain(() if case.subject.unattended else finder.named(), finder.conventional())]
    found.sort(key=lambda generator: not generator.is_evident)
    may_run = may_run_generated_code(executor.workspace.sandbox, ctx.settings)
    untried = []
    for generator in islice(unique_everseen(found, lambda it: it.command), _MOST_COMMANDS):
        ctx.progress.doing(f"Running {generator.command}")
        try:
            if not may_run or not generator.unattended:
                raise CannotRunError("it needs your database" if may_run else "there is no sandbox")
            if suggestion := _tried(trials, generator):
                ctx.progress.found(f"The tests pass after `{suggestion.command}`")
                return Repair(suggestions=[suggestion])
        except CannotRunError as why:
            untried += [_untried(case, generator, str(why))] * generator.is_evident
    return Repair(suggestions=untried[:1])


def _tried(trials: Trials, generator: Generator) -> Suggestion | None:
    executor = trials.executor
    clone, head = executor.clone, executor.head
    if not (version := written_by(executor, head, generator.unattended)):
        raise CannotRunError("it fails in the sandbox")
    if version == head or not (measured := trials.measure(version, may_break=True)):
        return None
    command, paths = _as_typed(trials.case, generator), clone.changed_paths(head, version)
    is_of_tests = all(map(is_test_path, paths)) and not generator.is_migration
    lack = "A migration is missing" if generator.is_migration else "A generated file is stale"
    return Suggestion(
        kind="command",
        summary=f"{lack}: `{command}` writes {some(paths)}. {measured}",
        caveat=_READ_IT if generator.is_migration else IF_MEANT if is_of_tests else None,
        diff=clone.diff(head, version),
        command=command,
    )


def _untried(case: Case, generator: Generator, why: str) -> Suggestion:
    command = _as_typed(case, generator)
    lack = (
        "a migration may be missing" if generator.is_migration else "a generated file may be stale"
    )
    return Suggestion(
        kind="command",
        summary=f"By the error, {lack}, which `{command}` would write",
        caveat=f"It was not seen to fix the tests: {why.removesuffix('.')}.",
        command=command,
    )


def _as_typed(case: Case, generator: Generator) -> str:
    folder = case.subject.folder
    return f"cd {shlex.quote(folder)} && " * (folder != ".") + generator.command
