"""Closes a case that the service cannot take further, so that it too ends in a report."""

from faultlens.cases.model import Reproduction
from faultlens.report.pages import write_report
from faultlens.workbench import Workbench


def give_up(workbench: Workbench, case_id: str, job: str) -> None:
    case = workbench.cases.load(case_id)
    why = f"the job {job} kept failing on this case; its Dagster run has the error"
    if found := case.reproduction:
        found = found.model_copy(update={"notes": [*found.notes, f"It went no further: {why}."]})
    reproduction = found or Reproduction(outcome="inconclusive", reason=why)
    write_report(workbench, workbench.cases.update(case, reproduction=reproduction, closed=True))
