"""The profile of `go test -coverprofile`. Paths are import paths."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from faultlens.core.errors import InputError
from faultlens.ingest import limits
from faultlens.ingest.evidence import Evidence, Format
from faultlens.ingest.formats.coverage.hits import Hits
from faultlens.ingest.sources import Source

_MODES = ("set", "count", "atomic")
_START = re.compile(r"\s*mode: *(?:(?:set|count|atomic)\s*$|\w+\s*\n.+:\d+\.\d+,\d)")
_BLOCK = re.compile(r"(.+):(\d{1,9})\.\d+,(\d{1,9})\.\d+ \d+ (\d+)")


def _read(source: Source) -> Evidence:
    # Under -coverpkg a block comes once for each package's tests, and ran if it ran in any.
    blocks: defaultdict[str, set[tuple[int, int]]] = defaultdict(set)
    for number, line in enumerate(map(str.strip, source.text().split("\n")), 1):
        if block := _BLOCK.fullmatch(line):
            ran = blocks[block[1]]
            if block[4] != "0":
                limits.LINE_NUMBER.check(source.name, int(block[3]))
                ran.add((int(block[2]), int(block[3])))
        elif line.startswith("mode:"):
            if (mode := line.removeprefix("mode:").strip()) not in _MODES:
                cause = f'unknown mode "{mode}" (must be set, count or atomic)'
                raise InputError(source.name, cause)
        elif line:
            cause = f"line {number}: expected file:line.column,line.column statements count"
            raise InputError(source.name, cause)
    hits = Hits(source)
    for path, ran in blocks.items():
        hits.add(None, path, list(_lines(ran)))
    return Evidence(hits.rows(), warnings=hits.warnings())


def _lines(blocks: Iterable[tuple[int, int]]) -> Iterator[int]:
    reached = 0
    for start, end in sorted(blocks):
        yield from range(max(start, reached + 1), end + 1)
        reached = max(reached, end)


FORMAT = Format("go-profile", 1, lambda source: bool(_START.match(source.head)), _read)
