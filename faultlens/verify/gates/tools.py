"""The patch builds, and the project's own tools have nothing new to say of it."""

import posixpath
import re
from collections import Counter

from faultlens.errors import CannotRunError
from faultlens.execution.clone import Version
from faultlens.execution.runners.jvm.compiler import EVERYTHING
from faultlens.plans.judgement import headline
from faultlens.verify.checkers import Checker, checkers_of
from faultlens.verify.commands import Ran, run_command
from faultlens.verify.objections import InapplicableError, RejectedError
from faultlens.verify.trial import Trial
from faultlens.wording import some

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


def builds(trial: Trial) -> str:
    if command := trial.workbench.settings.gates.build:
        return _nothing_new(trial, _as_given(command), trial.patched)
    seen, lacking = _try_each(trial, [c for c in _COMPILERS if _files(trial, c, trial.patched)])
    if any(path.endswith((".java", ".kt")) for path in trial.changed):
        seen.append(_compiles_on_the_jvm(trial))
    if not seen:
        raise InapplicableError(
            some(lacking) or "no compiler is known for the files that it changes"
        )
    return "; ".join(seen)


def checks(trial: Trial) -> str:
    settings, bench = trial.workbench.settings.gates, trial.bench
    # One that the user names must run. One that was only found may well not be installed.
    seen = [_nothing_new(trial, _as_given(command), trial.patched) for command in settings.checks]
    tree, folder = bench.clone.tree(bench.head.tree), trial.case.subject.folder
    found = checkers_of(tree, folder, trial.changed) if settings.find_checks else ()
    more, lacking = _try_each(trial, [c for c in found if _files(trial, c, trial.patched)])
    if not seen and not more:
        raise InapplicableError(
            some(lacking)
            or "the project sets up no formatter, linter, type checker or scanner for these files"
        )
    trial.gaps += (f"{why}." for why in lacking)
    return "; ".join([*seen, *more, *lacking])


def _as_given(command: str) -> Checker:
    return Checker(command, command.replace("{", "{{").replace("}", "}}"), ())


def _try_each(trial: Trial, checkers: list[Checker]) -> tuple[list[str], list[str]]:
    """What those that ran saw, and why the others did not."""
    seen, lacking = [], []
    clone = trial.bench.clone
    before = clone.tree(trial.bench.head.tree).entries
    for checker in checkers:
        # The patch is judged by the rules that were there before it.
        rules = {
            p: before.get(p)
            for p in trial.changed
            if checker.is_set_up_in(p) and not p.endswith("go.mod")
        }
        version = clone.with_files(trial.patched, rules) if rules else trial.patched
        try:
            seen.append(_nothing_new(trial, checker, version))
        except (CannotRunError, InapplicableError) as why:
            lacking.append(str(why))
    return seen, lacking


def _nothing_new(trial: Trial, checker: Checker, version: Version) -> str:
    trial.workbench.progress.doing(f"Verifying: {checker.name}")
    name, after = f"`{checker.name}`", _run(trial, checker, version)
    if not after.status:
        return f"{name} passes"
    before = _run(trial, checker, trial.bench.head)
    had, has = _complaints(trial, before), _complaints(trial, after)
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


def _run(trial: Trial, checker: Checker, version: Version) -> Ran:
    files = _files(trial, checker, version)
    if not files and re.search(r"(?<!\{)\{(files|packages)\}", checker.command):
        return Ran(0, "", 0)
    return run_command(trial.bench, version, checker.line(files), checker.name)


def _files(trial: Trial, checker: Checker, version: Version) -> list[str]:
    """The changed ones that it takes, as seen from the project's folder."""
    tree, folder = trial.bench.clone.tree(version.tree), trial.case.subject.folder
    own = (path for path in trial.changed if path.endswith(checker.suffixes) and path in tree)
    # Test data may be broken on purpose.
    paths = (posixpath.relpath(p, folder) for p in own if not _DATA.search(p))
    return [path for path in paths if not path.startswith("../")]


def _complaints(trial: Trial, ran: Ran) -> list[str]:
    """The lines that name a place in a file, or a changed file."""
    names = [posixpath.basename(path) for path in trial.changed]
    lines = (
        line
        for line in ran.output.splitlines()
        if _PLACE.search(line) or any(n in line for n in names)
    )
    return [" ".join(line.split()) for line in lines] if ran.status else []


def _gist(complaint: str) -> str:
    """A patch moves the lines below it, and with them the numbers in what was said before."""
    return re.sub(r"\d+", "", complaint)


def _compiles_on_the_jvm(trial: Trial) -> str:
    """The build that runs the tests compiles first, and a later gate needs that run anyway."""
    suite = next(trial.runs(trial.patched))
    if (failure := suite.results.get(EVERYTHING)) and failure.stack:
        where = "".join(f"{f.path}:{f.line}: " for f in failure.stack.exceptions[0].frames[:1])
        raise RejectedError(f"it does not compile: {where}{headline(failure.stack)}")
    if not suite.results:
        raise InapplicableError(suite.trouble or "no test ran, so no build was seen to end")
    return "it compiles"
