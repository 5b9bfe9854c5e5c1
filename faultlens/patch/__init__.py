"""Proposes patches. Nothing here decides whether one is right."""

from collections.abc import Callable

from faultlens.cases.model import Case
from faultlens.cases.repair import Repair
from faultlens.patch.revert import propose_revert
from faultlens.workbench import Workbench

# Cheapest first. A source with nothing to offer says why in its notes.
SOURCES: tuple[Callable[[Workbench, Case], Repair], ...] = (propose_revert,)


def propose(workbench: Workbench, case: Case) -> Repair:
    candidates, notes = [], []
    for source in SOURCES:
        repair = source(workbench, case)
        notes += repair.notes
        for patch in repair.candidates:
            # A diff is never rewritten, so one with a secret on any line cannot be stored.
            if workbench.store.redactor.holds_secret(patch.diff):
                notes.append(f"A {patch.source} was found and is withheld: it holds a secret.")
            else:
                candidates.append(patch)
    return Repair(candidates=candidates, notes=notes)
