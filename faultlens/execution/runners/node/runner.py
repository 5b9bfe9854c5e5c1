"""Runs a Node project's own test command with the collector loaded into it."""

import copy
import dataclasses
import json
import re
import shlex
import shutil
import tempfile
from collections.abc import Collection
from pathlib import Path, PurePosixPath
from typing import Self

from faultlens.core.errors import CannotRunError
from faultlens.core.source.roles import is_test_path
from faultlens.core.stacks.models import Stack
from faultlens.execution.clone import Version
from faultlens.execution.exchange import write_plan
from faultlens.execution.missing_modules import NODE_NOT_FOUND, missing_modules
from faultlens.execution.results import RunResult
from faultlens.execution.runners import budget, phrases
from faultlens.execution.runners.folders import folder_with
from faultlens.execution.runners.node import managers
from faultlens.execution.runners.node.instrumenting import Function, with_recording
from faultlens.execution.runners.node.journal import NodeJournal
from faultlens.execution.runners.node.manifest import PackageJson, package_manager, packages_in
from faultlens.execution.runners.programs import toolchain_of
from faultlens.execution.runners.protocol import RunSpec
from faultlens.execution.runners.watchdog import Watchdog
from faultlens.execution.sandboxes.job import Job
from faultlens.execution.supervise import Exit
from faultlens.execution.workspace import Workspace
from faultlens.store.redaction.redactor import PLACEHOLDER_PREFIX, Redactor

# Test scripts often start with one. It runs with the whole suite, and would only slow a rerun.
_LINTERS = ("eslint", "oxlint", "prettier", "standard", "stylelint", "tslint", "xo")
_MAX_RESTARTS = 20


class NodeRunner:
    def __init__(self, workspace: Workspace, redactor: Redactor, found: str | None = None) -> None:
        self._workspace, self._redactor = workspace, redactor
        self._tree = workspace.clone.tree(workspace.project.commit)
        self._folder = folder_with(workspace, "package.json")
        manifest = PackageJson.of(self._tree, self._folder)
        self._declared = manifest.dependencies | PackageJson.of(self._tree, ".").dependencies
        manager = package_manager(self._tree, self._folder)
        self.command = workspace.project.command or found or manifest.test_command(manager)
        self.notes: list[str] = []
        self._tool: str | None = None
        # By test, the files that it ran when it was first traced.
        self._files_run: dict[str, set[str]] = {}
        self._exchange = Path(tempfile.mkdtemp(prefix="node-", dir=workspace.files.exchange))
        self._job = self._make_job()

    def run(self, version: Version, spec: RunSpec) -> RunResult:
        self._refuse_foreign_code()
        if spec.record is not None:
            return self._record(version, spec)
        suite = spec.plain or self._run(version, spec, trace=False)[0]
        if not spec.trace or not (chosen := budget.worth_tracing(suite, spec)):
            return suite
        again = RunSpec(dict.fromkeys((result.test for result in chosen), "test"), hung=spec.hung)
        traced, lines = self._run(version, again, trace=True)
        # The lines of a test that went another way this time explain nothing.
        alike = [r.test for r in chosen if r.test in traced.having(r.outcome)]
        return budget.with_lines(suite, {test: lines.get(test, {}) for test in alike})

    def moved_to(self, workspace: Workspace) -> Self:
        other = copy.copy(self)
        other._workspace = workspace
        return other

    def command_for(self, tests: Collection[str]) -> str:
        ids = [test.split("::") for test in tests]
        folder = PurePosixPath(self._folder)
        files = dict.fromkeys(
            str(file.relative_to(folder) if file.is_relative_to(folder) else file)
            for file in (PurePosixPath(parts[0]) for parts in ids)
        )
        # Every tool and version takes the last title as a filter. A redacted one cannot be typed.
        titles = [parts[-1].partition(PLACEHOLDER_PREFIX)[0] if parts[1:] else "" for parts in ids]
        titles = [re.sub(r" #\d+$", "", title) for title in titles]
        pattern = "|".join(re.sub(r"[\\^$.*+?()[\]{}|/]", r"\\\g<0>", title) for title in titles)
        if self._tool == "node:test":
            # Its options must stand before the files, so they cannot be added to a script.
            command = "node --test"
            words = [*([f"--test-name-pattern={pattern}"] if all(titles) else []), *files]
        else:
            is_makes = self.command.startswith("make ")
            command = f"npx {self._tool}" if is_makes and self._tool else self.command
            command += " --" if re.match(r"npm (?!.* --( |$))", command) else ""
            filters = ["-g" if self._tool == "mocha" else "-t", pattern]
            if self._tool == "ava":
                filters = [f"--match={title}*" for title in titles]
            words = [*files, *(filters if all(titles) else [])]
        return phrases.as_typed(self._workspace, self._folder, f"{command} {shlex.join(words)}")

    def missing_dependency(self, stack: Stack) -> str | None:
        message = stack.exceptions[0].summary
        if NODE_NOT_FOUND.search(message) and (built := self._built_folder_in(message)):
            return f"it imports from {built}, which is not committed; build it in the test command"
        for (package,) in missing_modules(message):
            if package in self._declared and not self._is_installed(package):
                return f"the package {package} is required by package.json but not installed"
        return phrases.refused_by_sandbox(self._workspace, stack)

    def _record(self, version: Version, spec: RunSpec) -> RunResult:
        """Only files that the tests run are rewritten: the others are many, and some are data."""
        tests = spec.tests or {}
        if not tests or not tests.keys() <= self._files_run.keys():
            _, lines = self._run(version, RunSpec(spec.tests, hung=spec.hung), trace=True)
            for test in tests:
                within = (own for id_, own in lines.items() if id_.startswith(f"{test}::"))
                self._files_run.setdefault(test, set()).update(*within)
        paths = {path for path in spec.record or () if not is_test_path(path)}
        for test in tests or self._files_run:
            paths |= {test.partition("::")[0], *self._files_run[test]}
        rewritten = with_recording(self._workspace.clone, version, paths)
        return self._run(version, spec, trace=False, rewritten=rewritten)[0]

    def _run(
        self,
        version: Version,
        spec: RunSpec,
        *,
        trace: bool,
        rewritten: tuple[Version, list[Function]] | None = None,
    ) -> tuple[RunResult, dict[str, dict[str, list[int]]]]:
        """With `rewritten`, that runs in the version's place, and its functions are recorded."""
        running, functions = rewritten or (version, [])
        running = managers.as_installed(self._workspace, running)
        journal = NodeJournal(self._workspace.clone.tree(version.tree), self._redactor)
        watchdog = Watchdog(self._workspace, spec, restarts=_MAX_RESTARTS)
        for folder in watchdog.attempts():
            plan = self._write_plan(version, spec, folder, journal.done, functions, trace=trace)
            job = dataclasses.replace(self._job, env={**self._job.env, "FAULTLENS_PLAN": str(plan)})
            exit_ = watchdog.run(running, job, folder, journal)
            is_cut_short = journal.conclude(exit_, watchdog.overdue)
            is_answered = spec.tests and spec.tests.keys() <= journal.results.keys()
            if not is_cut_short or is_answered:
                break
        if not journal.tool and managers.NOT_DOWNLOADED.search(exit_.output):
            raise CannotRunError(
                f"Corepack has not downloaded the package manager that `{self.command}` needs; "
                "run `corepack install` in the project"
            )
        self._tool = journal.tool or self._tool
        for test, lines in journal.lines.items() if trace else ():
            self._files_run.setdefault(test, set(lines))
        runtime = journal.node and f"Node {journal.node}"
        fault = None if is_answered else watchdog.error or _fault(journal, exit_)
        if not fault and not journal.results:
            return RunResult({}, f"`{self.command}` found no tests", runtime, is_empty=True), {}
        run_error = fault and self._redactor.text(phrases.error(self.command, fault, exit_))
        return RunResult(journal.results, run_error, runtime, can_record=True), journal.lines

    def _write_plan(
        self,
        version: Version,
        spec: RunSpec,
        journal: Path,
        done: list[str],
        functions: list[Function],
        *,
        trace: bool,
    ) -> Path:
        # "." is an error that belongs to no file.
        tests = None if "." in (spec.tests or ()) else spec.tests
        plan = {
            "root": str(self._workspace.root),
            "journal": str(journal),
            # A transform can depend on files that are not in its key, such as a Babel plugin.
            "cache": str(self._exchange / "cache" / version.tree),
            "select": None if tests is None else list(tests),
            # The collector knows a test with a secret in its id only by the part before it.
            "prefixes": [
                test.partition(PLACEHOLDER_PREFIX)[0]
                for test in tests or ()
                if PLACEHOLDER_PREFIX in test
            ],
            "done": done,
            "trace": trace,
            "record": spec.record is not None
            and {
                "functions": list(map(dataclasses.astuple, functions)),
                "focus": list(spec.record),
            },
            # For the files that Vitest transforms, which cannot rely on their own place.
            "collector": f"{self._exchange}/collector/",
            "linters": () if spec.tests is None else _LINTERS,
        }
        return write_plan(self._workspace, plan)

    def _make_job(self) -> Job:
        workspace, collector = self._workspace, self._exchange / "collector"
        shutil.copytree(Path(__file__).with_name("collector"), collector)
        (collector / "node").chmod(0o755)
        preload = f"--require {json.dumps(str(collector / 'preload.cjs'), ensure_ascii=False)}"
        env, toolchain = managers.offline(workspace)
        env |= {
            "NODE_OPTIONS": preload,
            "FAULTLENS_PRELOAD": preload,
        }
        path = [collector, *(workspace.root / folder / ".bin" for folder in self._module_folders())]
        path.append(managers.links(workspace))
        script = [
            'FAULTLENS_NODE=$(command -v node) || { echo "node: not found"; exit 127; }',
            f'export FAULTLENS_NODE PATH={shlex.quote(":".join(map(str, path)))}:"$PATH"',
            workspace.relocated(self.command),
        ]
        toolchain += (path for word in self.command.split()[:1] for path in toolchain_of(word))
        return Job("\n".join(script), self._folder, env, toolchain)

    def _module_folders(self) -> list[PurePosixPath]:
        folder = PurePosixPath(self._folder)
        return [place / "node_modules" for place in (folder, *folder.parents)]

    def _built_folder_in(self, message: str) -> str | None:
        """A folder that the user's checkout has and the commit lacks, such as `dist`."""
        checkout = self._workspace.files.checkout
        for name in re.findall(r"/(\w[\w.-]*)", message.replace(str(self._workspace.root), "")):
            folder = str(PurePosixPath(self._folder, name))
            is_committed = any(path.startswith(f"{folder}/") for path in self._tree.entries)
            if name != "node_modules" and (checkout / folder).is_dir() and not is_committed:
                return folder
        return None

    def _is_installed(self, package: str) -> bool:
        mount_source = self._workspace.files.mount_source
        return any((mount_source / folder / package).exists() for folder in self._module_folders())

    def _refuse_foreign_code(self) -> None:
        """A workspace's packages are links. Only a sandbox makes them lead into the clone."""
        mount_source = self._workspace.files.mount_source
        if self._workspace.sandbox.isolates:
            return
        packages = packages_in(self._tree)
        within = (
            PurePosixPath(f) for f in packages if PurePosixPath(f).is_relative_to(self._folder)
        )
        names = self._declared.union(*(package.dependencies for package in packages.values()))
        for folder in (*self._module_folders(), *(place / "node_modules" for place in within)):
            for target in ((mount_source / folder / name).resolve() for name in names):
                if target.is_relative_to(mount_source) and "node_modules" not in target.parts:
                    raise CannotRunError(
                        f"without a sandbox the tests would import {target} and not the clone's, "
                        "so no run of them would say anything about a commit or a patch"
                    )


def _fault(journal: NodeJournal, exit_: Exit) -> str | None:
    ended = f"ended with status {exit_.status}"
    if not journal.tool:
        return f"{ended} without running Jest, Vitest, Mocha, AVA or node:test"
    if not journal.is_complete:
        return f"{ended} before all tests had run"
    # The collector ends a tool with status 0 once its failures are on record.
    return f"{ended} for another reason than a failing test" if exit_.status else None
