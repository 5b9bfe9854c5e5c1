"""Checks the audit log's chain, and that it still reaches a head that was noted earlier."""

import re
from dataclasses import dataclass, field

from faultlens.core.errors import FaultlensError
from faultlens.core.home import Home
from faultlens.store import audit


@dataclass
class Checked:
    entries: int = 0
    # `NUMBER:HASH` of the last entry. It vouches for every entry up to that one.
    head: str | None = None
    # The numbers of the lines that are no entries. A killed writer or a full disk leaves one.
    torn_lines: list[int] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)


def check(home: Home, earlier_head: str | None = None) -> Checked:
    if earlier_head is not None and not re.fullmatch(r"[0-9]+:[0-9a-f]{64}", earlier_head):
        raise FaultlensError(f"{earlier_head!r} is not a head that `faultlens audit` printed")
    checked, number, previous = Checked(), 0, audit.ORIGIN
    is_reached = earlier_head is None
    for line, entry in enumerate(audit.lines(home), 1):
        if not entry:
            checked.torn_lines.append(line)
            continue
        if entry.number != number + 1:
            checked.faults.append(f"line {line} has entry {entry.number}, in place of {number + 1}")
        elif entry.fields.get("previous") != previous:
            checked.faults.append(f"line {line}, or the entry before it, was changed")
        number, previous = entry.number, entry.hash
        checked.entries += 1
        checked.head = f"{number}:{previous}"
        is_reached = is_reached or checked.head == earlier_head
    if not is_reached:
        checked.faults.append(f"no entry is {earlier_head}: the log was cut short or rewritten")
    return checked
