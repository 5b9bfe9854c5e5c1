"""Runs `go test` with the project's flags, again and again until no crash hides a test."""

import copy
import posixpath
import re
import shlex
import tempfile
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path
from typing import Self

from faultlens.core.errors import CannotRunError, InputError
from faultlens.core.scratch import remove
from faultlens.core.source.paths import PathMatcher
from faultlens.core.stacks.models import Stack
from faultlens.execution.clone import Version
from faultlens.execution.flakes.provocation import Trial
from faultlens.execution.results import RunResult, TestResult
from faultlens.execution.runners import budget, phrases, reports
from faultlens.execution.runners.folders import folder_with
from faultlens.execution.runners.go.command import (
    GoTest,
    build_cache,
    offline,
    pattern,
    workspace_modules,
)
from faultlens.execution.runners.go.events import Events, ResultReader
from faultlens.execution.runners.protocol import RunSpec
from faultlens.execution.runners.watchdog import Watchdog
from faultlens.execution.sandboxes.job import Job
from faultlens.execution.workspace import Workspace
from faultlens.ingest.formats.coverage import go_profile
from faultlens.ingest.sources import Source
from faultlens.store import bitmaps
from faultlens.store.redaction.redactor import PLACEHOLDER_PREFIX, Redactor
from faultlens.store.rows.tests import Coverage

# More than for other languages, since any panic ends the process.
_MAX_RESTARTS = 50
_NOT_DOWNLOADED = re.compile(r"module lookup disabled by GOPROXY=off|go/pkg/mod\S*: read-only")


class GoRunner:
    def __init__(self, workspace: Workspace, redactor: Redactor) -> None:
        self._workspace, self._redactor = workspace, redactor
        self._folder = folder_with(workspace, "go.mod", "go.work")
        self.command = workspace.project.command or self._default(workspace.project.commit)
        typed, relocated = map(GoTest.parse, (self.command, workspace.relocated(self.command)))
        assert typed
        self._typed, self._go = typed, relocated or typed
        self.notes: list[str] = []
        self._runtime: str | None = None
        self._listings: dict[str, dict[str, str]] = {}
        if workspace.home and workspace.sandbox.isolates:
            self._build_dependencies()

    def run(self, version: Version, spec: RunSpec) -> RunResult:
        suite = spec.plain or self._untraced(version, spec)
        if spec.trace and (traced := budget.worth_tracing(suite, spec)):
            return budget.with_lines(suite, self._trace(version, traced))
        return suite

    def _untraced(self, version: Version, spec: RunSpec) -> RunResult:
        packages = self._packages(version)
        chosen: dict[str, list[str]] = {path: [] for path in packages}
        if spec.tests is not None:
            chosen = {p: names for p, names in _by_package(spec.tests).items() if p in packages}
        results, error = self._run(version, spec, chosen) if chosen else ({}, None)
        if not results and not error:
            return RunResult({}, f"`{self.command}` found no tests", self._runtime, is_empty=True)
        return RunResult(results, error and self._redactor.text(error), self._runtime)

    def moved_to(self, workspace: Workspace) -> Self:
        other = copy.copy(self)
        other._workspace = workspace
        return other

    def command_for(self, tests: Collection[str]) -> str:
        chosen = _by_package(tests)
        names = dict.fromkeys(name for names in chosen.values() for name in names)
        filters = {"run": pattern(names)} if all(chosen.values()) else {}
        line = self._typed.line(chosen, **filters, **self._shuffled)
        variables = (
            f"{name}={shlex.quote(value)}" for name, value in self._typed.variables.items()
        )
        return phrases.as_typed(self._workspace, self._folder, " ".join([*variables, line]))

    def missing_dependency(self, stack: Stack) -> str | None:
        if _NOT_DOWNLOADED.search(stack.exceptions[0].message or ""):
            return "a module that go.mod requires is not downloaded; run `go mod download`"
        return phrases.refused_by_sandbox(self._workspace, stack)

    @property
    def _shuffled(self) -> dict[str, str]:
        """A provocation's seed, which the command's own `-shuffle=on` would override."""
        seed = Trial.in_effect(self._workspace.pinned).words.get("shuffle")
        return {"shuffle": seed} if seed else {}

    def _build_dependencies(self) -> None:
        """Unless a cache has them. They are kept for the repository's next investigations."""
        apart, go = self._workspace.without_the_project(), self._go
        stale = "{{if and .Stale (or .Standard (and .Module (not .Module.Main)))}}stale{{end}}"
        # `true` stands in for each test's binary. Tracing needs packages of its own.
        builds = (go.line(go.packages, exec="true"), go.line(go.packages, exec="true", cover=None))
        script = f"{go.listing(stale, '-deps', '-test')} | grep -q stale || exit 0"
        env, toolchain = offline(apart)
        job = Job("\n".join([script, *builds]), self._folder, env | go.variables, toolchain)
        apart.run(apart.clone.head, job)
        build_cache(apart).keep()
        remove(apart.files.exchange)

    def _default(self, tree: str) -> str:
        modules = workspace_modules(self._workspace.clone.tree(tree), self._folder)
        within = [module for module in modules if not module.startswith("../")]
        return shlex.join(["go", "test", *(within or ["./..."])])

    def _covering(self, version: Version) -> GoTest:
        """The command for a version, whose go.work may list other modules than today's."""
        found = not self._workspace.project.command and GoTest.parse(self._default(version.tree))
        return found or self._go

    def _packages(self, version: Version) -> dict[str, str]:
        """The import paths that the command covers, each with its folder in the repository."""
        if version.tree not in self._listings:
            with self._scratch() as scratch:
                file = Path(scratch, "packages")
                listing = self._covering(version).listing("{{.ImportPath}} {{.Dir}}", "-find")
                script = f"{{ go env GOVERSION && {listing}; }} > {shlex.quote(str(file))}"
                exit_ = self._workspace.run(version, self._job([script]))
                if exit_.status != 0:
                    error = phrases.error(self.command, "cannot list its packages", exit_)
                    raise CannotRunError(self._redactor.text(error))
                go, *lines = file.read_text(errors="replace").splitlines()
            self._runtime = f"Go {go.removeprefix('go')}"
            folders = (line.partition(" ")[::2] for line in lines)
            self._listings[version.tree] = {
                path: posixpath.relpath(folder, self._workspace.root)
                for path, folder in folders
                if folder
            }
        return self._listings[version.tree]

    def _run(
        self, version: Version, spec: RunSpec, left: Mapping[str, list[str]]
    ) -> tuple[dict[str, TestResult], str | None]:
        """`left` has the names to run in each package. No names stand for all."""
        tree = self._workspace.clone.tree(version.tree)
        reader = ResultReader(tree, self._redactor, self._folder, self._packages(version))
        watchdog = Watchdog(self._workspace, spec, restarts=_MAX_RESTARTS)
        results: dict[str, list[TestResult]] = {path: [] for path in left}
        done: defaultdict[str, list[str]] = defaultdict(list)
        for folder in watchdog.attempts():
            events, redirect = Events(self._redactor), f"exec > {shlex.quote(f'{folder}/events')}"
            job = self._job([redirect, *self._lines(left, done)])
            exit_ = watchdog.run(version, job, folder, events)
            found = {path: reader.conclude(path, events, exit_, watchdog.overdue) for path in left}
            for path, conclusion in found.items():
                results[path] += conclusion.results
                done[path] += conclusion.done
            left = {
                path: names
                for path, names in left.items()
                if found[path].is_unfinished and not (names and set(names) <= set(done[path]))
            }
            if not left or not any(conclusion.done for conclusion in found.values()):
                break
        what = watchdog.error or "ended before all tests had run"
        error = phrases.error(self.command, what, exit_) if left else None
        merged: dict[str, TestResult] = {}
        for result in (result for package in results.values() for result in package):
            reports.add(merged, result)
        return merged, error

    def _lines(self, left: Mapping[str, list[str]], done: Mapping[str, list[str]]) -> list[str]:
        """Packages that take the same filters share a command, and so run side by side."""
        alike = defaultdict(list)
        for path, names in left.items():
            skipped = filter(None, [self._go.flags.get("skip"), pattern(done.get(path, ()))])
            alike[pattern(names), "|".join(skipped)].append(path)
        return [
            self._go.line(
                paths,
                **self._shuffled,
                json=None,
                count="1",
                # Go's own limit is on a whole package. Ours is on each test.
                timeout="0",
                **{name: value for name, value in (("run", run), ("skip", skip)) if value},
            )
            for (run, skip), paths in alike.items()
        ]

    def _trace(self, version: Version, tests: list[TestResult]) -> dict[str, dict[str, list[int]]]:
        """Each package is built once, and a script starts its binary once for each test."""
        packages, limits = self._packages(version), self._workspace.settings.tests
        matcher = PathMatcher(self._workspace.clone.tree(version.tree).entries)

        def locate(file: str) -> str | None:
            path, _, name = file.rpartition("/")
            return matcher.match(f"{packages[path]}/{name}" if path in packages else file)

        # A name with a secret in it cannot be asked for.
        tests = [result for result in tests if PLACEHOLDER_PREFIX not in result.test]
        with self._scratch() as scratch:
            scripts: defaultdict[str, str] = defaultdict(str)
            for number, result in enumerate(tests):
                # Ended by its own limit, a test still writes its profile.
                limit_s = limits.hang_timeout_s + 10 * (result.duration_s or 0)
                flags = [
                    f"-test.run={pattern([result.name or ''])}",
                    f"-test.timeout={limit_s:.3f}s",
                    f"-test.coverprofile={scratch}/{number}",
                    # In the folder that `go test` gives, the counts of all runs would add up.
                    "-test.gocoverdir=",
                ]
                scripts[result.classname or ""] += f'"$@" {shlex.join(flags)} >/dev/null 2>&1\n'
            lines, tree = [], self._workspace.clone.tree(version.tree)
            # A test's fault may lie in another module of the workspace.
            modules = workspace_modules(tree, self._folder)
            covered = ",".join(dict.fromkeys([*(modules or ["./..."]), *self._go.packages]))
            for number, (path, script) in enumerate(scripts.items()):
                (file := Path(scratch, f"{number}.sh")).write_text(script)
                lines.append(
                    self._go.line([path], coverpkg=covered, exec=f"sh '{file}'", vet="off")
                )
            self._workspace.run(version, self._job(lines))
            return {
                result.test: _profile(Path(scratch, str(number)), locate)
                for number, result in enumerate(tests)
            }

    def _scratch(self) -> tempfile.TemporaryDirectory[str]:
        return tempfile.TemporaryDirectory(dir=self._workspace.files.exchange)

    def _job(self, lines: list[str]) -> Job:
        env, toolchain = offline(self._workspace)
        return Job("\n".join(lines), self._folder, env | self._go.variables, toolchain)


def _by_package(tests: Iterable[str]) -> dict[str, list[str]]:
    """No names stand for a whole package. A name with a secret is reached through its parent."""
    chosen = defaultdict(list)
    for path, _, name in (test.partition("::") for test in tests):
        shown, is_redacted, _ = name.partition(PLACEHOLDER_PREFIX)
        chosen[path].append(shown.rpartition("/")[0] if is_redacted else name)
    return {path: names if all(names) else [] for path, names in chosen.items()}


def _profile(file: Path, locate: Callable[[str], str | None]) -> dict[str, list[int]]:
    """A test that panics leaves none."""
    if file.is_symlink() or not file.is_file():
        return {}
    try:
        rows = go_profile.FORMAT.read(Source(file.name, file)).rows
    except InputError:
        return {}
    return {
        path: lines
        for row in rows
        if isinstance(row, Coverage) and (path := locate(row.path))
        if (lines := bitmaps.unpack(row.lines).tolist())
    }
