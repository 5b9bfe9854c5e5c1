"""Whether a commit may have been green on its day, and fail only because time has passed.

Every commit of a bisection runs with today's date.
"""

import calendar
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date

from faultlens.core.decoding import decode
from faultlens.core.git.command import Git
from faultlens.core.git.patches import changed_lines

_READS_THE_DATE = re.compile(
    r"\b(?:date|datetime|timezone|Date|DateTime|time|Instant|Year|Utc|Local|SystemTime"
    r"|(?:Local|Zoned|Offset)Date(?:Time)?)(?:\.|::)(?:[nN]ow|today|utcnow|localdate)\b"
    r"|\bnew Date\(\)|\b(?:moment|dayjs|time\.time|currentTimeMillis)\(\)|\btime\((?:NULL|0)\)"
)
_DATE = re.compile(
    r"\b(20\d\d)(?:[-/]|, ?)(?:\w+\.)?(\d\d?|[A-Z][A-Za-z]+)(?:[-/]|, ?)(\d\d?)(?!\d)"
)
_MONTHS = {name.lower(): number for number, name in enumerate(calendar.month_name)}


def date_doubt(
    git: Git, good: str | None, bad: str, code: list[str], tests: list[str]
) -> str | None:
    """Why `bad` may fail only because of today's date.

    `code` is the text of all that the failing tests load, and `tests` that of their files. `good`
    is None where no commit was seen to pass.
    """
    made, today = date.fromisoformat(git.describe(bad).commit_date), date.today()
    if made >= today or not any(map(_READS_THE_DATE.search, code)):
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
