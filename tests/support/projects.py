"""Investigations in this process, with few repeats so that a scenario takes seconds."""

import shlex
import sys

from faultlens.cases.context import Context
from faultlens.cases.subject import subject_of_checkout
from faultlens_pipelines.local import LocalJobs
from support import blanks

PYTEST = f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {shlex.quote(sys.executable)} -m pytest"
EXPLAINED = "[flakes]\nruns = 4\nbudget_s = 5\n"
EXPLAINED += "[repeats]\nfailures = 2\npasses = 2\nconfirm = 2\nverify = 2\n"
FEW_REPEATS = "[explain]\nenabled = false\n" + EXPLAINED


def configure(home, text=FEW_REPEATS):
    home.root.mkdir(exist_ok=True)
    home.settings.write_text(text)


def investigate(
    home, folder, *, command=PYTEST, commit=None, good=None, until="verify", evidence=()
):
    """What `faultlens investigate` does, without the cost of starting it. Returns the outcome."""
    if not home.settings.exists():
        configure(home)
    blanks.add_warehouse(home)
    with Context(home, checkout=folder, command=command) as ctx:
        subject = subject_of_checkout(
            ctx, folder, commit=commit, good=good, until=until, evidence=evidence
        )
        return LocalJobs(ctx).investigate(subject, evidence)
