"""The test report that GitLab keeps of a pipeline, as JUnit's elements."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from lxml import etree
from pydantic import BaseModel

from faultlens.service.forges.api import shaped
from faultlens.service.forges.forge import Element

_TAGS = {"failed": "failure", "error": "error", "skipped": "skipped"}


class _TestCase(BaseModel):
    status: str
    name: str | None = None
    classname: str | None = None
    file: str | None = None
    execution_time: float | None = None
    # The text of the failure's element or, if that has none, its attributes.
    system_output: Any = None

    @property
    def element(self) -> Element:
        said = {"classname": self.classname, "name": self.name, "file": self.file}
        case = etree.Element("testcase", {key: text for key, text in said.items() if text})
        case.set("time", str(self.execution_time or 0))
        if tag := _TAGS.get(self.status):
            ending, output = etree.SubElement(case, tag), self.system_output
            for key in ("message", "type") if isinstance(output, dict) else ():
                ending.set(key, str(output.get(key) or ""))
            ending.text = output if isinstance(output, str) else None
        return case


class _TestSuite(BaseModel):
    # Its job's, less the numbers or values that tell parallel jobs apart.
    name: str
    test_cases: list[_TestCase] = []


class _TestReport(BaseModel):
    test_suites: list[_TestSuite]


def report_cases(
    report: object, failed_jobs: Sequence[str], *, has_passed: bool
) -> Iterator[Element]:
    """Those of the failed jobs or, if the pipeline has passed, of the jobs with no failure."""
    for suite in shaped(_TestReport, report).test_suites:
        own = re.compile(re.escape(suite.name) + r"([\s:]+(\d+[\s:/]+\d+|\[.*]))*")
        # In a pipeline that passed, a job with a failure was allowed to fail.
        is_green = all(it.status in ("success", "skipped") for it in suite.test_cases)
        if any(map(own.fullmatch, failed_jobs)) or (has_passed and is_green):
            yield from (case.element for case in suite.test_cases)
