"""What a run of tests came to, whichever runner ran them. Test names and stacks are redacted."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from faultlens.core.stacks.models import Stack
from faultlens.core.stacks.signature import Signature
from faultlens.execution.flakes.provocation import Uses
from faultlens.execution.recording import FrameValues, Recording
from faultlens.execution.screening import Screened
from faultlens.store.rows.tests import FAILING, Visit

Scope = Literal["test", "file"]


@dataclass(frozen=True)
class TestResult:
    test: str
    outcome: str
    # "file" is an error that kept a whole file, class or folder of tests from running.
    scope: Scope = "test"
    # How a JUnit report would name it.
    classname: str | None = None
    name: str | None = None
    path: str | None = None
    line: int | None = None
    duration_s: float | None = None
    stack: Stack | None = None
    # The failure as the runner words it, in short and in full.
    summary: str | None = None
    details: str | None = None
    # Its file is product code or prose, of which only the examples are the test.
    is_doctest: bool = False
    # Whether each subtest of a failing Python test passed. Elsewhere a subtest is a test.
    subtests: dict[str, bool] = field(default_factory=dict)
    lines: dict[str, list[int]] = field(default_factory=dict)
    # From a run that was asked to follow its tests, or from a traced run on the JVM.
    visits: list[Visit] = field(default_factory=list)
    # From a run that was asked to record, and not yet redacted. The innermost frame is first.
    recording: Recording | None = None
    values: list[FrameValues] = field(default_factory=list)
    # From a run under a provocation, and not yet redacted.
    uses: Uses | None = None

    @property
    def failed(self) -> bool:
        return self.outcome in FAILING

    @property
    def signature(self) -> Signature | None:
        return Signature.of(self.stack) if self.stack else None

    @property
    def said(self) -> str:
        """The first line of its error's message, or nothing."""
        return self.stack.exceptions[0].summary if self.stack else ""


@dataclass(frozen=True)
class RunResult:
    # In the order that they ran.
    results: dict[str, TestResult]
    # Why some or all tests did not get to run.
    error: str | None = None
    runtime: str | None = None
    # The runner started, and simply found nothing to run.
    is_empty: bool = False
    # Only the tests that were asked for ran.
    is_selective: bool = True
    # The runner would heed `RunSpec.follow`.
    can_follow: bool = False
    # The runner would heed `RunSpec.record`.
    can_record: bool = False
    # The runner would heed `RunSpec.screen`.
    can_screen: bool = False
    # What became of the edits of `RunSpec.screen`, as far as the run got.
    screened: list[Screened] = field(default_factory=list)
    # The runner would heed every word of a provocation, and `RunSpec.trials`.
    can_provoke: bool = False
    # Those of `RunSpec.trials` that were made, by their number.
    trials: dict[int, "RunResult"] = field(default_factory=dict)

    @property
    def lacks_lines(self) -> bool:
        """For a traced run: tests ran and failed, and yet no test has lines."""
        has_failed = any(r.failed and r.scope == "test" for r in self.results.values())
        return has_failed and not any(result.lines for result in self.results.values())

    @property
    def complaints(self) -> list[str]:
        """All that the run and its failures said."""
        stacks = (result.stack for result in self.results.values() if result.stack)
        return [self.error or "", *(r.message or "" for stack in stacks for r in stack.exceptions)]

    def having(self, *outcomes: str) -> list[str]:
        return [test for test, result in self.results.items() if result.outcome in outcomes]

    def members(self, container: str) -> list[TestResult]:
        """The tests that an error of file scope had kept from running."""
        prefixes = member_prefixes(container)
        return [result for test, result in self.results.items() if test.startswith(prefixes)]

    def subtest(self, test: str, name: str) -> bool | None:
        """Whether it passed, or None if it did not run."""
        if not (result := self.results.get(test)):
            return None
        return result.outcome == "passed" or result.subtests.get(name)

    def passes(self, tests: Iterable[str]) -> bool:
        return all(
            test in self.results and self.results[test].outcome == "passed" for test in tests
        )


def member_prefixes(container: str) -> tuple[str, ...]:
    """How the ids of the tests within a file, folder, module or class begin."""
    if container.rpartition("/")[2] == "conftest.py":
        return (container.removesuffix("conftest.py"),)
    if container in ("", "."):
        return ("",)
    return tuple(container + separator for separator in ("::", "/", ".", "["))
