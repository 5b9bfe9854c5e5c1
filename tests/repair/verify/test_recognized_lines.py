"""A patch that looks for a line of the test's input has learnt the test, and not the rule."""

import pytest

from faultlens.repair.verify.changes import ChangedFile
from faultlens.repair.verify.cheats.evidence import FailureFacts
from faultlens.repair.verify.cheats.special_cases import recognized_lines

OLD = "def delimiter(text):\n    return ','\n"


@pytest.mark.parametrize(
    ("condition", "findings"),
    [('text.startswith("id;name")', 1), ('"id;name" in text', 1), ('";" in text', 0)],
)
def test_a_line_of_the_input_is_told_from_a_rule(condition, findings):
    new = OLD.replace("    return", f"    if {condition}:\n        return ';'\n    return")
    change = ChangedFile("table.py", OLD.encode(), new.encode(), None)
    evidence = FailureFacts(values={"\n    id;name\n    1;Mark\n    "})
    assert len(list(recognized_lines(change, evidence))) == findings
