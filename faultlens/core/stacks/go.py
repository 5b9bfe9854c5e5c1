"""Go's panics and goroutine dumps, and the failures that `go test` prints."""

import re
from collections.abc import Iterator

from faultlens.core.stacks.draft import NUMBER, ExceptionDraft, FoundTrace
from faultlens.core.stacks.models import Frame

_PANIC = re.compile(r"(?:\s*+|.*http: (?=panic))(panic|fatal error)(?: serving \S+)?: (.*)")
_RECOVERED = re.compile(r" \[recovered(?:, repanicked)?\]$")
_GOROUTINE = re.compile(r"\s*+goroutine \d+ (?:\w+=\S+ )*+\[(?P<state>[^\],]*+).*\]:")
_LOCATION = re.compile(rf"\s*+(?P<path>.+\.\w+):(?P<line>{NUMBER})(?: \+0x.*| [fs]p=.*)?")
# In lines, from a panic to its goroutine.
_REACH = 30

_RACE = "WARNING: DATA RACE"
_ACCESS = re.compile(r"\s*+(?:Previous )?(?:atomic )?(read|write) at 0x\w+ by .*:", re.IGNORECASE)

_TEST = re.compile(r"\s*+(?:=== (?:RUN|CONT|NAME) +|--- (?P<result>FAIL|PASS|SKIP): )(?P<name>\S+)")
_LOGGED = re.compile(rf"(\s*+)(?P<path>\S+\.go):(?P<line>{NUMBER})(?::\d+)?:(?: (?P<text>.*))?")
_TESTIFY_LABEL = re.compile(r"(?:(Error Trace|Error|Test|Messages):)?\s*+(.*)")


def find(lines: list[str]) -> Iterator[FoundTrace]:
    yield from _dumps(lines)
    races = list(_races(lines))
    yield from races
    for failure in _test_failures(lines):
        if not (races and (failure.draft.message or "").startswith("race detected during")):
            yield failure


def _races(lines: list[str]) -> Iterator[FoundTrace]:
    """Which of the two accesses is reported first is chance, so the write leads."""
    for start in (index for index, line in enumerate(lines) if line.endswith(_RACE)):
        accesses, end = [], start + 1
        while end < len(lines) and (match := _ACCESS.fullmatch(lines[end])):
            frames, end = _frames(lines, end + 1)
            end += lines[end : end + 1] == [""]
            message = f"a {match[1].lower()} races with another goroutine"
            accesses.append(ExceptionDraft("DataRace", message, frames))
        if accesses := sorted((it for it in accesses if it.frames), key=_write_first):
            accesses[0].related += (("member", other) for other in accesses[1:])
            yield FoundTrace(start, end, accesses[0], "go")


def _write_first(access: ExceptionDraft) -> tuple[bool, list[tuple[str, int | None]]]:
    return "write" not in (access.message or ""), [(f.path, f.line) for f in access.frames]


def _dumps(lines: list[str]) -> Iterator[FoundTrace]:
    """The first goroutine is the one that failed. The others are members of its stack."""
    dump: FoundTrace | None = None
    panic: tuple[int, ExceptionDraft] | None = None
    for index, line in enumerate(lines):
        if dump and index < dump.end:
            continue
        # A panic that was recovered and raised again is printed twice, the first one first.
        if (match := _PANIC.match(line)) and not (panic and index == panic[0] + 1):
            panic = index, ExceptionDraft(match[1], _RECOVERED.sub("", match[2]))
        elif match := _GOROUTINE.fullmatch(line):
            frames, end = _frames(lines, index + 1)
            goroutine = ExceptionDraft("goroutine", match["state"], frames)
            if panic and index - panic[0] <= _REACH:
                panic[1].frames = frames
                dump = FoundTrace(panic[0], end, panic[1], "go")
                yield dump
            elif dump and index - dump.end <= 1:
                dump.draft.related.append(("member", goroutine))
                dump.end = end
            elif frames:
                dump = FoundTrace(index, end, goroutine, "go")
                yield dump
            panic = None


def _frames(lines: list[str], index: int) -> tuple[list[Frame], int]:
    frames: list[Frame] = []
    while index + 1 < len(lines):
        call = lines[index].lstrip()
        if call.startswith("...") and call.endswith("elided..."):
            index += 1
            continue
        place = _LOCATION.fullmatch(lines[index + 1])
        if not place or not (call.endswith(")") or call.startswith("created by ")):
            break
        function = call.rpartition("(")[0].replace("[...]", "")
        if function == "panic":
            # What came before it ran because of the panic: deferred calls, and the printing.
            frames = []
        elif not call.startswith("created by "):
            frames.append(Frame(place["path"], int(place["line"]), function))
        index += 2
    return frames, index


def _test_failures(lines: list[str]) -> Iterator[FoundTrace]:
    """`t.Log` and `t.Error` look alike, so a test's last message is taken, or testify's first."""
    chosen: dict[str | None, tuple[FoundTrace, bool]] = {}
    results: dict[str | None, str] = {}
    test, end = None, 0
    for index, line in enumerate([*lines, "FAIL"]):
        if index < end:
            continue
        if match := _TEST.match(line):
            test = match["name"]
            results[test] = match["result"] or results.get(test, "")
        elif match := _LOGGED.fullmatch(line):
            found, is_testify = _logged(lines, index, match)
            end = found.end
            if not (test in chosen and chosen[test][1]):
                chosen[test] = found, is_testify
        elif line.startswith("panic: "):
            chosen.pop(test, None)
        elif line.startswith(("FAIL", "ok ", "PASS")):
            # The end of a package. Names may come again in the next.
            for name, (found, is_testify) in chosen.items():
                found.is_certain = is_testify or results.get(name) == "FAIL"
                if results.get(name) not in ("PASS", "SKIP"):
                    yield found
            chosen, results, test = {}, {}, None


def _logged(lines: list[str], start: int, first: re.Match[str]) -> tuple[FoundTrace, bool]:
    end, deeper = start + 1, (f"{first[1]}    ", f"{first[1]}\t")
    while end < len(lines) and lines[end].startswith(deeper):
        if _TEST.match(lines[end]) or _LOGGED.fullmatch(lines[end]):
            break
        end += 1
    rest = [line.strip() for line in lines[start + 1 : end]]
    is_testify = bool(rest) and rest[0].startswith("Error Trace:")
    draft = (
        _testify(rest)
        if is_testify
        else ExceptionDraft(None, "\n".join([first["text"] or "", *rest]))
    )
    draft.frames = draft.frames or [Frame(first["path"], int(first["line"]))]
    return FoundTrace(start, end, draft, "go"), is_testify


def _testify(lines: list[str]) -> ExceptionDraft:
    frames, message, label = [], [], ""
    for match in filter(None, map(_TESTIFY_LABEL.match, lines)):
        label = match[1] or label
        if label == "Error Trace" and (place := _LOCATION.fullmatch(match[2])):
            frames.append(Frame(place["path"], int(place["line"])))
        elif label in ("Error", "Messages"):
            message.append(match[2])
    return ExceptionDraft(None, "\n".join(message), frames)
