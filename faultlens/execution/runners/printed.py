"""Reads a failure from the output of a program that reports it in no known format."""

import re
from collections import Counter

from faultlens.core.git.repository import Tree
from faultlens.core.source.roles import is_test_path
from faultlens.core.stacks.models import Raised, Stack
from faultlens.core.stacks.native import signal_named
from faultlens.core.stacks.signature import Signature

_ERROR = re.compile(r"error|fail|fatal|panic|assert|exception|expected|not ok|differ", re.I)
_WRAPPER = re.compile(r"g?make\S*: |npm (ERR!|error|notice)|.*\b(ELIFECYCLE|exit (code|status))\b")
# Lines that are the same whatever went wrong: a wrapper's last words, and totals.
_SAYS_NOTHING = re.compile(
    rf"{_WRAPPER.pattern}|\W*FAIL(ED)?\W*$"
    r"|.*(\b\d+ (\w+ )?(fail|error|pass)|\b(fail|error|pass)\w*[:=]? ?\d+(\W*$|[,;)]))",
    re.IGNORECASE,
)
_FAILURE = re.compile(
    r"\b(FAIL(ED|URE)?|Failed|not ok|panicked|(Assertion|[A-Z]\w+)(Error|Exception)|error\b)|[✗✖✘]"
)
_PASS = re.compile(r"[✓✔]|^ok\b|\bok$|\bPASS(ED)?\b|\bPassed\b")
_NAMED = re.compile(
    r"(?:\[? *FAIL(?:ED)?\b *\]?|not ok(?: \d+)?|[✗✖✘])[\s:-]+"
    r"(?!.*# *(?:TODO|SKIP))(?P<name>\w.{0,200}?)(?:: .*| - .*| \(.*)?"
)
# As dash, bash, make and CTest say it.
_CRASH = re.compile(
    r"(?:^|: +\d+ |^g?make\S*: \*\*\* .*\] |\*\*\*Exception: )"
    r"(Segmentation fault|SegFault|Aborted|Floating point exception|Illegal instruction|Bus error)"
    r"(?: \(core dumped\)|  |$)",
    re.MULTILINE,
)


def exit_failure(status: int | str, output: str) -> Stack:
    return Stack([Raised(f"ExitStatus{status}", _last_error(output))])


def crash_signal(output: str) -> str | None:
    """The signal of which a shell or a build tool says that a program died."""
    return next(map(signal_named, _CRASH.findall(output)), None)


def named_failures(output: str) -> dict[str, str]:
    """Lines such as `FAIL small: got 7` and `not ok 2 - small`, by the name less its numbers."""
    lines = (line.strip() for line in output.splitlines())
    found = (_NAMED.fullmatch(line) for line in lines if not _SAYS_NOTHING.match(line))
    return {_masked(match["name"]): match[0] for match in found if match}


def last_words(output: str) -> str:
    """The last line after the named failures that is not indented, without its numbers."""
    for line in reversed(output.splitlines()):
        if named_failures(line):
            break
        if line[:1].strip() and not _WRAPPER.match(line):
            return _masked(line)
    return ""


def symptoms(output: str, stacks: list[Stack], tree: Tree) -> Counter[str]:
    """The lines that tell of a failure, without numbers, and the statements that failed."""
    lines = (line.strip() for line in output.splitlines())
    masked = (_masked(line) for line in lines if _FAILURE.search(line) and not _PASS.search(line))
    frames = (frame for stack in stacks for frame in stack.exceptions[0].frames)
    # Of the tests only: the product's statements change from commit to commit.
    places = ((f.path, f.line) for f in frames if f.in_repo and f.line and is_test_path(f.path))
    statements = ("".join(tree.lines(path)[line - 1 : line]).strip() for path, line in places)
    return Counter([*(line for line in masked if not _SAYS_NOTHING.match(line)), *statements])


def _masked(line: str) -> str:
    return Signature.of(Stack([Raised(None, line)])).message


def _last_error(output: str) -> str:
    lines = [line.strip()[:1000] for line in output.splitlines() if line.strip()]
    telling = [line for line in lines if not _SAYS_NOTHING.match(line) and not _PASS.search(line)]
    errors = list(filter(_ERROR.search, telling))
    return (errors or telling or lines or ["it printed nothing"])[-1]
