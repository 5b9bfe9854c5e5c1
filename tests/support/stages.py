"""Each stage as a call that a fresh process can make, and be killed in.

Every one may be made again from wherever a kill has left the store.
"""

import tempfile
import time
from pathlib import Path

from faultlens import investigation
from faultlens.history.log import ingest_history
from faultlens.home import Home
from faultlens.index.building import open_index
from faultlens.ingest.intake import Delivery, ingest
from faultlens.report.pages import write_report
from faultlens.retention.pruning import prune
from faultlens.settings.retention import Retention
from faultlens.triage.unattended import triage_unattended
from faultlens.workbench import Workbench

# So that a kill falls into the work, and not into the imports that it makes late.
PRELOADED = [__name__, "faultlens.store.loader", "faultlens.redaction.tables", "pyarrow.parquet"]


def _ingest(workbench):
    evidence = workbench.store.home.root.with_name("evidence")
    ingest(workbench.store, Delivery([evidence], workbench.registry.named("shop"), run_id="run"))


def _index(workbench):
    repository = workbench.registry.named("shop")
    ingest_history(workbench.store, repository, commit := repository.resolve("HEAD"), 100)
    open_index(workbench.store, workbench.settings, repository, commit)


def _of_the_case(stage):
    return lambda workbench: stage(workbench, *workbench.cases.listed())


def _prune(workbench):
    prune(workbench.store, Retention(days=1), is_dry=False, now_s=time.time() + 10**7)


STAGES = {
    "ingest": _ingest,
    "load": lambda workbench: workbench.store.warehouse.refresh(),
    "index": _index,
    "triage": lambda workbench: triage_unattended(workbench, "run"),
    "localize": _of_the_case(investigation.localize),
    "reproduce": _of_the_case(investigation.rerun),
    "bisect": _of_the_case(investigation.find_culprit),
    "patch": _of_the_case(investigation.find_patches),
    "verify": _of_the_case(investigation.verify_patches),
    "conclude": _of_the_case(investigation.conclude),
    "report": _of_the_case(write_report),
    "rebuild": lambda workbench: workbench.store.warehouse.rebuild(),
    "prune": _prune,
}


def run(name, root, temporary, started):
    tempfile.tempdir = temporary
    started.send(None)
    with Workbench(Home(Path(root))) as workbench:
        STAGES[name](workbench)
