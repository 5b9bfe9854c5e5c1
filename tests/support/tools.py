"""Programs that some tests need. CI has them all, and there a missing one is a failure."""

import os
import shutil
from pathlib import Path

import pytest

TOOLS = Path(__file__).parents[2] / ".tools"


def need(program):
    """The path of a program on PATH, or of a file under `.tools`."""
    if (TOOLS / program).exists() and "/" in program:
        return str(TOOLS / program)
    if found := shutil.which(program):
        return found
    stop = pytest.fail if os.environ.get("FAULTLENS_TESTS_NEED_ALL_TOOLS") else pytest.skip
    return stop(f"{program} is not installed; .ci/run installs it")
