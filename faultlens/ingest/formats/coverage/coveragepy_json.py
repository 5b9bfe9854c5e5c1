"""The report of `coverage json`, which is per test with `--show-contexts`."""

import re
from collections import defaultdict

from faultlens.ingest.evidence import Evidence, Format
from faultlens.ingest.formats.coverage.contexts import evidence_of, tests_of
from faultlens.ingest.formats.coverage.hits import Hits, expecting, line_number
from faultlens.ingest.json_documents import load_document
from faultlens.ingest.sources import Source

_START = re.compile(r'\s*\{\s*"(meta|files|totals)"\s*:\s*\{')
_OWN_KEY = re.compile(r'"(branch_coverage|executed_lines|num_statements|contexts)"\s*:')


def _recognizes(source: Source) -> bool:
    return bool(_START.match(source.head) and _OWN_KEY.search(source.head))


def _read(source: Source) -> Evidence:
    document, hits = load_document(source), Hits(source)
    lines: defaultdict[tuple[str, str], list[int]] = defaultdict(list)
    with expecting(source, "coverage.py JSON"):
        for path, file in document["files"].items():
            executed = set(map(line_number, file["executed_lines"]))
            if not executed:
                hits.add(None, path, ())
            for line, contexts in file.get("contexts", {}).items():
                if not isinstance(contexts, list):
                    raise ValueError(f"the contexts of {path} are not lists")
                for context in contexts:
                    lines[context, path].append(int(line))
                    executed.discard(int(line))
            if executed:
                hits.add(None, path, executed)
        tests = tests_of({context for context, _ in lines})
    for (context, path), numbers in lines.items():
        hits.add(tests[context], path, numbers)
    return evidence_of(hits, tests)


FORMAT = Format("coverage.py-json", 1, _recognizes, _read)
