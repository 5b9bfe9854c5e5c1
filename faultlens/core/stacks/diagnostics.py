"""The errors that compilers, type checkers and linters print, each with its place."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from faultlens.core.stacks.draft import NUMBER
from faultlens.core.stacks.models import Frame, Raised, Stack

COMPILATION_ERROR, CHECK_ERROR = "CompilationError", "CheckError"
_COMPILED = re.compile(r"\.([ch](c|h|pp|xx)?|rs|go|java|kt|cs|swift|cmake)$|CMakeLists\.txt$")
_MOST = 50

_PATH = r"(?P<path>(?:[A-Za-z]:|(?=/)|(?=\S+[:(]))[^\s:(\"][^:\"]{0,300}?\.\w+)"
_LINE = rf"(?P<line>{NUMBER})"
_COLUMNS = rf"(?::{NUMBER})"
_ERROR = r"(?:fatal )?error(?: ?(?P<code>TS\d+|[A-Z]+\d+|\[\w+\]))?: (?P<message>.+)"
# Each has the place and the message on one line.
_ONE_LINE = tuple(
    re.compile(form)
    for form in (
        # gcc, clang, javac, mypy, shellcheck; pyright and tsc's pretty form.
        rf"{_PATH}:{_LINE}{_COLUMNS}{{0,3}}(?::| -) {_ERROR}",
        # tsc, MSVC and C#.
        rf"{_PATH}\({_LINE}(?:,{NUMBER})?\): {_ERROR}",
        # flake8, pylint and ruff's concise form.
        rf"{_PATH}:{_LINE}{_COLUMNS}: (?P<message>(?:[A-Z]+\d+:?|SyntaxError:|invalid-syntax:) .+)",
        # Go's compiler, vet and linters, and pyflakes. A test's own messages have no column.
        rf"(?:vet: )?(?=\S+\.(?:go|py):){_PATH}:{_LINE}{_COLUMNS}: "
        r"(?!note:|warning:)(?P<message>.+)",
        # Maven and Kotlin.
        rf"(?:\[ERROR\] )?{_PATH}:\[{_LINE}(?:,{NUMBER})?\]:? (?:error: )?(?P<message>.+)",
        rf"e: (?:file://)?{_PATH}:{_LINE}{_COLUMNS}?:? (?P<message>.+)",
        # The linker, and eslint's unix form.
        rf"(?:\S*ld: )?{_PATH}:{_LINE}:(?:\(\S+\):)? (?P<message>undefined reference .+)",
        rf"{_PATH}:{_LINE}{_COLUMNS}: (?P<message>.+ \[Error/\S+\])",
    )
)  # fmt: skip
_HAS_A_PLACE = re.compile(r"\.\w+[:(]\[?\d")
# rustc and ruff put the place on the line after the message.
_HEADING = re.compile(rf"{_ERROR}|(?P<rule>(?:[A-Z]+\d+|invalid-syntax:) .+)")
_ARROW = re.compile(rf"\s*--> {_PATH}:{_LINE}{_COLUMNS}")
# eslint lists the findings of a file under its path.
_FINDING = re.compile(rf"\s+{_LINE}:{NUMBER} +error +(?P<message>.+)")
_CMAKE = re.compile(rf"CMake Error at {_PATH}:{_LINE}(?: \(\w+\))?:")
_SYMBOL = re.compile(r"(?:\[ERROR\])? +symbol: +(.*)")


@dataclass(frozen=True, order=True)
class Diagnostic:
    path: str
    line: int
    message: str


def find_diagnostics(text: str) -> list[Diagnostic]:
    """The errors in a tool's output without colours, in order and each once. Warnings are none."""
    return list(dict.fromkeys(_find([line.rstrip()[:2000] for line in text.splitlines()])))


def stack_of(diagnostics: Sequence[Diagnostic]) -> Stack:
    """One failure for all of them. The first leads, and the others are its members."""
    kind = COMPILATION_ERROR if _COMPILED.search(diagnostics[0].path) else CHECK_ERROR
    first, *others = ((d.message, [Frame(d.path, d.line)]) for d in diagnostics[:_MOST])
    return Stack([Raised(kind, *first), *(Raised(kind, *other, "member", 0) for other in others)])


def is_diagnostic(raised: Raised) -> bool:
    return raised.type in (COMPILATION_ERROR, CHECK_ERROR)


def _find(lines: list[str]) -> Iterator[Diagnostic]:
    heading, file = None, ""
    for index, line in enumerate(lines):
        if match := _ARROW.fullmatch(line):
            if heading:
                yield _diagnostic(match, heading["rule"] or _message(heading))
        elif match := _FINDING.fullmatch(line):
            if re.fullmatch(r"\S.*\.\w+", file):
                yield Diagnostic(file, int(match["line"]), " ".join(match["message"].split()))
        elif match := _CMAKE.fullmatch(line):
            yield _diagnostic(match, "".join(lines[index + 1 : index + 2]).strip())
        elif match := _on_one_line(line):
            yield _diagnostic(
                match, _message(match) + _missing_symbol(lines[index + 1 : index + 4])
            )
        heading = _HEADING.fullmatch(line)
        file = file if line[:1].isspace() else line


def _on_one_line(line: str) -> re.Match[str] | None:
    forms = _ONE_LINE if _HAS_A_PLACE.search(line) else ()
    return next(filter(None, (form.fullmatch(line.lstrip()) for form in forms)), None)


def _missing_symbol(following: list[str]) -> str:
    """What javac could not find comes on a later line, before the next error."""
    for line in following:
        if match := _SYMBOL.fullmatch(line):
            return f": {match[1]}"
        if _on_one_line(line):
            break
    return ""


def _message(match: re.Match[str]) -> str:
    code = match.groupdict().get("code")
    return f"{code.strip('[]')}: {match['message']}" if code else match["message"]


def _diagnostic(place: re.Match[str], message: str) -> Diagnostic:
    return Diagnostic(place["path"], int(place["line"]), message)
