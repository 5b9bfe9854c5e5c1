"""The language model as a source of patches."""

from faultlens.cases.model import Case
from faultlens.cases.repair import Repair
from faultlens.workbench import Workbench


def propose_from_model(workbench: Workbench, case: Case) -> Repair:
    return Repair()
