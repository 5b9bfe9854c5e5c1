"""What the text of the code says of its use of the clock."""

import calendar
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import date

from faultlens.cases.ranking import Suspect
from faultlens.cases.repair import CallSite
from faultlens.core.decoding import decode
from faultlens.core.git.command import Git
from faultlens.core.git.patches import changed_lines
from faultlens.core.git.repository import Tree
from faultlens.core.source.roles import is_test_path
from faultlens.core.source.symbols import outline

_READS_THE_DATE = re.compile(
    r"\b(?:date|datetime|timezone|arrow|pendulum|Timestamp|Date|DateTime|[tT]ime|Instant|Utc|Local"
    r"|Year(?:Month)?|MonthDay|SystemTime|system_clock|(?:Local|Zoned|Offset)(?:Date|Time)+)"
    r"(?:\.|::)(?:[nN]ow(?:_utc|_local)?|today|utcnow|localdate|Since|Until)\b"
    r"|\bnew (?:Date|GregorianCalendar)\(\)|\bCalendar\.getInstance\(|\btime\((?:NULL|nullptr|0)\)"
    r"|\b(?:moment|dayjs|time\.(?:time(?:_ns)?|localtime|gmtime)|currentTimeMillis)\(\)"
    r"|\bUNIX_EPOCH\.elapsed\(\)"
    r"|\btime\.strftime\([^,]*\)|(?:\$\(|`)date(?: -u)?(?: ['\"]?\+|[)`])"
)
# These mostly measure how long something took, or stamp a record.
_STOPWATCH = re.compile(r"time\.time|Date\.now|currentTimeMillis|time\.Since|Instant::|\blog")
# A library may read the clock for the code, so any word of time or of a thing that expires counts.
_OF_TIME = re.compile(
    r"(?<![a-z])date|Date|DATE|(?i:time|clock|calendar|chrono|moment|day|week|month|year|expir"
    r"|cert|tls|ssl|x509|jwt|token|cookie|session|licen[cs]e|sched|cron)|\b20\d\d-\d\d"
)
_READS_FILE_TIMES = re.compile(
    r"(?<![a-z])(?:get)?[mc]time|birthtime|ModTime\(|[lL]astModified(?:Time)?\(|last_write_time"
    r"|\.modified\(\)|\bstat -[cf]|-(?:mmin|newermt)\b|\bdate -r"
)
_DATE = re.compile(
    r"\b(20\d\d)(?:[-/]|, ?)(?:\w+\.)?(\d\d?|[A-Z][A-Za-z]+)(?:[-/]|, ?)(\d\d?)(?!\d)"
)
_MONTHS = {name.lower(): number for number, name in enumerate(calendar.month_name)}


def may_depend_on_the_date(code: Iterable[str]) -> bool:
    return any(_OF_TIME.search(text) or _READS_THE_DATE.search(text) for text in code)


def reads_the_date(code: Iterable[str]) -> bool:
    return any(map(_READS_THE_DATE.search, code))


def reads_file_times(code: Iterable[str]) -> bool:
    return any(map(_READS_FILE_TIMES.search, code))


def reading_lines(
    tree: Tree, loaded: Iterable[str], ran: Mapping[str, Sequence[int]], suspects: Sequence[Suspect]
) -> list[CallSite]:
    """The lines that read the clock and ran, the likeliest cause first.

    Without a trace, a line is named only if it is the only one.
    """
    scores = {(s.path, line): score for s in suspects for line, score in s.lines.items()}
    found = [
        CallSite(path=path, line=number, source=text.strip())
        for path in sorted({*loaded, *ran})
        for number, text in enumerate(tree.lines(path), 1)
        if _READS_THE_DATE.search(text) and not text.lstrip().startswith(("#", "//", "*", "/*"))
    ]
    if not ran:
        return found if len(found) == 1 else []

    def runs_on_loading(read: CallSite) -> bool:
        symbol = outline(read.path, tree.read(read.path)).at(read.line)
        return not symbol or not symbol.is_function

    def rank(read: CallSite) -> tuple[bool, bool, float]:
        score = scores.get((read.path, read.line), 0)
        return bool(_STOPWATCH.search(read.source)), is_test_path(read.path), -score

    executed = [read for read in found if read.line in ran.get(read.path, ())]
    return sorted(executed or filter(runs_on_loading, found), key=rank)


def date_doubt(
    git: Git, good: str | None, bad: str, code: list[str], tests: list[str]
) -> str | None:
    """Why `bad` may fail only because of today's date, where the clock cannot be moved.

    `code` is the text of all that the failing tests load, and `tests` that of their files. `good`
    is None where no commit was seen to pass.
    """
    made, today = date.fromisoformat(git.describe(bad).commit_date), date.today()
    if made >= today or not reads_the_date(code):
        return None
    lines = changed_lines(decode(git.run("diff-tree", "-p", "-U0", good, bad))) if good else []
    removed = "".join(line.value for line in lines if line.is_removed)
    added = "".join(line.value for line in lines if line.is_added)
    if passed := sorted(day for day in _dates([*tests, added]) if made <= day <= today):
        return f"the code reads the clock, and {passed[0]} has passed since the commit of {made}"
    if len(_READS_THE_DATE.findall(added)) > len(_READS_THE_DATE.findall(removed)):
        return f"it reads the clock, and ran with today's date and not with that of {made}"
    return None


def _dates(texts: Iterable[str]) -> Iterator[date]:
    for year, month, day in (found for text in texts for found in _DATE.findall(text)):
        with suppress(KeyError, ValueError):
            yield date(
                int(year), int(month) if month.isdigit() else _MONTHS[month.lower()], int(day)
            )
