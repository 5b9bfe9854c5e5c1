"""JaCoCo XML. A path is a package and a file name, without the source folder."""

import posixpath
import re

from faultlens.ingest.evidence import Evidence, Format
from faultlens.ingest.formats.coverage.hits import Hits, expecting
from faultlens.ingest.sources import Source
from faultlens.ingest.xml_documents import load_root, root_name


def _recognizes(source: Source) -> bool:
    own = re.compile("JACOCO|<sessioninfo|<package|<counter")
    return root_name(source) == "report" and bool(own.search(source.head))


def _read(source: Source) -> Evidence:
    root, hits = load_root(source), Hits(source)
    with expecting(source, "JaCoCo XML"):
        for package in root.iter("package"):
            for file in package.iterchildren("sourcefile"):
                path = posixpath.join(str(package.attrib["name"]), str(file.attrib["name"]))
                lines = [line.attrib for line in file.iterchildren("line")]
                hits.add(None, path, [int(line["nr"]) for line in lines if int(line["ci"]) > 0])
    return Evidence(hits.rows(), warnings=hits.warnings())


FORMAT = Format("jacoco", 1, _recognizes, _read)
