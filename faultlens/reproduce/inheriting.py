"""Gives the tests what a control run shows that they need of the user's shell.

A project may spell a variable's name nowhere, or leave the reading of a file to a library.
"""

from collections.abc import Sequence
from pathlib import Path

from faultlens.cases.context import Context
from faultlens.cases.models import Subject
from faultlens.cases.withheld import Lack, listed
from faultlens.execution.inheritance import is_of_a_toolchain
from faultlens.reproduce.sandbox_check import SandboxCheck

# Tests that get further may need more.
ROUNDS = 4


def inherit(ctx: Context, subject: Subject, check: SandboxCheck, lacks: Sequence[Lack]) -> bool:
    """Remembers those of the lacks that need no grant. Returns whether any was new."""
    workspace = check.executor.workspace
    if (known := workspace.project.needs) is None:
        return False
    checkout = workspace.files.checkout
    new = [
        lack
        for lack in lacks
        if lack.name not in known
        if lack.kind in ("variable", "file")
        or (lack.kind == "path" and is_of_a_toolchain(Path(lack.name), check.grants, checkout))
    ]
    if new:
        ctx.memory.add(subject.repo, inherited=[lack.name for lack in new])
        ctx.progress.found(f"The tests also get {listed(new)}")
    return bool(new)
