"""How long does it take to read, redact and store evidence, beside libraries that only read it?

Run as `python benchmarks/ingest.py [SCALE]`. The time runs until the batch is safely on disk, and
then on until DuckDB holds it.
"""

import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from generated import Suite, write_spans
from timing import apart, heading, medians, of_call, row


def ours(file: Path, loads: bool) -> Callable[[], object]:
    from faultlens.core.home import Home
    from faultlens.core.settings import Redaction
    from faultlens.ingest.intake import Delivery, ingest
    from faultlens.store.store import Store

    store = Store(Home(Path(tempfile.mkdtemp(dir=file.parent))), Redaction())

    def store_it(path: Path) -> None:
        receipt = ingest(store, Delivery([path]))
        assert receipt.rows and not receipt.problems, receipt
        if loads:
            store.warehouse.refresh()

    # So that late imports and the making of the schema are not counted, as the peers' are not.
    store_it(file.parent / "small.xml")
    store.warehouse.refresh()
    return partial(store_it, file)


def junitparser(file: Path) -> Callable[[], object]:
    from junitparser import JUnitXml

    # It parses a case only when that is asked for.
    return lambda: [
        (case.classname, case.name, case.time, [(r.message, r.text) for r in case.result])
        for suite in JUnitXml.fromfile(str(file))
        for case in suite
    ]


def coverage_api(file: Path) -> Callable[[], object]:
    from coverage import CoverageData

    def read() -> object:
        data = CoverageData(file)
        data.read()
        return [data.contexts_by_lineno(path) for path in data.measured_files()]

    return read


def main(scale: float) -> None:
    cases, spans = int(100_000 * scale), int(100_000 * scale)
    report = Suite(cases, 2, cases // 100, 1)
    lines, arcs = Suite(int(2000 * scale), 200, 10, 25), Suite(int(400 * scale), 200, 10, 25)
    files = [
        (f"JUnit, {cases:,} cases", "junit.xml", report.write_junit, junitparser),
        (f"`.coverage`, {lines.pairs:,} pairs", "lines", lines.write_coverage, coverage_api),
        (
            f"`.coverage` with branches, {arcs.pairs:,} arcs",
            "arcs",
            partial(arcs.write_coverage, branch=True),
            coverage_api,
        ),
        (f"OTLP protobuf, {spans:,} spans", "spans.pb", partial(write_spans, spans=spans), None),
        (f"OTLP JSON, {spans:,} spans", "spans.json", partial(write_spans, spans=spans), None),
        (f"OTLP JSON Lines, {spans:,}", "spans.jsonl", partial(write_spans, spans=spans), None),
    ]
    heading("File", "Stored", "And loaded", "Peer, only reading")
    with tempfile.TemporaryDirectory() as scratch:
        Suite(10, 2, 1, 1).write_junit(Path(scratch, "small.xml"))
        for label, name, write, peer in files:
            apart(write, file := Path(scratch, name))
            stored, loaded, *theirs = medians(
                partial(of_call, ours, file, False),
                partial(of_call, ours, file, True),
                *([partial(of_call, peer, file)] if peer else []),
            )
            row(label, stored, loaded, *theirs or [""])


if __name__ == "__main__":
    main(float(sys.argv[1]) if sys.argv[1:] else 1)
