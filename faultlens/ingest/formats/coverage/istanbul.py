"""Istanbul's `coverage-final.json`, as Jest, Vitest, nyc and c8 write it."""

import re

from faultlens.ingest.evidence import Evidence, Format
from faultlens.ingest.formats.coverage.hits import Hits, expecting, line_number
from faultlens.ingest.json_documents import load_document
from faultlens.ingest.sources import Source

# Files by path, each an object with one of its maps in sight.
_START = re.compile(r'\s*\{\s*"(?:[^"\\]|\\.)+"\s*:\s*\{')
_OWN_KEY = re.compile(r'"(statementMap|branchMap|fnMap)"\s*:')


def _recognizes(source: Source) -> bool:
    return bool(_START.match(source.head) and _OWN_KEY.search(source.head))


def _read(source: Source) -> Evidence:
    document, hits = load_document(source), Hits(source)
    with expecting(source, "Istanbul JSON"):
        for path, entry in document.items():
            file = entry.get("data", entry)  # Some versions of Jest wrap it.
            statements = file["statementMap"]
            ran = (statements[key] for key, count in file["s"].items() if count and count > 0)
            hits.add(None, path, [line_number(statement["start"]["line"]) for statement in ran])
    return Evidence(hits.rows(), warnings=hits.warnings())


FORMAT = Format("istanbul", 1, _recognizes, _read)
