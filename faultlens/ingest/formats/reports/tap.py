"""TAP, the Test Anything Protocol, up to version 14."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

from faultlens.core.stacks.draft import NUMBER
from faultlens.core.stacks.models import Frame, Stack
from faultlens.core.stacks.parse import read_failure
from faultlens.ingest.evidence import Evidence, Format
from faultlens.ingest.formats import log_lines
from faultlens.ingest.formats.reports import records, values
from faultlens.ingest.sources import Source
from faultlens.store.rows.tests import TestRecord

VERSION = re.compile(r"TAP version \d+")
PLAN = re.compile(rf"1\.\.({NUMBER})(?: *#.*)?")
_POINT = re.compile(
    r"(?P<indent>(?: {4})*)(?P<not>not )?ok(?: (?P<number>\d+))?(?: -)?(?P<rest> .*)?"
)
_DIRECTIVE = re.compile(
    r"\s#\s*(?:(?P<excuse>SKIP|TODO)\S*[\s-]*(?P<why>.*)|time=.*)", re.IGNORECASE
)
_FILE = re.compile(r"\S+\.(?:[cm]?[jt]sx?|t)")
_PLACE = re.compile(rf"(?:file://)?(?P<path>.+?):(?P<line>{NUMBER}):\d+")
# As Perl's Test::More and Bats say it, and as the protocol's own examples and node-tap do.
_FAILED_AT = re.compile(
    rf"(?:\bat|in test file|\bfile(?:Name)?:) (?P<path>\S+\.\w+),?\s+line(?:Number)?:? ({NUMBER})"
)


@dataclass
class _Point:
    """A test point. It follows its subtests, or with a brace comes before them."""

    title: str
    depth: int
    failed: bool
    # The reason, which may be empty, of a test that is skipped or is yet to do.
    excuse: str | None
    # The comments above it. Below it are its own line, its YAML and its comments.
    above: list[str]
    below: list[str]
    subtests: list["_Point"] = field(default_factory=list)

    def get(self, key: str) -> str | None:
        """The first line of a value. No YAML parser will do: node:test quotes in backticks."""
        found = re.search(rf"(?m)^ +{key}: +(?:[|>][-+]?\s+)?(.+)", "\n".join(self.below))
        return found and re.sub(r"""^(['"`])(.*)\1$""", r"\2", found[1])

    @property
    def fails(self) -> bool:
        return self.failed and self.excuse is None


class _Stream:
    def __init__(self, lines: Sequence[str]) -> None:
        # Those at the top level, and after them the subtests whose parent is yet to come.
        self.points: list[_Point] = []
        self.planned: int | None = None
        self.bailed_out: str | None = None
        self._braced: list[_Point] = []
        self._above: list[str] = []
        self._below: list[str] = []
        self._yaml: str | None = None
        for line, following in pairwise([*lines, ""]):
            self._read(line, following)

    def _read(self, line: str, following: str) -> None:
        text = line.lstrip()
        if self._yaml is not None and (line.startswith(self._yaml) or not line):
            self._below.append(line)
            if line == f"{self._yaml}...":
                self._yaml, self._below = None, []
            return
        self._yaml = None
        if found := _POINT.fullmatch(line):
            # A title may end in a brace too.
            opening = (f"{found['indent']}    ", f"{found['indent']}}}")
            self._add(found, line.endswith(" {") and following.startswith(opening))
        elif text == "---" and line != text and self._below:
            self._yaml = line.removesuffix(text)
            self._below.append(line)
        elif text == "}" and self._braced and len(line) == 4 * self._braced[-1].depth + 1:
            self._adopt(self._braced.pop())
        elif plan := PLAN.fullmatch(text):
            self._below = []
            # Several programs' streams may follow each other.
            self.planned = (self.planned or 0) + int(plan[1]) if line == text else self.planned
        elif text.lower().startswith("bail out!"):
            self.bailed_out = text
        elif text.startswith("# Subtest"):
            self._below = []
        else:
            self._below += [line] if self._below else []
            self._above += [text[2:]] if text.startswith("# ") else []

    def _add(self, found: re.Match[str], is_braced: bool) -> None:
        rest = (found["rest"] or "").removesuffix(" {" * is_braced)
        directive = _DIRECTIVE.search(rest)
        title = re.sub(r"\\([\\#])", r"\1", rest[: directive.start() if directive else None])
        point = _Point(
            title=title.strip() or f"test {found['number'] or len(self.points) + 1}",
            depth=len(found["indent"]) // 4,
            failed=bool(found["not"]),
            excuse=directive and directive["why"],
            above=self._above,
            below=[found[0]],
        )
        self._above, self._below = [], point.below
        if is_braced:
            self._braced.append(point)
        else:
            self._adopt(point)

    def _adopt(self, point: _Point) -> None:
        while self.points and self.points[-1].depth > point.depth:
            point.subtests.append(self.points.pop())
        point.subtests.reverse()
        self.points.append(point)


def read_lines(lines: Sequence[str]) -> Evidence:
    stream = _Stream(lines)
    # tape's points are assertions, under a comment that names their test.
    has_headings = any(re.fullmatch(r"# pass  \d+", line) for line in lines)
    found, stacks, seen = list[TestRecord](), dict[int, Stack](), Counter[str]()
    for titles, point in _tests(stream.points, has_headings):
        record = _record(titles, point)
        # A point is never a second try, so one with the same titles is another test.
        seen[record.test_name] += 1
        record.test_name += f" #{seen[record.test_name]}" if seen[record.test_name] > 1 else ""
        record.position = len(found)
        found.append(record)
        if point.fails:
            stacks[record.position] = _stack(record)
    evidence = records.evidence_of(found, stacks)
    ran = sum(point.depth == 0 for point in stream.points)
    if stream.bailed_out:
        evidence.did_not_pass(stream.bailed_out)
    elif stream.planned is None:
        evidence.did_not_pass("it has no plan, so it may be cut short")
    elif stream.planned != ran:
        evidence.did_not_pass(f"it plans {stream.planned} test(s) and shows {ran}")
    return evidence


def _tests(points: list[_Point], has_headings: bool) -> Iterator[tuple[list[str], _Point]]:
    """Each test with its titles. A parent counts only where it failed of something of its own."""
    waiting, heading = list[tuple[list[str], _Point]](), list[str]()
    for point in points:
        heading = point.above[-1:] if has_headings and point.above else heading
        waiting.append(([*heading, point.title], point))
    waiting.reverse()
    while waiting:
        titles, point = waiting.pop()
        for subtest in reversed(point.subtests):
            subtest.excuse = point.excuse if subtest.excuse is None else subtest.excuse
            waiting.append(([*titles, subtest.title], subtest))
        is_theirs = point.get("failureType") in (None, "subtestsFailed")
        is_own = point.fails and not (is_theirs and any(it.fails for it in point.subtests))
        if is_own or not (point.subtests or point.get("type") == "suite"):
            yield titles, point


def _record(titles: list[str], point: _Point) -> TestRecord:
    outcome = "failed" if point.fails else "passed" if point.excuse is None else "skipped"
    record = TestRecord("::".join(titles), outcome, name=titles[-1], message=point.excuse or None)
    record.suite, record.runner = " > ".join(titles[:-1]) or None, "tap"
    milliseconds = values.duration(point.get("duration_ms"))
    record.duration_s = milliseconds and milliseconds / 1000
    if place := _PLACE.fullmatch(point.get("location") or ""):
        record.path, record.line = place["path"], int(place["line"])
    elif _FILE.fullmatch(titles[0]):
        record.path = titles[0]
    if point.fails:
        said = (line.strip("# ") for line in point.below[1:])
        stated = point.get("error") or point.get("message")
        has_yaml = any(line.strip() == "---" for line in point.below)
        record.message = stated if has_yaml else next(filter(None, said), None)
        record.details = "\n".join(point.below).rstrip()
    if point.fails and point.get("exitCode") and _FILE.fullmatch(point.title):
        # node:test passes on what a file printed when it could not be loaded.
        record.scope, record.outcome = "file", "errored"
        record.details = "\n".join(point.above) or record.details
    return record


def _stack(record: TestRecord) -> Stack:
    stack = read_failure(record.details, None, record.message or record.name)
    raised, *others = stack.exceptions
    if not raised.frames and (place := _FAILED_AT.search(record.details or "")):
        raised = replace(raised, frames=[Frame(place["path"], int(place[2]))])
    return Stack([raised, *others], stack.language)


def _lines(text: str) -> list[str]:
    return [line.text for line in log_lines.read_lines(text)]


def _recognizes(source: Source) -> bool:
    """After comments, and what npm prints before a script."""
    first = re.match(r"(?:(?:[#>].*|\s*)\n)*+(.*)", source.head)
    line = re.sub(r"\x1b\[[\d;]*m", "", first[1]).rstrip() if first else ""
    point = _POINT.fullmatch(line)
    return bool(VERSION.fullmatch(line) or PLAN.fullmatch(line) or (point and point["number"]))


FORMAT = Format("tap", 1, _recognizes, lambda source: read_lines(_lines(source.text())))
