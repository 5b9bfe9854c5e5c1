"""Builds a CMake project and runs CTest, again and again until no crash hides a test."""

import dataclasses
import posixpath
import re
import shlex
import tempfile
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path, PurePosixPath

from faultlens.core.errors import CannotRunError
from faultlens.core.source.paths import PathMatcher
from faultlens.core.stacks.models import Stack
from faultlens.core.stacks.native import DIED
from faultlens.core.stacks.signature import TIMEOUT
from faultlens.execution.clone import Version
from faultlens.execution.results import RunResult, TestResult
from faultlens.execution.runners import budget, phrases, reports
from faultlens.execution.runners.build_errors import EVERYTHING, compile_error
from faultlens.execution.runners.crashes import Backtraces, with_frames, written
from faultlens.execution.runners.ctest.build import GCOV, CMakeBuild, cmake_files
from faultlens.execution.runners.ctest.command import DEFAULT, CTestCommand, pattern
from faultlens.execution.runners.ctest.report import TIMED_OUT, CTestEntry, read_report
from faultlens.execution.runners.ctest.results import CTestResults
from faultlens.execution.runners.folders import folder_with
from faultlens.execution.runners.protocol import RunSpec
from faultlens.execution.runners.words import assignments
from faultlens.execution.supervise import Exit
from faultlens.execution.workspace import Workspace
from faultlens.store.redaction.redactor import PLACEHOLDER_PREFIX, Redactor

LISTS = "CMakeLists.txt"
DECLARES_PROJECT = re.compile(r"^\s*project\s*\(", re.IGNORECASE | re.MULTILINE)
_MAX_RESTARTS = 20
# CMake cannot compile a much longer expression.
_LONGEST_PATTERN = 8000
_WHOLE_OUTPUT = str(1 << 24)
_NO_CASE = "Running 0 tests"
_HAS_TESTS = re.compile(r"\b(enable_testing\s*\(|include\s*\(\s*CTest\b)", re.IGNORECASE)
_NOT_INSTALLED = re.compile(r"Could NOT find|Could not find a package|Failed to clone|download")
# Turns gcov's listing into the name of each file, followed by its lines that ran.
_RAN = r"""awk -F: '$3 == "Source" && $2 == 0 { print } $1 ~ /[1-9]/ && $2 > 0 { print $2 + 0 }'"""


def ctest_runner(workspace: Workspace, redactor: Redactor) -> "CTestRunner | None":
    project, tree = workspace.project, workspace.clone.tree(workspace.project.commit)
    if project.command:
        is_ours = CTestCommand.parse(project.command)
        return (
            CTestRunner(workspace, redactor, project.folder, project.command) if is_ours else None
        )
    if not any(_HAS_TESTS.search(tree.text(path)) for path in cmake_files(tree)):
        return None
    # Each folder of a project has such a file.
    start = PurePosixPath(folder_with(workspace, LISTS))
    tops = (folder for folder in (start, *start.parents) if str(folder / LISTS) in tree)
    top = next((f for f in tops if DECLARES_PROJECT.search(tree.text(str(f / LISTS)))), None)
    if top is None:
        return None
    caches = (workspace.files.mount_source / top).glob("*/CMakeCache.txt")
    # A folder that the user has built has their options, and what FetchContent has downloaded.
    built = sorted((cache.parent.name != "build", cache.parent.name) for cache in caches)
    command = (
        "cmake --build {0} && ctest --test-dir {0}".format(shlex.quote(built[0][1]))
        if built
        else DEFAULT
    )
    return CTestRunner(workspace, redactor, str(top), command)


@dataclasses.dataclass(frozen=True)
class _Call:
    """One call of `ctest`."""

    # None stands for all that the command covers.
    names: Sequence[str] | None
    # Of a GoogleTest program: the cases to run, if not all, and those that have run.
    cases: Sequence[str] = ()
    done: Sequence[str] = ()


class CTestRunner:
    def __init__(self, workspace: Workspace, redactor: Redactor, folder: str, command: str) -> None:
        self._workspace, self._redactor, self._folder = workspace, redactor, folder
        self.command, self.notes = command, list[str]()
        typed, relocated = map(CTestCommand.parse, (command, workspace.relocated(command)))
        assert typed
        self._typed, self._ctest = typed, relocated or typed
        self._build = CMakeBuild(workspace, folder, self._ctest)
        self._covered = CMakeBuild(workspace, folder, self._ctest, coverage=True)
        self._runtime: str | None = None

    def run(self, version: Version, spec: RunSpec) -> RunResult:
        runtime, tree = self._cmake_version(), self._workspace.clone.tree(version.tree)
        reader = CTestResults(tree, self._redactor, self._workspace.root)
        results, error = self._run(version, spec, reader)
        if not (results := spec.chosen(results)) and not error:
            return RunResult({}, f"`{self.command}` found no tests", runtime, is_empty=True)
        kinds = {test: r.signature.type for test, r in results.items() if r.signature}
        able = {
            test: result
            for test, result in results.items()
            if test != EVERYTHING and kinds.get(test) != TIMEOUT and PLACEHOLDER_PREFIX not in test
        }
        # A crash's place is part of its signature, so it comes from the same build in every run.
        crashed = [result for test, result in able.items() if kinds.get(test) == DIED]
        results |= self._inspect(self._build, version, crashed, reader)
        if spec.trace:
            traced = budget.worth_tracing(RunResult({test: results[test] for test in able}), spec)
            results |= self._inspect(self._covered, version, traced, reader)
        return RunResult(results, error, runtime)

    def command_for(self, tests: Collection[str]) -> str:
        calls = list(_calls(tests))
        names = [name for call in calls for name in (call.names or ())[: 1 if call.cases else None]]
        cases = [case for call in calls for case in call.cases] * all(c.cases for c in calls)
        line = self._typed.typed(names, ":".join(cases))
        return phrases.as_typed(self._workspace, self._folder, line)

    def missing_dependency(self, stack: Stack) -> str | None:
        return phrases.refused_by_sandbox(self._workspace, stack)

    def _run(
        self, version: Version, spec: RunSpec, reader: CTestResults
    ) -> tuple[dict[str, TestResult], str | None]:
        limits, calls = self._workspace.settings.tests, list(_calls(spec.tests))
        only_hung = spec.tests and set(spec.tests) <= set(spec.hung)
        limit_s = limits.hang_timeout_s if only_hung else limits.test_timeout_s
        results: dict[str, TestResult] = {}
        if not calls:
            return results, None
        for _ in range(1 + _MAX_RESTARTS):
            with self._scratch() as scratch:
                lines = [shlex.join(["touch", f"{scratch}/built"])]
                for number, call in enumerate(calls):
                    lines += (
                        "rm -rf Testing",
                        f"{self._line(call, limit_s)} -T Test --no-compress-output",
                        f"cp Testing/*/Test.xml {shlex.quote(f'{scratch}/{number}.xml')}",
                    )
                exit_ = self._workspace.run(version, self._build.job(version, lines))
                if not Path(scratch, "built").exists():
                    return self._not_built(version, exit_)
                found = [read_report(Path(scratch, f"{n}.xml")) for n in range(len(calls))]
            again = []
            for call, entries in zip(calls, found, strict=True):
                for entry in entries or ():
                    ended, rest = _conclude(call, entry, reader)
                    again += [rest] if rest else []
                    for result in ended:
                        reports.add(results, result)
            spec.on_progress(len(results))
            if exit_.limit or None in found:
                break
            if not (calls := again):
                return results, None
        return results, self._error(exit_.limit or "ended before all tests had run", exit_)

    def _line(self, call: _Call, limit_s: float) -> str:
        variables = dict(self._ctest.variables)
        if call.cases or call.done:
            wanted, _, unwanted = variables.get("GTEST_FILTER", "*").partition("-")
            left_out = ":".join(filter(None, [unwanted, *call.done]))
            variables["GTEST_FILTER"] = f"{':'.join(call.cases) or wanted}-{left_out}"
        words = ["ctest", *self._ctest.test_options, "-j1", "--timeout", f"{limit_s:g}"]
        words += ["--test-output-size-passed", _WHOLE_OUTPUT]
        words += ["--test-output-size-failed", _WHOLE_OUTPUT]
        words += self._ctest.filters if call.names is None else ["-R", pattern(call.names)]
        return assignments(variables) + shlex.join(words)

    def _not_built(self, version: Version, exit_: Exit) -> tuple[dict[str, TestResult], str]:
        tree = self._workspace.clone.tree(version.tree)
        source = posixpath.normpath(posixpath.join(self._folder, self._ctest.source or "."))
        failure = compile_error(exit_.output, tree, self._redactor, source)
        if "CMake Error" in exit_.output and _NOT_INSTALLED.search(exit_.output):
            what = "needs a package that is not installed or downloaded, and tests run offline"
            return {}, self._error(what, exit_)
        if failure and (failure.path or "") in tree and not exit_.limit:
            return {EVERYTHING: failure}, self._error("could not compile the project", exit_)
        return {}, self._error(exit_.limit or "could not build the project", exit_)

    def _inspect(
        self, build: CMakeBuild, version: Version, tests: list[TestResult], reader: CTestResults
    ) -> dict[str, TestResult]:
        """Runs each test again by itself, for its backtrace, and its lines if the build has any."""
        if not tests:
            return {}
        workspace, results = self._workspace, {}
        gcov = shlex.join(["sh", str(build.path / GCOV), "-t", "-r", "-s", str(workspace.root)])
        with self._scratch() as scratch:
            backtraces = Backtraces(Path(scratch))
            lines = [backtraces.set_up]
            for number, test in enumerate(tests):
                limit_s = workspace.settings.tests.hang_timeout_s + 10 * (test.duration_s or 0)
                line = self._line(next(_calls([test.test])), limit_s)
                lines.append("find . -name '*.gcda' -exec rm {} +")
                lines.append(backtraces.around(number, f"{line} >/dev/null 2>&1"))
                lines.append(
                    f"find . -name '*.gcda' ! -path './_deps/*' -exec {gcov} {{}} + 2>/dev/null | "
                    f"{_RAN} > {shlex.quote(f'{scratch}/{number}.lines')}"
                )
            workspace.run(version, build.job(version, lines))
            matcher = PathMatcher(workspace.clone.tree(version.tree).entries)
            for number, test in enumerate(tests):
                frames, stack = reader.stacks.frames(backtraces.frames(number)), test.stack
                if stack and (build is self._build or stack.exceptions[0].frames):
                    stack = with_frames(stack, frames)
                ran = _lines(written(Path(scratch, f"{number}.lines")), matcher)
                results[test.test] = dataclasses.replace(test, stack=stack, lines=ran)
        return results

    def _cmake_version(self) -> str:
        if not self._runtime:
            head = self._workspace.clone.version(self._workspace.project.commit)
            exit_ = self._workspace.run(head, self._build.asking("ctest --version"))
            if not (found := re.search(r"ctest version (\S+)", exit_.output)):
                raise CannotRunError(self._error("could not start CTest", exit_))
            self._runtime = f"CMake {found[1]}"
        return self._runtime

    def _scratch(self) -> tempfile.TemporaryDirectory[str]:
        return tempfile.TemporaryDirectory(dir=self._workspace.files.exchange)

    def _error(self, what: str, exit_: Exit) -> str:
        return self._redactor.text(phrases.error(self.command, what, exit_))


def _calls(tests: Iterable[str] | None) -> Iterator[_Call]:
    ids = None if tests is None else list(tests)
    # A name with a secret in it cannot be asked for.
    if ids is None or any(test == EVERYTHING or PLACEHOLDER_PREFIX in test for test in ids):
        yield _Call(None)
        return
    whole, cases = list[str](), defaultdict[str, list[str]](list)
    for test in ids:
        program, _, case = test.rpartition("::")
        if program and "." in case:
            cases[program].append(case)
        else:
            whole.append(test)
    # A name of CTest's own may have the form of a case's id.
    calls = [_Call([p, *(f"{p}::{c}" for c in own)], own) for p, own in cases.items()]
    calls += [_Call(whole)] * bool(whole)
    is_long = any(len(pattern(call.names or ())) > _LONGEST_PATTERN for call in calls)
    yield from [_Call(None)] if is_long else calls


def _conclude(
    call: _Call, entry: CTestEntry, reader: CTestResults
) -> tuple[list[TestResult], _Call | None]:
    """The results of one of CTest's tests, and the call for the cases that it did not reach."""
    cases = entry.cases()
    if (call.cases or call.done) and entry.outcome == "passed" and _NO_CASE in entry.output:
        return [], None
    is_cut_short = cases and not cases[-1].outcome
    # The limit is on the whole program. Only a case that had all of it has hung.
    if is_cut_short and entry.ending == TIMED_OUT and len(cases) > 1:
        cases.pop()
        entry = dataclasses.replace(entry, outcome="passed")
    done = [*call.done, *(case.name for case in cases)]
    is_left = is_cut_short and (not call.cases or set(call.cases) - set(done))
    rest = _Call([entry.name], call.cases, done) if is_left else None
    return list(reader.of_entry(entry, cases)), rest


def _lines(listing: str, matcher: PathMatcher) -> dict[str, list[int]]:
    files, path = defaultdict[str, set[int]](set), None
    for line in listing.splitlines():
        if not line.isdigit():
            path = matcher.match(line.partition("Source:")[2])
        elif path:
            files[path].add(int(line))
    return {path: sorted(lines) for path, lines in files.items()}
