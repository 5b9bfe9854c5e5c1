"""Makes test results of the events of a Cargo run."""

import dataclasses
import posixpath
import re
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path

from faultlens.core.git.repository import Tree
from faultlens.core.source.symbols import outline
from faultlens.core.stacks.diagnostics import is_diagnostic
from faultlens.core.stacks.models import Frame, Raised, Stack
from faultlens.core.stacks.parse import find_stacks
from faultlens.execution.results import TestResult
from faultlens.execution.runners import phrases
from faultlens.execution.runners.build_errors import diagnosed, under
from faultlens.execution.runners.cargo.events import DOCTEST, Binary, CargoCase
from faultlens.execution.runners.cargo.manifests import workspace_root
from faultlens.ingest.resolve import Resolver
from faultlens.store.redaction.redactor import Redactor

_DETAILS_KEPT = 20_000
_OVERFLOW = "has overflowed its stack"


class CargoResults:
    def __init__(self, tree: Tree, redactor: Redactor, root: Path, folder: str) -> None:
        """`root` is where the job finds the clone, and `folder` is where Cargo ran in it."""
        self._tree, self._redactor, self._root = tree, redactor, root
        self.workspace_root = workspace_root(tree, folder)
        self.stacks = Resolver(tree, redactor).stacks

    def of_binary(self, binary: Binary, overdue: Collection[str]) -> Iterator[TestResult]:
        for test in binary.tests:
            test_id = self._redactor.text(binary.id_of(test.name))
            if test.outcome:
                yield self._result(binary, test, test_id, test.outcome)
            elif test_id in overdue:
                yield self._result(binary, test, test_id, "errored", phrases.timed_out())
            elif binary.status is not None:
                yield self._ended_in(binary, test, test_id)
        if binary.status and all(test.outcome in ("passed", "skipped") for test in binary.tests):
            outside = CargoCase("", output=binary.output)
            yield dataclasses.replace(self._ended_in(binary, outside, binary.id), scope="file")

    def of_doctests(self, doctests: Binary, overdue: Collection[str]) -> Iterator[TestResult]:
        """The second example of an item is `#2`."""
        named = ((DOCTEST.fullmatch(test.name), test) for test in doctests.tests)
        seen = Counter[str]()
        for name, test in sorted(((n, t) for n, t in named if n), key=lambda p: int(p[0]["line"])):
            item = self._redactor.text(doctests.id_of(test.name))
            seen[item] += 1
            if not test.outcome and item not in overdue:
                continue
            path = under(self._tree, self.workspace_root, name["file"])
            test_id = item + f" #{seen[item]}" * (seen[item] > 1)
            stack = None if test.outcome else phrases.timed_out()
            result = self._result(doctests, test, test_id, test.outcome or "errored", stack)
            yield dataclasses.replace(
                result,
                path=path if path in self._tree else None,
                line=int(name["line"]),
                is_doctest=True,
                stack=result.stack and self._without_example(result.stack, path),
            )

    def stack(self, binary: Binary, text: str) -> Stack | None:
        """The first panic, which the others usually follow from."""
        if not (stacks := find_stacks(text)):
            return None
        raised, *others = stacks[0].exceptions
        frames = [self._placed(binary, frame) for frame in raised.frames]
        placed = Stack([dataclasses.replace(raised, frames=frames), *others], stacks[0].language)
        return self.stacks.stack(placed)

    def _ended_in(self, binary: Binary, test: CargoCase, test_id: str) -> TestResult:
        signal = phrases.signal_of(binary.status)
        if not test.name and not signal:
            test.message = f"it ended with status {binary.status}"
            return self._result(binary, test, test_id, "failed" if binary.status else "passed")
        stack = phrases.died(signal=signal)
        if any(_OVERFLOW in line for line in test.output):
            stack = Stack([Raised("StackOverflowError", f"the test {_OVERFLOW}")])
        return self._result(binary, test, test_id, "errored", stack)

    def _result(
        self, binary: Binary, test: CargoCase, id_: str, outcome: str, stack: Stack | None = None
    ) -> TestResult:
        text = "\n".join([*test.output, test.message or ""]).strip()
        if outcome == "failed":
            stack = self.stack(binary, text) or self._without_panic(binary, test, text)
        path, line = self._definition(binary, test.name)
        return TestResult(
            test=id_,
            outcome=outcome,
            classname=binary.id or None,
            name=self._redactor.text(test.name or binary.id) if binary.id else id_,
            path=path,
            line=line,
            duration_s=test.duration_s,
            stack=stack,
            summary=phrases.summary(stack),
            details=self._redactor.text(text)[-_DETAILS_KEPT:] if stack else None,
        )

    def _without_panic(self, binary: Binary, test: CargoCase, text: str) -> Stack:
        """A test returned an error or did not panic, or an example does not compile."""
        if not binary.id and (
            errors := diagnosed(text, self._tree, self._redactor, self.workspace_root)
        ):
            return errors
        returned = re.findall(r"(?m)^Error: (.*)", text)
        said = returned[-1] if returned else test.message or text.rpartition("\n")[2]
        message = re.sub(r" at \S+:\d+:\d+$", "", said)
        return self.stacks.stack(Stack([Raised("Err" if returned else None, message)], "rust"))

    def _placed(self, binary: Binary, frame: Frame) -> Frame:
        """A backtrace names files from the package, and a panic from the workspace."""
        is_of_package = frame.path.startswith("./") and binary.package
        folder = self._relative(binary.package) if is_of_package else self.workspace_root
        path = under(self._tree, folder, frame.path)
        # Assertions of one test are told apart by their code, since their messages are alike.
        line = frame.line or 0
        code = (
            "".join(self._tree.lines(path)[line - 1 : line]).strip() if path in self._tree else ""
        )
        return dataclasses.replace(frame, path=path, code=code or None)

    def _without_example(self, stack: Stack, path: str) -> Stack:
        """A panic in an example names its file, but a line of the program that was made of it."""
        raised, *others = stack.exceptions
        if is_diagnostic(raised) or not raised.frames or raised.frames[0].path != path:
            return stack
        place = raised.frames[0]
        symbol = outline(path, self._tree.read(path)).at(place.line or 0)
        code = (place.code or "").partition("//")[0]
        is_real = symbol and symbol.is_function and not symbol.is_test and code
        if is_real and (raised.type != "AssertionFailure" or "assert" in code):
            return stack
        return Stack([dataclasses.replace(raised, frames=[]), *others], stack.language)

    def _definition(self, binary: Binary, name: str) -> tuple[str | None, int | None]:
        """The file of the innermost module that has one, and the test's line if it is there."""
        if not binary.source or (file := self._relative(binary.source)) not in self._tree:
            return None, None
        folder, inner = posixpath.dirname(file), name.split("::")
        for count, module in enumerate(name.split("::")[:-1], 1):
            folder = posixpath.join(folder, module.removeprefix("r#"))
            if found := next(
                (f for f in (f"{folder}.rs", f"{folder}/mod.rs") if f in self._tree), ""
            ):
                file, inner = found, name.split("::")[count:]
        # A macro such as rstest makes a module of the function, with a test for each case.
        names = (".".join(inner), ".".join(inner[:-1]))
        symbols = outline(file, self._tree.read(file)).symbols
        return file, next(
            (s.first_line for s in symbols if s.is_function and s.name in names), None
        )

    def _relative(self, path: str) -> str:
        return posixpath.relpath(path, self._root)
