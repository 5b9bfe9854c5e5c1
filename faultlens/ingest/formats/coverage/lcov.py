"""LCOV tracefiles. `TN:` names the test of the records that follow it."""

import re

from faultlens.core.errors import InputError
from faultlens.ingest.evidence import Evidence, Format
from faultlens.ingest.formats.coverage.hits import Hits
from faultlens.ingest.sources import Source

_START = re.compile(r"(?:\s|#.*\n)*+(?:TN|SF):")


def _read(source: Source) -> Evidence:
    hits = Hits(source)
    test = path = None
    lines: list[int] = []
    for number, line in enumerate(source.text().split("\n"), 1):
        key, _, value = line.strip().partition(":")
        if key == "DA":
            try:
                line_number, count = value.split(",", 2)[:2]
                if float(count) > 0:
                    lines.append(int(line_number))
            except ValueError:
                raise InputError(source.name, f"line {number}: expected DA:line,count") from None
            if path is None:
                raise InputError(source.name, f"line {number}: DA comes before any SF")
        elif key == "TN":
            test = value.strip() or None
        elif key == "SF":
            if path is not None:
                raise InputError(source.name, f"line {number}: {path} has no end_of_record")
            path, lines = value.strip(), []
        elif key == "end_of_record" and path is not None:
            hits.add(test, path, lines)
            path = None
    if path is not None:
        raise InputError(source.name, f"the file ends in the middle of the record of {path}")
    return Evidence(hits.rows(), warnings=hits.warnings())


FORMAT = Format("lcov", 1, lambda source: bool(_START.match(source.head)), _read)
