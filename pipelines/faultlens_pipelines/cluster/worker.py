"""`faultlens worker`: a Celery worker that reads from a replica of the warehouse."""

import os
import socket
from contextlib import ExitStack
from typing import Any

from faultlens.core.home import REPLICA_VARIABLE, Home
from faultlens.core.scratch import Scratch
from faultlens_pipelines.cluster.liveness import at_work
from faultlens_pipelines.cluster.membership import launcher_of
from faultlens_pipelines.instance import open_instance


def work(home: Home, concurrency: int) -> None:
    """Returns when told to stop, once its runs have finished."""
    # Closed before the pool forks: each run opens its own.
    with open_instance(home) as instance:
        app = launcher_of(instance).celery
    from celery import signals
    from dagster_celery.tasks import create_execute_job_task

    create_execute_job_task(app)
    # A run that a busy worker had reserved would wait for it, and for an hour if it died.
    app.conf.worker_disable_prefetch = True
    held = ExitStack()

    def begin(kwargs: dict[str, Any], **_: object) -> None:
        packed = kwargs["execute_job_args_packed"]
        held.enter_context(at_work(home, packed.get("run_id") or packed["pipeline_run_id"]))

    signals.task_prerun.connect(begin, weak=False)
    signals.task_postrun.connect(lambda **_: held.close(), weak=False)
    with Scratch() as replica:
        os.environ.update({"DAGSTER_HOME": str(home.dagster), REPLICA_VARIABLE: str(replica)})
        name = f"faultlens-{os.getpid()}@{socket.gethostname()}"
        app.Worker(hostname=name, concurrency=concurrency, loglevel="WARNING", quiet=True).start()
