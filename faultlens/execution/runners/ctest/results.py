"""Makes test results of what CTest reported."""

import dataclasses
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path, PurePosixPath

from faultlens.core.git.repository import Tree
from faultlens.core.source.roles import is_test_path
from faultlens.core.stacks.models import Frame, Raised, Stack
from faultlens.core.stacks.native import signal_named
from faultlens.core.stacks.parse import find_stacks
from faultlens.execution.results import TestResult
from faultlens.execution.runners import phrases, printed
from faultlens.execution.runners.ctest.build import SOURCES
from faultlens.execution.runners.ctest.report import TIMED_OUT, CTestEntry, GoogleCase
from faultlens.ingest.resolve import Resolver
from faultlens.store.redaction.redactor import Redactor

_DETAILS_KEPT = 20_000
_DEFINITION = re.compile(r"^[ \t]*(?:TYPED_)?TEST(?:_[FP])?\(\s*(\w+)\s*,\s*(\w+)", re.MULTILINE)
# Such as `Small/Fees.AreCharged/0`.
_CASE = re.compile(r"(?:\w+/)?(\w+)(?:/\w+)?\.(\w+)(?:/.*)?")


class CTestResults:
    def __init__(self, tree: Tree, redactor: Redactor, root: Path) -> None:
        """`root` is where the job finds the clone."""
        self._tree, self._redactor, self._root = tree, redactor, root
        self.stacks = Resolver(tree, redactor).stacks

    def of_entry(self, entry: CTestEntry, cases: list[GoogleCase]) -> Iterator[TestResult]:
        for case in cases:
            output = "\n".join(case.output)
            yield dataclasses.replace(
                self._result(entry, case.outcome or "failed", output, case.name, not case.outcome),
                test=self._redactor.text(f"{entry.name}::{case.name}"),
                classname=self._redactor.text(case.name.partition(".")[0]),
                name=self._redactor.text(case.name.partition(".")[2]),
                duration_s=case.duration_s,
            )
        is_explained = any(case.outcome in ("failed", None) for case in cases)
        if not cases or (entry.outcome == "failed" and not is_explained):
            result = self._result(entry, entry.outcome, entry.output, entry.only_case, True)
            yield dataclasses.replace(result, scope="file" if cases else "test")

    def _result(
        self, entry: CTestEntry, outcome: str, output: str, case: str | None, is_last: bool
    ) -> TestResult:
        has_failed = outcome in ("failed", "errored")
        stack = self._stack(entry, output, is_last) if has_failed else None
        path, line = self._definition(case) or (self._source(entry), None)
        name = self._redactor.text(entry.name)
        return TestResult(
            test=name,
            outcome=outcome,
            classname=name,
            name=name,
            path=path,
            line=line,
            duration_s=entry.duration_s,
            stack=stack,
            summary=phrases.summary(stack),
            details=self._redactor.text(output)[-_DETAILS_KEPT:] if stack else None,
        )

    def _stack(self, entry: CTestEntry, output: str, is_last: bool) -> Stack:
        """The first failure that it printed, which the others usually follow from."""
        ending = entry.ending if is_last else ""
        signal = signal_named(ending) or (ending and printed.crash_signal(output))
        if ending == TIMED_OUT:
            return phrases.timed_out()
        if found := find_stacks(output):
            raised, *others = self.stacks.stack(found[0]).exceptions
            frames = list(map(self._with_code, raised.frames))
            return Stack([dataclasses.replace(raised, frames=frames), *others], found[0].language)
        if signal or ending not in ("", "Failed", "Completed"):
            return phrases.died(signal=signal or None)
        if entry.reason and is_last:
            return self.stacks.stack(Stack([Raised("Failure", entry.reason)]))
        return self.stacks.stack(printed.exit_failure(entry.status if is_last else 1, output))

    def _with_code(self, frame: Frame) -> Frame:
        """Assertions of one test are told apart by their code, since their messages are alike."""
        if frame.code or not (frame.in_repo and frame.line):
            return frame
        code = "".join(self._tree.lines(frame.path)[frame.line - 1 : frame.line]).strip()
        return dataclasses.replace(frame, code=self._redactor.text(code) or None)

    def _definition(self, case: str | None) -> tuple[str, int] | None:
        named = _CASE.fullmatch(case or "")
        return self._definitions.get((named[1], named[2])) if named else None

    @cached_property
    def _definitions(self) -> dict[tuple[str, str], tuple[str, int]]:
        files = [path for path in self._tree.entries if path.endswith(SOURCES)]
        self._tree.prefetch(files)
        return {
            (found[1], found[2]): (path, found.string.count("\n", 0, found.start()) + 1)
            for path in files
            if b"TEST" in (self._tree.read(path) or b"")
            for found in _DEFINITION.finditer(self._tree.text(path))
        }

    def _source(self, entry: CTestEntry) -> str | None:
        """The script that it runs, or the source of the program's name, if that is a test's."""
        program = PurePosixPath(entry.command.partition(' "')[0].replace("\\ ", " ")).name
        given = re.findall(
            rf'{re.escape(str(self._root))}/((?:\\ |[^"])+?)(?="| "|$)', entry.command
        )
        found = [path for word in given if (path := word.replace("\\ ", " ")) in self._tree]
        alike = [
            path
            for path in self._tree.entries
            if path.endswith(SOURCES[:4]) and PurePosixPath(path).stem == program
        ]
        paths = (*alike * (len(alike) == 1), *found)
        return next(
            (p for p in paths if is_test_path(p) or re.search(r"(?i)(^|[/_-])test", p)), None
        )
