"""Splits a diff into what it adds and what the repository holds already."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_FILE_HEADER = re.compile(r'^--- .*\n\+\+\+ "?(?:b/)?([^\t"\r\n]*).*\n(?=@@ )', re.MULTILINE)


class Edit(NamedTuple):
    # Empty for the text before the first file, such as a commit's message.
    path: str
    added: str
    existing: str


def edits(diff: str) -> Iterator[Edit]:
    preamble, *files = _FILE_HEADER.split(diff)
    yield Edit("", re.sub(r"(?m)^\+", "", preamble), "")
    for path, hunks in zip(files[::2], files[1::2], strict=True):
        added, existing = [], []
        for line in hunks.split("\n"):
            if line.startswith(("-", " ", "@@ ")):
                existing.append(line[1:])
            else:
                added.append(line.removeprefix("+"))
        yield Edit(path, "\n".join(added), "\n".join(existing))
