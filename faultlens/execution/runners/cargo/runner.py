"""Runs `cargo test` with the project's options, again and again until no crash hides a test."""

import dataclasses
import math
import posixpath
import re
import shlex
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

from faultlens.core.errors import CannotRunError
from faultlens.core.source.paths import PathMatcher
from faultlens.core.stacks.models import Stack
from faultlens.core.stacks.native import DIED
from faultlens.core.stacks.signature import TIMEOUT
from faultlens.execution.clone import Version
from faultlens.execution.results import RunResult, TestResult
from faultlens.execution.runners import budget, phrases, reports
from faultlens.execution.runners.build_errors import EVERYTHING, compile_error
from faultlens.execution.runners.cargo import launcher, manifests
from faultlens.execution.runners.cargo.command import CargoTest
from faultlens.execution.runners.cargo.events import Binary, CargoEvents, as_event
from faultlens.execution.runners.cargo.inspection import INSTRUMENTER, Inspection
from faultlens.execution.runners.cargo.results import CargoResults
from faultlens.execution.runners.cargo.toolchain import CargoBuilds, llvm_tools
from faultlens.execution.runners.folders import folder_with
from faultlens.execution.runners.programs import toolchain_of
from faultlens.execution.runners.protocol import RunSpec
from faultlens.execution.runners.watchdog import Watchdog
from faultlens.execution.runners.words import assignments
from faultlens.execution.sandboxes.job import Job
from faultlens.execution.supervise import Exit
from faultlens.execution.workspace import Workspace
from faultlens.store.redaction.redactor import PLACEHOLDER_PREFIX, Redactor

_MAX_RESTARTS = 20
_NOT_DOWNLOADED = re.compile(r"--offline|offline mode|failed to download|--frozen was specified")
_DOCTEST_ID = re.compile(r"(.+?) - (.+?)(?: #\d+)?")
_NO_DOCTEST = ["--exact", "none"]


def cargo_runner(workspace: Workspace, redactor: Redactor) -> "CargoRunner | None":
    folder = folder_with(workspace, manifests.MANIFEST)
    tree = workspace.clone.tree(workspace.project.commit)
    command = workspace.project.command or manifests.default_command(tree, folder)
    if not workspace.project.command and posixpath.normpath(f"{folder}/Cargo.toml") not in tree:
        return None
    if not CargoTest.parse(command) or manifests.is_cross_compiled(tree, folder):
        return None
    return CargoRunner(workspace, redactor, folder, command)


@dataclass
class _Wanted:
    """The tests that are yet to run."""

    # The names to run in a binary, or None for all that the command covers.
    binaries: dict[str, list[str] | None]
    # Whether that goes for the binaries that are not listed too.
    others: bool
    # The harness's filters for the doctests, or None to run none.
    doctests: list[str] | None


class CargoRunner:
    def __init__(self, workspace: Workspace, redactor: Redactor, folder: str, command: str) -> None:
        self._workspace, self._redactor, self._folder = workspace, redactor, folder
        self.command, self.notes = command, list[str]()
        typed, relocated = map(CargoTest.parse, (command, workspace.relocated(command)))
        assert typed
        self._typed, self._cargo = typed, relocated or typed
        self._builds = CargoBuilds(workspace)
        self._compiler: dict[str, str] = {}
        self._binaries: dict[str, Binary] = {}

    def run(self, version: Version, spec: RunSpec) -> RunResult:
        runtime = f"Rust {self._about_compiler()['release']}"
        if spec.tests is not None and not spec.tests:
            return RunResult({}, f"`{self.command}` found no tests", runtime, is_empty=True)
        tree = self._workspace.clone.tree(version.tree)
        reader = CargoResults(tree, self._redactor, self._workspace.root, self._folder)
        results, error = self._run(version, spec, reader)
        if not (results := spec.chosen(results)) and not error:
            return RunResult({}, f"`{self.command}` found no tests", runtime, is_empty=True)
        suite = RunResult(results, error and self._redactor.text(error), runtime)
        return dataclasses.replace(
            suite, results=results | self._inspect(version, spec, suite, reader)
        )

    def command_for(self, tests: Collection[str]) -> str:
        wanted, ids = self._wanted(tests), {b for b in self._binaries if b} or None
        names = [
            name
            for binary, chosen in wanted.binaries.items()
            for name in chosen or ()
            if ids is None or binary in ids
        ]
        if wanted.others or not (names or wanted.doctests):
            arguments = self._typed.filters
        else:
            arguments = [*names, *(["--exact"] if wanted.doctests is None else wanted.doctests)]
        line = self._typed.line(
            ["--no-fail-fast"] * (len(tests) > 1), list(dict.fromkeys(arguments))
        )
        return phrases.as_typed(
            self._workspace, self._folder, assignments(self._typed.variables) + line
        )

    def missing_dependency(self, stack: Stack) -> str | None:
        """A crate that is not downloaded stops the build, so it is a run's `error`."""
        return phrases.refused_by_sandbox(self._workspace, stack)

    def _run(
        self, version: Version, spec: RunSpec, reader: CargoResults
    ) -> tuple[dict[str, TestResult], str | None]:
        tree = self._workspace.clone.tree(version.tree)
        whole, wanted = set(manifests.without_harness(tree)), self._wanted(spec.tests)
        # The first build may be silent for long.
        watchdog = Watchdog(self._workspace, spec, restarts=_MAX_RESTARTS, silence_s=math.inf)
        results: dict[str, TestResult] = {}
        for folder in watchdog.attempts():
            events, job = (
                CargoEvents(self._redactor),
                self._test_job(version, folder, wanted, whole),
            )
            exit_ = watchdog.run(version, job, folder, events, as_event)
            exit_ = dataclasses.replace(exit_, output="\n".join([*events.output, exit_.output]))
            if not events.is_built and not watchdog.error:
                return self._not_built(version, exit_, reader)
            found = [r for b in events.binaries for r in reader.of_binary(b, watchdog.overdue)]
            for result in (*found, *reader.of_doctests(events.doctests, watchdog.overdue)):
                reports.add(results, result)
            for binary in events.binaries:
                self._binaries[binary.id] = binary
                wanted.binaries[binary.id] = _left(binary, wanted.binaries.get(binary.id))
            if events.doctests.unfinished:
                return results, self._error(watchdog.error or "was ended in a doctest", exit_)
            if exit_.status is not None:
                if exit_.status and not any(t.outcome == "failed" for t in events.doctests.tests):
                    return results, self._error("ended before all tests had run", exit_)
                left = {b.id: wanted.binaries[b.id] for b in events.binaries}
                if not any(left.values()):
                    return results, None
                wanted = _Wanted(left, False, None)
        return results, self._error(watchdog.error or "ended before all tests had run", exit_)

    def _wanted(self, tests: Iterable[str] | None) -> _Wanted:
        ids = None if tests is None else list(tests)
        # A name with a secret in it cannot be asked for.
        if ids is None or any(test == EVERYTHING or PLACEHOLDER_PREFIX in test for test in ids):
            return _Wanted({}, True, self._cargo.filters)
        names, doctests = defaultdict[str, list[str]](list), []
        for test in ids:
            if doctest := _DOCTEST_ID.fullmatch(test):
                # rustdoc splits its arguments at spaces.
                doctests.append(doctest[2] if re.fullmatch(r"[\w:]+", doctest[2]) else doctest[1])
                continue
            # Whether the second part is a binary or a module of the library cannot be seen.
            parts = test.split("::")
            for count in range(1, min(len(parts), 2) + 1):
                names["::".join(parts[:count])].append("::".join(parts[count:]))
        binaries = {binary: chosen if all(chosen) else None for binary, chosen in names.items()}
        return _Wanted(binaries, False, doctests or None)

    def _test_job(self, version: Version, folder: Path, wanted: _Wanted, whole: set[str]) -> Job:
        cargo, host = self._cargo, self._about_compiler()["host"]
        everything = launcher.running([*cargo.switches, *cargo.filters], lists=True)
        scripts = {}
        for binary, names in (
            dict.fromkeys(whole if wanted.others else ()) | wanted.binaries
        ).items():
            if names is None:
                own = launcher.running_whole([*cargo.switches, *cargo.filters])
                scripts[binary] = own if binary in whole else everything
            else:
                chosen = launcher.running([*cargo.switches, "--exact", *names])
                scripts[binary] = chosen if names and binary not in whole else ""
        options = launcher.write_launcher(folder, host, scripts, everything * wanted.others)
        return self._job(version, folder, options, wanted.doctests)

    def _job(
        self, version: Version, folder: Path, options: list[str], doctests: list[str] | None
    ) -> Job:
        self._builds.prepare(version)
        options = [*options, "--no-fail-fast", "--message-format=json-render-diagnostics"]
        options += ["--tests"] * (doctests is None and not self._cargo.names_targets)
        arguments = [*launcher.AS_JSON, *(_NO_DOCTEST if doctests is None else doctests)]
        tree = self._workspace.clone.tree(version.tree)
        top = self._workspace.root / manifests.workspace_root(tree, self._folder)
        target = shlex.quote(str(top / "target"))
        lines = [
            f"exec >> {shlex.quote(str(folder / launcher.EVENTS))} 2>&1",
            # For tests that start the project's programs by their usual path.
            f'[ -e {target} ] || ln -s "$CARGO_TARGET_DIR" {target}',
            *self._own_lock_file(version, top, folder),
            self._cargo.line(options, arguments),
        ]
        env = {
            # A crate's name, so that the harness takes its unstable options but the compiler none.
            "RUSTC_BOOTSTRAP": "faultlens",
            **self._cargo.variables,
            "CARGO_TARGET_DIR": str(self._builds.folder.path),
            "CARGO_TERM_COLOR": "never",
        }
        return self._builds.offline(Job("\n".join(lines), self._folder, env, []))

    def _own_lock_file(self, version: Version, top: Path, folder: Path) -> list[str]:
        """A library may not commit its Cargo.lock. The user's has the crates that they run with."""
        workspace = self._workspace
        path = str((top / "Cargo.lock").relative_to(workspace.root))
        source = workspace.files.mount_source / path
        trees = (workspace.clone.tree(tree) for tree in (version.tree, workspace.project.commit))
        if any(path in tree for tree in trees) or source.is_symlink() or not source.is_file():
            return []
        copy = shutil.copyfile(source, folder / "launcher" / "Cargo.lock")
        return [shlex.join(["cp", str(copy), str(top)])]

    def _not_built(
        self, version: Version, exit_: Exit, reader: CargoResults
    ) -> tuple[dict[str, TestResult], str]:
        tree = self._workspace.clone.tree(version.tree)
        failure = compile_error(exit_.output, tree, self._redactor, reader.workspace_root)
        if failure and (failure.path or "") in tree:
            return {EVERYTHING: failure}, self._error("could not compile the project", exit_)
        if _NOT_DOWNLOADED.search(exit_.output):
            what = "needs a crate that is not downloaded, and tests run offline; run `cargo fetch`"
            return {}, self._error(what, exit_)
        return {}, self._error("could not build the project", exit_)

    def _inspect(
        self, version: Version, spec: RunSpec, suite: RunResult, reader: CargoResults
    ) -> dict[str, TestResult]:
        """The results that gain a backtrace or lines. A crash's place is part of its signature."""
        kinds = {test: r.signature.type for test, r in suite.results.items() if r.signature}
        able = {
            test: result
            for test, result in suite.results.items()
            if result.classname and result.scope == "test" and kinds.get(test) != TIMEOUT
            if PLACEHOLDER_PREFIX not in test
        }
        tests = budget.worth_tracing(RunResult(able), spec) if spec.trace else []
        llvm = self._llvm_tools() if tests else None
        tests = [test for test in tests if llvm or test.failed]
        tests += (r for test, r in able.items() if kinds.get(test) == DIED and r not in tests)
        if not tests:
            return {}
        with tempfile.TemporaryDirectory(dir=self._workspace.files.exchange) as scratch:
            inspection = Inspection(Path(scratch), tests, llvm)
            spare_s = self._workspace.settings.tests.hang_timeout_s
            scripts = inspection.scripts(self._cargo.switches, spare_s)
            options = launcher.write_launcher(
                Path(scratch), self._about_compiler()["host"], scripts
            )
            job = self._job(version, Path(scratch), options, None)
            job = dataclasses.replace(job, command=f"{inspection.backtraces.set_up}\n{job.command}")
            self._workspace.run(version, self._instrumented(job, llvm) if llvm else job)
            matcher = PathMatcher(self._workspace.clone.tree(version.tree).entries)
            inspected = inspection.read(reader, self._binaries, matcher)
        if llvm and not any(result.lines for result in inspected.values()):
            self._note("no lines were collected, since the build with coverage gave none")
        return inspected

    def _instrumented(self, job: Job, llvm: tuple[Path, Path]) -> Job:
        wrapper = self._workspace.files.exchange / "instrument-coverage"
        script = shlex.quote(str(wrapper))
        write = f"printf %s {shlex.quote(INSTRUMENTER)} > {script}; chmod +x {script}"
        return dataclasses.replace(
            job,
            command=f"{write}\n{job.command}",
            env={
                **job.env,
                "RUSTC_WORKSPACE_WRAPPER": str(wrapper),
                "LLVM_PROFILE_FILE": "/dev/null",
            },
            toolchain=[
                *job.toolchain,
                *(path for tool in llvm for path in toolchain_of(str(tool))),
            ],
        )

    def _llvm_tools(self) -> tuple[Path, Path] | None:
        about = self._about_compiler()
        version = about.get("LLVM version", "").partition(".")[0]
        if not (tools := llvm_tools(about["sysroot"], about["host"], version)):
            self._note(
                f"no lines were collected, since llvm-cov {version} is not installed; "
                "`rustup component add llvm-tools` installs it"
            )
        return tools

    def _about_compiler(self) -> dict[str, str]:
        if not self._compiler:
            rustc = shlex.join(["rustc", *self._cargo.start[1:-1]])
            script = f'{rustc} -vV && echo "sysroot: $({rustc} --print sysroot)"'
            head = self._workspace.clone.version(self._workspace.project.commit)
            job = self._builds.offline(Job(script, self._folder, self._cargo.variables, []))
            exit_ = self._workspace.run(head, job)
            about = dict(re.findall(r"(?m)^([\w -]+): (.*)$", exit_.output))
            if exit_.status != 0 or not {"release", "host", "sysroot"} <= about.keys():
                raise CannotRunError(self._error("could not start the Rust compiler", exit_))
            self._compiler = about
        return self._compiler

    def _note(self, note: str) -> None:
        if note not in self.notes:
            self.notes.append(note)

    def _error(self, what: str, exit_: Exit) -> str:
        return self._redactor.text(phrases.error(self.command, what, exit_))


def _left(binary: Binary, asked: list[str] | None) -> list[str]:
    """The tests that a crash or a hang has kept from running."""
    started = {test.name for test in binary.tests}
    is_cut_short = binary.unfinished or binary.status is None
    return [name for name in asked or binary.listed if is_cut_short and name not in started]
