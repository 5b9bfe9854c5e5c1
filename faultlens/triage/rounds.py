"""One round of the service's triage, in which a piece that fails holds up none of the others."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from faultlens.cases.model import Case
from faultlens.triage.production import answer, look_at_production
from faultlens.triage.unattended import triage_unattended
from faultlens.workbench import Workbench

_Piece = TypeVar("_Piece")


def triage_runs(workbench: Workbench, run_ids: Iterable[str]) -> list[Case]:
    return _each(workbench, run_ids, triage_unattended)


def triage_production(workbench: Workbench) -> list[Case]:
    return _each(workbench, look_at_production(workbench).due, answer)


def _each(
    workbench: Workbench,
    pieces: Iterable[_Piece],
    triage: Callable[[Workbench, _Piece], list[Case]],
) -> list[Case]:
    cases, errors = [], []
    for piece in pieces:
        try:
            cases += triage(workbench, piece)
        except Exception as error:
            errors.append(error)
    if errors:
        raise errors[0]
    return cases
