"""Which test a coverage.py context stands for."""

import re
from collections.abc import Collection

from faultlens.ingest.evidence import Evidence
from faultlens.ingest.formats.coverage.hits import Hits
from faultlens.ingest.pytest_ids import junit_names, without_group
from faultlens.store.rows.tests import TestAlias

_PHASE = re.compile(r"\|(setup|run|teardown)$")


def tests_of(contexts: Collection[str]) -> dict[str, str | None]:
    """The test of each context. None for what ran outside any test.

    pytest-cov writes `node id|phase`, and `dynamic_context = test_function` a dotted name. A static
    label, such as `py311`, stands alone or in front of either: `py311|node id|run`.
    """
    bare = {context: _PHASE.sub("", context) for context in contexts}
    labels = {name.partition("|")[0] for name in bare.values() if "|" in name.partition("::")[0]}
    return {context: None if name in labels else _test(name) for context, name in bare.items()}


def _test(name: str) -> str | None:
    start, separator, rest = name.partition("::")
    test = start.rpartition("|")[2] + separator + rest
    if separator:
        return without_group(test)
    return test if "test" in test.lower() else None


def evidence_of(hits: Hits, contexts: dict[str, str | None]) -> Evidence:
    tests = sorted(set(filter(None, contexts.values())))
    evidence = Evidence(hits.rows(), warnings=hits.warnings())
    evidence.rows += [TestAlias("::".join(junit_names(t)), t) for t in tests if "::" in t]
    if len(tests) > 1 and not hits.any_line_has_two_tests():
        evidence.warnings.append(
            f"no line was run by two of its {len(tests)} tests. Python 3.14's default coverage "
            "core keeps only the first test to reach a line; set COVERAGE_CORE=ctrace"
        )
    return evidence
