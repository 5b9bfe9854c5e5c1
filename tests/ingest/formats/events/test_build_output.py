import pytest

from faultlens.ingest.evidence import Evidence
from faultlens.ingest.formats.events.build_output import read_errors
from faultlens.ingest.formats.log_lines import read_lines

ERROR = "##[error]src/a.ts(3,46): error TS18048: 'x' is possibly 'undefined'.\n"
FAILED = "##[error]Process completed with exit code 2.\n"


@pytest.mark.parametrize(
    ("log", "places"),
    [
        (ERROR + FAILED, [("src/a.ts", 3)]),
        (ERROR, []),
        (FAILED, []),
        (f"{ERROR}--- FAIL: TestCompiles (0.00s)\n{FAILED}", []),
    ],
)
def test_an_error_counts_only_in_a_job_that_failed_of_nothing_else(log, places):
    evidence = Evidence()

    read_errors(read_lines(log), evidence)

    frames = [frame for error in evidence.errors for frame in error.stack.exceptions[0].frames]
    assert [(frame.path, frame.line) for frame in frames] == places
    assert len(evidence.rows) == len(places)
