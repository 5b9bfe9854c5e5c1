"""The tests that the changed code has, beyond those that the case's own command runs."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass

from faultlens.cases.context import Context
from faultlens.cases.models import Case
from faultlens.core.errors import CannotRunError
from faultlens.core.source.packages import SHOWCASE, Package, Packages
from faultlens.core.text import some
from faultlens.execution.executor import TestExecutor
from faultlens.execution.plans.workspace import PlanWorkspace
from faultlens.execution.results import RunResult

# The start of a command, up to where it says which tests to run.
_LAUNCHER = {
    "python": re.compile(r"[^;&|\n]*?(?<![\w-])(pytest|py\.test)(?=\s|$)"),
    "rust": re.compile(r"[^;&|\n]*?\bcargo test\b"),
}
# Options that choose among the tests of a file.
_FILTER = re.compile(
    r"::|\s(-k|-t|-g|-m(?!\s*(pytest|unittest|coverage)\b)|--?(test\.)?(run|skip|short)|-D(it\.)?test"
    r"|-D\w*[gG]roups|--(deselect|grep|tests|testNamePattern|test-name-pattern))\b|unittest \w+\."
)
# pytest with no option that could leave a test out.
_WHOLE = re.compile(r"[^;&|\n]*?(?<![\w-])pytest(\s+(-[qvxs]+|-r\w+|--tb=\w+|-p no:\w+))*\s*")
_ONE_CRATE = re.compile(r"\s(-p|--package|--manifest-path|--exclude)\b")


@dataclass(frozen=True)
class OtherSuite:
    package: Package
    executor: TestExecutor
    # False for examples and the like that the patch does not edit.
    is_required: bool

    def __str__(self) -> str:
        return self.executor.label


class OtherSuites:
    def __init__(
        self, ctx: Context, case: Case, executor: TestExecutor, changed: list[str]
    ) -> None:
        self._ctx, self._case, self._executor = ctx, case, executor
        self._own = executor.run(executor.head, None)
        self._given = executor.workspace.project.command
        self.packages = Packages(executor.clone.tree(executor.head.tree))
        self.affected = self.packages.affected(changed)
        self._edited = self.packages.edited(changed)
        self.found: list[OtherSuite] = []
        # Why tests cannot be run: those that a verdict needs, and those that it can do without.
        self.unrunnable: list[str] = []
        self.left_out: list[str] = []
        for package in self.affected:
            if files := self.packages.test_files(package):
                self._add(package, files)

    def _add(self, package: Package, files: list[str]) -> None:
        if any(package in self._tested(s.executor.run(s.executor.head, None)) for s in self.found):
            return
        is_own = self._is_own(package)
        if is_own and not self._is_narrowed(package, files):
            self._note_idle_files(files)
            return
        is_showcase = package not in self._edited and SHOWCASE.search(package.folder)
        is_required = is_own or not is_showcase
        what = f"the {'other ' * is_own}tests of {package}"
        # Without a sandbox, tests that the user left out might reach a real database.
        is_safe = self._executor.workspace.sandbox.isolates or not (is_own or is_showcase)
        is_waived = (is_own or is_showcase) and not self._ctx.settings.gates.whole_package
        if is_waived or not (is_safe or is_required):
            self.left_out.append(f"{what} were not run")
            return
        causes = []
        for folder, command in self._ways(package):
            try:
                executor = self._executor_in(folder, command, files)
                is_same = (folder, executor.runner.command) == (
                    self._case.subject.folder,
                    self._given,
                )
                if is_own and is_same:
                    self._note_idle_files(files)
                    return
                if not is_safe:
                    raise CannotRunError(
                        "the command leaves them out, and there is no sandbox to run them in; "
                        "give a --test-command that runs them"
                    )
                self._check(executor, package)
            except CannotRunError as error:
                causes.append(str(error).partition("\n")[0].removesuffix(" It printed:"))
                continue
            self.found.append(OtherSuite(package, executor, is_required))
            return
        example = (self._idle(files) or files)[0]
        why = f"{what}, such as {example}, cannot be run: {causes[0].removesuffix('.')}"
        (self.unrunnable if is_required else self.left_out).append(why)

    def _is_own(self, package: Package) -> bool:
        """Whether the case's command runs any of its tests."""
        folder, command = self._case.subject.folder, self._executor.runner.command
        if tested := self._tested(self._own):
            return package in tested
        # The command does not say where its tests are.
        nearest = self.packages.around(folder, package.ecosystem)[:1]
        if package.ecosystem == "rust" and _ONE_CRATE.search(command):
            return False
        return package in (nearest or [Package(".", package.ecosystem)])

    def _tested(self, suite: RunResult) -> set[Package]:
        paths = {result.path for result in suite.results.values() if result.path}
        return set(filter(None, map(self.packages.owner, paths)))

    def _is_narrowed(self, package: Package, files: list[str]) -> bool:
        """Whether the package's usual command may run more than the case's."""
        given = self._given or ""
        is_usual = not given and package.folder == self._case.subject.folder
        if is_usual or (package.folder == self._case.subject.folder and _WHOLE.fullmatch(given)):
            return False
        return bool(_FILTER.search(given) or self._idle(files))

    def _idle(self, files: list[str]) -> list[str]:
        ran = {result.path for result in self._own.results.values()}
        return [file for file in files if file not in ran]

    def _note_idle_files(self, files: list[str]) -> None:
        """Those that the project's own settings leave out."""
        if self._tested(self._own) and (idle := self._idle(files)):
            self.left_out.append(f"the command ran no test in {some(idle)}")

    def _ways(self, package: Package) -> Iterator[tuple[str, str | None]]:
        """Folders and commands that may run its tests, the likeliest first."""
        here = self._case.subject.folder
        above = self.packages.around(package.folder, package.ecosystem)
        usual = "cargo test" if package.ecosystem == "rust" else None
        commands = [usual]
        launcher = _LAUNCHER.get(package.ecosystem)
        if launcher and (start := launcher.match(self._given or "")):
            # Another package may have an environment of its own, which the usual command finds.
            commands.insert(package.folder != here, self._from_anywhere(start[0], package.folder))
        for folder in dict.fromkeys([package.folder, *(outer.folder for outer in above)]):
            yield from ((folder, command) for command in dict.fromkeys(commands))

    def _from_anywhere(self, command: str, folder: str) -> str:
        if folder == (here := self._case.subject.folder):
            return command
        base = self._executor.workspace.files.checkout / here
        return re.sub(
            r"(?<!\S)[\w.-]+/\S+",
            lambda path: shlex.quote(posixpath.normpath(base / path[0])),
            command,
        )

    def _executor_in(self, folder: str, command: str | None, files: list[str]) -> TestExecutor:
        workspace, ctx = self._executor.workspace, self._ctx
        assert isinstance(workspace, PlanWorkspace)
        key = (folder, command, posixpath.splitext(files[0])[1])
        if key not in workspace.other_executors:
            workspace.other_executors[key] = TestExecutor(
                workspace.beside(folder, command),
                ctx.store.redactor,
                ctx.progress.counted,
                failing=files,
            )
        found = self._case.reproduction.variables if self._case.reproduction else {}
        return workspace.other_executors[key].with_env({**ctx.variables(self._case), **found})

    def _check(self, executor: TestExecutor, package: Package) -> None:
        """Raises unless this executor gets as far as running the package's tests."""
        self._ctx.progress.doing(f"Verifying: the tests of {package}")
        suite = executor.run(executor.head, None)
        if suite.error:
            raise CannotRunError(suite.error)
        tested = self._tested(suite)
        if package not in tested and (
            tested or executor.workspace.project.folder != package.folder
        ):
            raise CannotRunError(f"`{executor.runner.command}` runs none of them")
        results = suite.results.values()
        if not suite.having("passed") and (
            lack := next(
                filter(None, (r.stack and executor.missing_dependency(r.stack) for r in results)),
                None,
            )
        ):
            raise CannotRunError(lack)
