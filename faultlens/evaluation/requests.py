"""The parameters of an evaluation, which travel as a Dagster run's configuration."""

from collections.abc import Callable
from pathlib import Path
from typing import Literal

from faultlens.cases.base import FrozenModel
from faultlens.cases.context import Context
from faultlens.cases.models import Subject, Until
from faultlens.evaluation.bugs import Dataset
from faultlens.evaluation.mirrors import Mirrors
from faultlens.evaluation.results import EvaluationTask
from faultlens.evaluation.suites.bugsinpy import BugsInPy
from faultlens.evaluation.suites.defects4j import Defects4J
from faultlens.evaluation.suites.merged import MergedFixes
from faultlens.evaluation.suites.mutants import Mutants
from faultlens.evaluation.suites.own_fixes import OwnFixes
from faultlens.evaluation.suites.quixbugs import QuixBugs
from faultlens.evaluation.suites.regminer import RegMiner
from faultlens.evaluation.suites.swebench import SweBench

_READERS: dict[str, Callable[[Path, Mirrors], Dataset]] = {
    "swebench": SweBench,
    "defects4j": Defects4J,
    "bugsinpy": BugsInPy,
    "regminer": RegMiner,
}


class Published(FrozenModel):
    """A published dataset, and the mirrors of its projects."""

    suite: str
    dataset: Path
    # None for QuixBugs, which holds its own programs.
    mirrors: Path | None = None


class Own(FrozenModel):
    """A suite that is made from the user's repository."""

    suite: Literal["mutants", "history", "merged"]
    subject: Subject
    seed: int = 0
    regressions_only: bool = False


class EvaluationRequest(FrozenModel):
    name: str
    source: Published | Own
    environments: Path | None = None
    task: EvaluationTask = "tests"
    until: Until = "localize"


def open_suite(ctx: Context, source: Published | Own) -> Dataset:
    if isinstance(source, Own):
        if source.suite == "mutants":
            return Mutants(ctx, source.subject, source.seed)
        if source.suite == "merged":
            return MergedFixes(ctx, source.subject)
        return OwnFixes(ctx, source.subject, regressions_only=source.regressions_only)
    if not source.mirrors:
        return QuixBugs(source.dataset)
    return _READERS[source.suite](source.dataset, Mirrors(source.mirrors))
