"""Cobertura XML, which coverage.py, Istanbul, coverlet and gcovr also write."""

import re

from faultlens.ingest.evidence import Evidence, Format
from faultlens.ingest.formats.coverage.hits import Hits, expecting
from faultlens.ingest.resolve import RootedEvidence
from faultlens.ingest.sources import Source
from faultlens.ingest.xml_documents import load_root, root_name


def _recognizes(source: Source) -> bool:
    # Clover's root has the same name.
    return root_name(source) == "coverage" and bool(re.search("<packages|line-rate", source.head))


def _read(source: Source) -> Evidence:
    root, hits = load_root(source), Hits(source)
    with expecting(source, "Cobertura XML"):
        for class_ in root.iter("class"):
            # Each method repeats its lines, and Istanbul adds its declaration there.
            lines = [line.attrib for line in class_.iterfind("lines/line")]
            hit = [int(line["number"]) for line in lines if float(line["hits"]) > 0]
            hits.add(None, str(class_.attrib["filename"]), hit)
    roots = [text for element in root.iter("source") if (text := (element.text or "").strip())]
    return RootedEvidence(hits.rows(), warnings=hits.warnings(), roots=roots)


FORMAT = Format("cobertura", 1, _recognizes, _read)
