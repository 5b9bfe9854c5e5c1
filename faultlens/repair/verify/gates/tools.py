"""The patch builds, and the project's own tools have nothing new to say of it."""

import posixpath
import re
from collections import Counter

from faultlens.core.errors import CannotRunError
from faultlens.core.text import some
from faultlens.execution.clone import Version
from faultlens.execution.plans.judgement import headline
from faultlens.execution.runners.build_errors import EVERYTHING
from faultlens.repair.verify.checkers import Checker, checkers_of
from faultlens.repair.verify.commands import CommandResult, run_command
from faultlens.repair.verify.context import GateContext
from faultlens.repair.verify.errors import InapplicableError, RejectedError

_COMPILERS = (
    Checker("py_compile", "python -m py_compile {files}", (".py",)),
    Checker(
        "node --check",
        'for file in {files}; do node --check "$file" || exit; done',
        (".js", ".mjs", ".cjs"),
    ),
    Checker("go build", "go build -o /dev/null ./...", (".go",)),
)
_DATA = re.compile(r"(^|/)(test[-_]?data|fixtures|tests?/(data|resources))/")
_PLACE = re.compile(r"\.\w+[:(]\[?\d+|^\s*\d+:\d+\s|\bline=\d+")


def builds(context: GateContext) -> str:
    if command := context.ctx.settings.gates.build:
        return _nothing_new(context, _as_given(command), context.patched)
    seen, lacking = _try_each(
        context, [c for c in _COMPILERS if _files(context, c, context.patched)]
    )
    if any(path.endswith((".java", ".kt")) for path in context.changed):
        seen.append(_compiles_on_the_jvm(context))
    if not seen:
        raise InapplicableError(
            some(lacking) or "no compiler is known for the files that it changes"
        )
    return "; ".join(seen)


def checks(context: GateContext) -> str:
    settings, executor = context.ctx.settings.gates, context.executor
    # One that the user names must run. One that was only found may well not be installed.
    seen = [
        _nothing_new(context, _as_given(command), context.patched) for command in settings.checks
    ]
    tree, folder = executor.clone.tree(executor.head.tree), context.case.subject.folder
    found = checkers_of(tree, folder, context.changed) if settings.find_checks else ()
    more, lacking = _try_each(context, [c for c in found if _files(context, c, context.patched)])
    if not seen and not more:
        raise InapplicableError(
            some(lacking)
            or "the project sets up no formatter, linter, type checker or scanner for these files"
        )
    context.gaps += (f"{why}." for why in lacking)
    return "; ".join([*seen, *more, *lacking])


def _as_given(command: str) -> Checker:
    return Checker(command, command.replace("{", "{{").replace("}", "}}"), ())


def _try_each(context: GateContext, checkers: list[Checker]) -> tuple[list[str], list[str]]:
    """What those that ran saw, and why the others did not."""
    seen, lacking = [], []
    clone = context.executor.clone
    before = clone.tree(context.executor.head.tree).entries
    for checker in checkers:
        # The patch is judged by the rules that were there before it.
        rules = {
            p: before.get(p)
            for p in context.changed
            if checker.is_set_up_in(p) and not p.endswith("go.mod")
        }
        version = clone.with_files(context.patched, rules) if rules else context.patched
        try:
            seen.append(_nothing_new(context, checker, version))
        except (CannotRunError, InapplicableError) as why:
            lacking.append(str(why))
    return seen, lacking


def _nothing_new(context: GateContext, checker: Checker, version: Version) -> str:
    context.ctx.progress.doing(f"Verifying: {checker.name}")
    name, after = f"`{checker.name}`", _run(context, checker, version)
    if not after.status:
        return f"{name} passes"
    before = _run(context, checker, context.executor.head)
    had, has = _errors(context, before), _errors(context, after)
    left = Counter(map(_gist, has)) - Counter(map(_gist, had))
    new = [line for line in has if left[_gist(line)]]
    # Of several alike, the new ones are likelier to be those that were not there to the letter.
    new.sort(key=had.__contains__)
    if new or not before.status:
        said = "\n".join(line[:300] for line in new[: min(left.total(), 5)]) or after.tail()
        raise RejectedError(f"{name} reports what it did not before:\n{said}")
    if not has:
        raise CannotRunError(
            f"{name} fails without the patch too, and names no file: {after.tail(1)}"
        )
    return f"{name} reports nothing that it did not before"


def _run(context: GateContext, checker: Checker, version: Version) -> CommandResult:
    files = _files(context, checker, version)
    if not files and re.search(r"(?<!\{)\{(files|packages)\}", checker.command):
        return CommandResult(0, "", 0)
    return run_command(context.executor, version, checker.line(files), checker.name)


def _files(context: GateContext, checker: Checker, version: Version) -> list[str]:
    """The changed ones that it takes, as seen from the project's folder."""
    tree, folder = context.executor.clone.tree(version.tree), context.case.subject.folder
    own = (path for path in context.changed if path.endswith(checker.suffixes) and path in tree)
    # Test data may be broken on purpose.
    paths = (posixpath.relpath(p, folder) for p in own if not _DATA.search(p))
    return [path for path in paths if not path.startswith("../")]


def _errors(context: GateContext, ran: CommandResult) -> list[str]:
    """The lines that name a place in a file, or a changed file."""
    names = [posixpath.basename(path) for path in context.changed]
    lines = (
        line
        for line in ran.output.splitlines()
        if _PLACE.search(line) or any(n in line for n in names)
    )
    return [" ".join(line.split()) for line in lines] if ran.status else []


def _gist(error: str) -> str:
    """A patch moves the lines below it, and with them the numbers in what was said before."""
    return re.sub(r"\d+", "", error)


def _compiles_on_the_jvm(context: GateContext) -> str:
    """The build that runs the tests compiles first, and a later gate needs that run anyway."""
    suite = next(context.runs(context.patched))
    if (failure := suite.results.get(EVERYTHING)) and failure.stack:
        before = next(context.runs(context.executor.head)).results.get(EVERYTHING)
        is_the_cases = any(target.test == EVERYTHING for target in context.case.targets)
        if before and before.signature == failure.signature and not is_the_cases:
            raise InapplicableError("a part of the build does not compile without it either")
        where = "".join(f"{f.path}:{f.line}: " for f in failure.stack.exceptions[0].frames[:1])
        raise RejectedError(f"it does not compile: {where}{headline(failure.stack)}")
    if not suite.results:
        raise InapplicableError(suite.error or "no test ran, so no build was seen to end")
    return "it compiles"
