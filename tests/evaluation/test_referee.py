"""Which failing tests count as showing a bug."""

import pytest

from faultlens.cases.context import Context
from faultlens.evaluation.bugs import Bug
from faultlens.evaluation.environments import EnvironmentEntry
from faultlens.evaluation.measuring import measure
from faultlens.evaluation.records import Records
from faultlens.evaluation.results import BugResult
from support.projects import PYTEST

CODE = "def double(n):\n    return n {} 2\n\ndef idle():\n    return 0\n"
# The tests of speed fail as they would when slowed down by tracing, and are the larger case.
TESTS = """
    import sys
    import pytest
    from lib import *

    def test_three():
        assert double(3) == 6

    @pytest.mark.parametrize("n", range(3))
    def test_speed(n):
        tools = range(6) if hasattr(sys, "monitoring") else ()
        is_traced = sys.gettrace() or any(map(sys.monitoring.get_tool, tools) if tools else ())
        if idle() or is_traced:
            raise TimeoutError
"""


@pytest.mark.slow
def test_a_test_that_fails_only_once_does_not_stand_in_for_the_bug(home, repo):
    buggy = repo.commit("Start", {"lib.py": CODE.format("+"), "test_lib.py": TESTS})
    bug = Bug(repo.path, buggy, {}, {"lib.py": CODE.format("*").encode()}, command=PYTEST)
    blank = BugResult(evaluation="e", suite="s", bug="b", project="p")
    with Context(home) as outer:
        bug_folder = Records(outer.store, "e").bug_folder("b")
        bug_folder.clear(home)
        result = measure(blank, bug, EnvironmentEntry(), bug_folder, outer)
    assert (result.failing, result.ranks.function) == (1, 1)
