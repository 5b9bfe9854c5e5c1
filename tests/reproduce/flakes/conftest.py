import os
import subprocess
import sys
from pathlib import Path

import pytest

from faultlens.cases.context import Context
from faultlens.cases.models import Case
from faultlens.cases.subject import subject_of_checkout
from faultlens.investigation import find_divergence
from faultlens.reproduce.flakes.on_request import hunt_test
from support import blanks
from support.projects import PYTEST, configure


@pytest.fixture
def hunt(home, repo):
    """What `faultlens flaky` does, up to the reproduction."""

    def hunted(test, command=PYTEST, failures=3, passes=4, runs=120):
        repeats = f"failures = {failures}\npasses = {passes}\nconfirm = 2\nverify = 2\n"
        configure(home, f"[flakes]\nruns = {runs}\nbudget_s = 600\n[repeats]\n{repeats}")
        blanks.add_warehouse(home)
        with Context(home, checkout=repo.path, command=command) as ctx:
            subject = subject_of_checkout(
                ctx, repo.path, commit=None, good=None, until="reproduce", evidence=()
            )
            found = hunt_test(ctx, subject, test)
            has_no_line = (
                isinstance(found, Case) and found.is_shown and found.flake.cause == "unordered"
            )
            return find_divergence(ctx, found) if has_no_line else found

    return hunted


@pytest.fixture
def typed(repo):
    """Runs a command as a user would, in their checkout."""
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}

    def run(command):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.run(command, shell=True, cwd=repo.path, env=env, check=False, **options)

    return run
