"""Programs that slow tests need. CI has them all, and there a missing one is a failure."""

import os
import shutil
from pathlib import Path

import pytest

TOOLS = Path(__file__).parents[2] / ".tools"
# Set before each test.
may_be_asked_for = False


def need(program):
    """The path of a program on PATH, or of a file under `.tools`."""
    assert may_be_asked_for, f"`make test` runs without {program}, so mark this test as slow"
    if (TOOLS / program).exists() and "/" in program:
        return str(TOOLS / program)
    if found := shutil.which(program):
        return found
    stop = pytest.fail if os.environ.get("FAULTLENS_TESTS_NEED_ALL_TOOLS") else pytest.skip
    return stop(f"{program} is not installed; .ci/install-tools installs it")


def slow_but(values, quick):
    """Parameters of a test, of which `make test` runs only the `quick` ones."""
    return [pytest.param(v, marks=() if v in quick else pytest.mark.slow) for v in values]
