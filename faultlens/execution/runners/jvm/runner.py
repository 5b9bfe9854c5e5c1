"""Runs a project's own Maven or Gradle command, and reads the reports that it writes."""

import dataclasses
import math
import os
import re
import shlex
from collections import defaultdict
from collections.abc import Collection, Mapping
from pathlib import Path

from faultlens.core.errors import CannotRunError, InputError
from faultlens.core.git.repository import Tree
from faultlens.core.source.paths import PathMatcher
from faultlens.core.stacks.models import Stack
from faultlens.core.stacks.parse import read_failure
from faultlens.execution.clone import Version
from faultlens.execution.flakes.provocation import Trial
from faultlens.execution.results import RunResult, TestResult
from faultlens.execution.runners.build_errors import EVERYTHING, compile_error
from faultlens.execution.runners.jvm.command import with_program
from faultlens.execution.runners.jvm.compiled import Compiled
from faultlens.execution.runners.jvm.journal import FATAL, JvmJournal
from faultlens.execution.runners.jvm.observer import JavaAgent
from faultlens.execution.runners.jvm.recorded import with_recording
from faultlens.execution.runners.jvm.selection import Selector
from faultlens.execution.runners.jvm.tool import BuildTool
from faultlens.execution.runners.phrases import as_typed, error, refused_by_sandbox
from faultlens.execution.runners.protocol import RunSpec
from faultlens.execution.runners.reports import is_report, read_reports
from faultlens.execution.runners.watchdog import Watchdog
from faultlens.execution.sandboxes.job import Job
from faultlens.execution.supervise import Exit
from faultlens.execution.workspace import Workspace
from faultlens.ingest.resolve import Resolver
from faultlens.store.redaction.redactor import Redactor

# A test that takes its process down must not hide the tests after it.
_MAX_RESTARTS = 5
# A project's test data may be reports too, and the build copies it to the first two folders. In
# the last, TestNG reports every test a second time, under other names.
_NO_REPORTS = r"target/(test-)?classes|build/resources|\w+-reports/junitreports"
_REPORT = re.compile(rf"(?!(.*/)?({_NO_REPORTS})/)(.*/)?TEST-[^/]*\.xml")
_NO_DOCKER = "Could not find a valid Docker environment"


class JvmRunner:
    def __init__(self, workspace: Workspace, redactor: Redactor, tool: BuildTool) -> None:
        self._workspace, self._redactor, self._tool = workspace, redactor, tool
        self.command, self.notes = tool.command, tool.notes
        self._observer = JavaAgent(tool)
        self._selector = Selector(tool.tree)
        self._compiled = Compiled(workspace.clone, tool.COMPILED)
        self._packaging = tool.packaging()
        self._doubts_methods = True
        self._head = workspace.clone.version(workspace.project.commit)
        # The agent's keys of the tests that have run.
        self._keys: defaultdict[str, set[str]] = defaultdict(set)

    def run(self, version: Version, spec: RunSpec) -> RunResult:
        suite = self._run(version, spec)
        # Judged once each, at the commit under investigation, so that all versions run alike.
        if version.tree != self._head.tree:
            may_be_unselected = spec.tests and self._doubts_methods and suite.is_empty
            if may_be_unselected or (self._packaging and _is_unbuilt(suite)):
                before = self.command, self._selector.by_class
                self.run(self._head, RunSpec(spec.tests))
                if (self.command, self._selector.by_class) != before:
                    return self._run(version, spec)
            return suite
        if spec.tests and self._doubts_methods:
            self._doubts_methods = False
            if suite.is_empty:
                # Surefire before 2.19 cannot select several methods for TestNG or JUnit 3.
                self._selector.by_class = True
                suite = self._run(version, spec)
        if self._packaging:
            plain, packaging, self._packaging = self.command, self._packaging, None
            if _is_unbuilt(suite):
                self.command = packaging
                if not _is_unbuilt(packaged := self._run(version, spec)):
                    self.notes.append(f"a module needs another's jar, so `{packaging}` was run")
                    return packaged
                self.command = plain
        return suite

    def _run(self, version: Version, spec: RunSpec) -> RunResult:
        fatal: dict[str, str] = {}
        # Tests of an unknown framework write no events, so silence is no sign of a hang.
        watchdog = Watchdog(self._workspace, spec, restarts=_MAX_RESTARTS, silence_s=math.inf)
        for plan in watchdog.attempts():
            job, journal = self._job(version, spec, plan, fatal), JvmJournal(self._redactor)
            exit_ = watchdog.run(version, job, plan / "journals", journal)
            journal.conclude()
            if exit_.status is None or journal.fatal.keys() <= fatal.keys():
                break
            fatal |= journal.fatal
        if journal.foreign:
            name, archive = min(journal.foreign.items())
            raise CannotRunError(
                f"the tests load {name} from {archive} and not from the repository, so no run "
                "of them would say anything about a commit or a patch; build its module too"
            )
        tree = self._workspace.clone.tree(version.tree)
        try:
            reported = read_reports(self._reports(), tree, self._redactor)
        except InputError as error:
            return RunResult({}, self._error(exit_, f"left a broken report ({error})"))
        results = self._observed(reported.values(), journal, [*fatal.values()], tree)
        # A command may hide the build's status, as a pipe does.
        may_have_failed = exit_.status != 0 or not reported
        if may_have_failed and (failure := compile_error(exit_.output, tree, self._redactor)):
            results[EVERYTHING] = failure
        elif reported and exit_.status == 0:
            self._compiled.keep(version)
        if spec.trace:
            self._explain_missing_lines(journal, has_run=bool(reported))
        suite = self._suite(spec.chosen(results), exit_, journal, watchdog.error)
        return dataclasses.replace(suite, can_record=bool(journal.java))

    def command_for(self, tests: Collection[str]) -> str:
        picks = self._selector.picks(tests)
        arguments = [*(self._tool.selecting(picks) if picks else []), *self._shuffling(tests)]
        command = " ".join([self.command, *map(shlex.quote, arguments)])
        return as_typed(self._workspace, self._workspace.project.folder, command)

    def missing_dependency(self, stack: Stack) -> str | None:
        """A dependency that is not cached stops the build, so it is a run's `error`."""
        if any(_NO_DOCKER in (raised.message or "") for raised in stack.exceptions):
            return "it needs a container engine, which it cannot reach here"
        return refused_by_sandbox(self._workspace, stack)

    def _shuffling(self, tests: Collection[str]) -> list[str]:
        """Under a provocation's seed, chosen tests keep the order that they are given in."""
        if not (seed := Trial.in_effect(self._workspace.pinned).words.get("shuffle")):
            return []
        picks = (pick for test in tests for pick in sorted(self._selector.picks([test]) or ()))
        classes = dict.fromkeys(pick.owner.partition("$")[0] for pick in picks)
        return self._tool.shuffling(seed, list(classes))

    def _job(self, version: Version, spec: RunSpec, plan: Path, fatal: Collection[str]) -> Job:
        """Writes the agent's instructions into the folder `plan`."""
        workspace, tool, limits = self._workspace, self._tool, self._workspace.settings.tests
        picks = None if spec.tests is None else self._selector.picks(spec.tests)
        parts: dict[str, Collection[object]] = {
            "limits": [limits.test_timeout_s, limits.hang_timeout_s],
            "hung": [key for test in spec.hung for key in self._keys[test]],
            "fatal": fatal,
            "trace": ["yes"] if spec.trace else [],
            "record": [] if spec.record is None else ["yes"],
            "focus": [path.rpartition("/")[2] for path in spec.record or ()],
        }
        invocation = tool.invocation(plan, picks, self._observer.option(plan, version, parts))
        # Our arguments must follow the user's, wherever in their command the tool is run.
        program = shlex.quote(str(tool.program))
        ours = shlex.join([*invocation.arguments, *self._shuffling(spec.tests or ())])
        command = self._compiled.restoring(version, plan, workspace.root) + with_program(
            workspace.relocated(self.command), tool.PROGRAM, shlex.quote(str(plan / "build"))
        )
        (plan / "build").write_text(f'#!/bin/sh\nexec {program} "$@" {ours}\n', "utf-8")
        (plan / "build").chmod(0o755)
        env = {
            "JAVA_HOME": str(tool.java_home),
            "PATH": os.pathsep.join([str(tool.java_home / "bin"), os.environ.get("PATH", "")]),
            **_after_the_users(workspace, invocation.env),
        }
        toolchain = [*tool.toolchain(), *self._observer.libraries]
        return Job(command, workspace.project.folder, env, toolchain)

    def _reports(self) -> list[Path]:
        clone = self._workspace.clone
        names = filter(_REPORT.fullmatch, clone.git.names("ls-files", "-z", "--others"))
        return list(filter(is_report, (clone.root / name for name in names)))

    def _observed(
        self, reported: Collection[TestResult], journal: JvmJournal, fatal: list[str], tree: Tree
    ) -> dict[str, TestResult]:
        """With their lines and their true errors, in the order that they ran."""
        matcher, stacks = PathMatcher(tree.entries), Resolver(tree, self._redactor).stacks
        results, position = [], 0
        for result in reported:
            lines: defaultdict[str, set[int]] = defaultdict(set)
            for node in (nodes := journal.nodes(result)):
                position = node.position
                self._keys[result.test].add(node.key)
                if node.owner:
                    self._selector.learn(result.test, node.owner, node.method)
                for file, numbers in node.lines.items():
                    if path := matcher.match(file):
                        lines[path].update(numbers)
            result = dataclasses.replace(
                result,
                lines={path: sorted(numbers) for path, numbers in lines.items()},
                # Of tests that share a name, it is not known which the report's failure is.
                visits=list(nodes[0].visits_as(result.test, matcher)) if len(nodes) == 1 else [],
            )
            if (stand_in := FATAL.search(result.details or "")) and int(stand_in[1]) < len(fatal):
                trace = self._redactor.text(fatal[int(stand_in[1])])
                summary = trace.partition("\n")[0]
                stack = stacks.stack(read_failure(trace, *summary.split(": ", 1)))
                result = dataclasses.replace(
                    result, outcome="errored", stack=stack, summary=summary, details=trace
                )
            if len(nodes) == 1 and nodes[0].recorded:
                result = with_recording(result, nodes[0].recorded, tree, matcher)
            results.append((position, result))
        return {result.test: result for _, result in sorted(results, key=lambda pair: pair[0])}

    def _explain_missing_lines(self, journal: JvmJournal, *, has_run: bool) -> None:
        fetch = self._tool.fetching_asm()
        if not self._observer.libraries:
            note = f"no lines were collected, since ASM 9 is not in the cache; `{fetch}` fetches it"
        elif journal.unobserved:
            note = f"some lines were not collected ({journal.unobserved[0]}); try `{fetch}`"
        elif has_run and not journal.java:
            note = "no lines were collected, since neither JUnit 4 or later nor TestNG runs them"
        else:
            return
        if note not in self.notes:
            self.notes.append(note)

    def _suite(
        self, results: dict[str, TestResult], exit_: Exit, journal: JvmJournal, given_up: str | None
    ) -> RunResult:
        has_built = exit_.status == 0 or bool(results)
        runtime = f"Java {journal.java or self._tool.java_version}" if has_built else None
        if given_up:
            what = given_up
        elif EVERYTHING in results:
            what = "could not compile the project"
        elif (exit_.status or not results) and (
            missing := self._tool.NOT_CACHED.search(exit_.output)
        ):
            why = (
                f"`{self.command}` needs something that is not in ~/{self._tool.CACHE}, and tests "
                f"run offline. Run it once in {self._workspace.files.checkout} with the network "
                f"on, to fetch that. It printed: {missing[1][:400]}"
            )
            return RunResult(results, self._redactor.text(why), runtime)
        elif journal.fatal or (exit_.status and not self._tool.only_tests_failed(exit_.output)):
            what = f"ended with status {exit_.status} before all tests had run"
        elif not results:
            return RunResult({}, f"`{self.command}` found no tests", runtime, is_empty=True)
        else:
            return RunResult(results, None, runtime)
        return RunResult(results, self._error(exit_, what), runtime)

    def _error(self, exit_: Exit, what: str) -> str:
        """Both tools end with advice that is the same for every failure, so the cause is sought."""
        lines = exit_.output.strip().splitlines()
        causes = (i for i, line in enumerate(lines) if re.search(r"BUILD FAILURE|went wrong", line))
        start = next(causes, None)
        if start is not None:
            cause = [line for line in lines[start : start + 12] if not line.startswith("[INFO]")]
            exit_ = dataclasses.replace(exit_, output="\n".join(cause or lines[start:]))
        return self._redactor.text(error(self.command, what, exit_))


def _after_the_users(workspace: Workspace, env: Mapping[str, str]) -> dict[str, str]:
    """Our variables, with the JVM options that the tests have been given before ours."""
    grants = (*workspace.inherited, *workspace.project.allowed)
    given = {grant.name: grant.value for grant in grants if grant.kind == "variable"}
    listed = (name for name in env if name.endswith(("_OPTS", "_OPTIONS")) and name in given)
    return {**env, **{name: f"{given[name]} {env[name]}" for name in listed}}


def _is_unbuilt(suite: RunResult) -> bool:
    return EVERYTHING in suite.results or "Could not resolve dependencies" in (suite.error or "")
