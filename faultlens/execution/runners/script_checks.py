"""The checks of a script that goes on after one has failed, each as a test of its own."""

import re

from faultlens.core.stacks.models import Raised, Stack
from faultlens.execution.results import TestResult
from faultlens.execution.runners import phrases, printed

# More than these are unlikely to have a cause each, and every one would be a case.
_MOST = 8
_DETAILS_KEPT = 8000
_EXIT = re.compile(r"\b(?:exit|exec|kill)\b")
_ERREXIT = re.compile(r"errexit|\b(set|(ba|da|z|k)?sh)\s+-\w*e")


class ScriptChecks:
    """Such a script names only what fails, so a check is known from a run in which it did."""

    def __init__(self, command: str, path: str | None, status: int, output: str) -> None:
        self._command, self._path, self._status = command, path, status
        self._names, self._ending = list(printed.named_failures(output)), printed.last_words(output)

    @property
    def are_several(self) -> bool:
        return 1 < len(self._names) <= _MOST

    def results(self, status: int, output: str, source: str) -> list[TestResult]:
        """`source` is the text of the shell scripts that were run."""
        failures = printed.named_failures(output) if status else {}
        unknown = Stack([Raised("OtherFailure", "the command fails, and may not have got to it")])
        # With nothing printed at its end, only its text can show that it did not leave early.
        has_one_exit = len(_EXIT.findall(source)) == 1 and not _ERREXIT.search(source)
        has_ended = status == self._status and printed.last_words(output) == self._ending
        has_ended &= bool(self._ending) or has_one_exit
        results = [
            self._result(name, Stack([Raised("Failure", line)]), output)
            for name, line in failures.items()
        ]
        for index, name in enumerate(self._names):
            if name not in failures:
                has_passed = not status or self._got_past(index, list(failures), has_ended)
                results.append(self._result(name, None if has_passed else unknown, output))
        return results

    def _got_past(self, index: int, failed: list[str], has_ended: bool) -> bool:
        """Whether a later check failed, or the script ended as it does after all of them."""
        # An unknown failure may be this check's, in other words.
        if not failed or not set(failed) <= set(self._names):
            return False
        return has_ended or any(name in failed for name in self._names[index:])

    def _result(self, name: str, stack: Stack | None, output: str) -> TestResult:
        return TestResult(
            f"{self._command}[{name}]",
            "failed" if stack else "passed",
            name=f"{self._command}[{name}]",
            path=self._path,
            stack=stack,
            summary=phrases.summary(stack),
            details=output[-_DETAILS_KEPT:] if stack else None,
        )
