"""Each stage as a call that a fresh process can make, and be killed in.

Every one may be made again from wherever a kill has left the store.
"""

import tempfile
import time
from pathlib import Path

from faultlens import investigation
from faultlens.cases.context import Context
from faultlens.core.home import Home
from faultlens.core.settings.retention import Retention
from faultlens.ingest.git_history.log import ingest_history
from faultlens.ingest.intake import Delivery, ingest
from faultlens.localize.index.building import open_index
from faultlens.localize.triage.service_triage import triage_unattended
from faultlens.service.retention.pruning import prune

# So that a kill falls into the work, and not into the imports that it makes late.
PRELOADED = [__name__, "faultlens.store.loader", "faultlens.store.redact_tables", "pyarrow.parquet"]


def _ingest(ctx):
    evidence = ctx.store.home.root.with_name("evidence")
    ingest(ctx.store, Delivery([evidence], ctx.registry.named("shop"), run_id="run"))


def _index(ctx):
    repository = ctx.registry.named("shop")
    ingest_history(ctx.store, repository, commit := repository.resolve("HEAD"), 100)
    open_index(ctx.store, ctx.settings, repository, commit)


def _of_the_case(stage):
    return lambda ctx: investigation.run(ctx, stage, *ctx.cases.listed())


def _prune(ctx):
    prune(ctx.store, Retention(days=1), is_dry=False, now_s=time.time() + 10**7)


STAGES = {
    "ingest": _ingest,
    "load": lambda ctx: ctx.store.warehouse.refresh(),
    "index": _index,
    "triage": lambda ctx: triage_unattended(ctx, "run"),
    **{stage.name: _of_the_case(stage) for stage in investigation.STAGES},
    "rebuild": lambda ctx: ctx.store.warehouse.rebuild(),
    "prune": _prune,
}


def run(name, root, temporary, started):
    tempfile.tempdir = temporary
    started.send(None)
    with Context(Home(Path(root))) as ctx:
        STAGES[name](ctx)
