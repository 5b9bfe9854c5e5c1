"""Every explanation that a case has weighed, rejected ones included."""

from faultlens.cases.base import Hypothesis
from faultlens.cases.models import Case


def all_hypotheses(case: Case) -> list[Hypothesis]:
    entries = [e for part in (case.reproduction, case.bisection) if part for e in part.ledger]
    if case.repair and case.repair.consultation:
        entries += case.repair.consultation.ledger
    if case.ranking and case.ranking.suspects:
        top = case.ranking.suspects[0]
        entries.append(
            Hypothesis(
                hypothesis=f"The fault is in {top.symbol}, at {top.path}:{top.line}",
                observation=top.reasons[0][0].upper() + top.reasons[0][1:],
                check="Rank the lines that the evidence reaches",
                result=f"it scores highest, {top.score:.2f}; a ranking proves nothing",
                status="open",
                basis="inferred",
            )
        )
    return entries
