"""What an evaluation is of. It travels as a Dagster run's configuration."""

from collections.abc import Callable
from pathlib import Path
from typing import Literal

from faultlens.cases.model import Subject, Until
from faultlens.cases.part import Part
from faultlens.evaluation.bugs import Suite
from faultlens.evaluation.mirrors import Mirrors
from faultlens.evaluation.results import Task
from faultlens.evaluation.suites.bugsinpy import BugsInPy
from faultlens.evaluation.suites.defects4j import Defects4J
from faultlens.evaluation.suites.history import History
from faultlens.evaluation.suites.merged import Merged
from faultlens.evaluation.suites.mutants import Mutants
from faultlens.evaluation.suites.quixbugs import QuixBugs
from faultlens.evaluation.suites.swebench import SweBench
from faultlens.workbench import Workbench

_READERS: dict[str, Callable[[Path, Mirrors], Suite]] = {
    "swebench": SweBench,
    "defects4j": Defects4J,
    "bugsinpy": BugsInPy,
}


class Published(Part):
    suite: str
    dataset: Path
    # None for QuixBugs, which holds its own programs.
    mirrors: Path | None = None


class Own(Part):
    """A suite that is made from the user's repository."""

    suite: Literal["mutants", "history", "merged"]
    subject: Subject
    seed: int = 0
    regressions_only: bool = False


class Request(Part):
    name: str
    source: Published | Own
    environments: Path | None = None
    task: Task = "tests"
    until: Until = "localize"


def open_suite(workbench: Workbench, source: Published | Own) -> Suite:
    if isinstance(source, Own):
        if source.suite == "mutants":
            return Mutants(workbench, source.subject, source.seed)
        if source.suite == "merged":
            return Merged(workbench, source.subject)
        return History(workbench, source.subject, regressions_only=source.regressions_only)
    if not source.mirrors:
        return QuixBugs(source.dataset)
    return _READERS[source.suite](source.dataset, Mirrors(source.mirrors))
