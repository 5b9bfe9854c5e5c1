"""The service's publishing, through the queue of errands."""

import time

from faultlens.errors import FaultlensError
from faultlens.forges.errands import Errand, Errands
from faultlens.publish.sending import publish
from faultlens.publish.standing import standing_of
from faultlens.workbench import Workbench

# So that a service which is started on an old store does not announce all its past.
_NEWS_NS = 86_400 * 10**9


def queue_news(workbench: Workbench, cursor: int) -> int:
    """Of the batches after the cursor. Returns the next one."""
    rows, errands = workbench.store.warehouse.rows, Errands(workbench.store.home)
    [newest] = rows("last_batch")
    if workbench.settings.publish.channels and newest["batch"] > cursor:
        registered = workbench.registry.all()
        for row in rows("commits_with_news", cursor=cursor, since_ns=time.time_ns() - _NEWS_NS):
            if row["repo"] in registered:
                errands.add(Errand(row["repo"], "publish", row["commit_sha"]))
    return int(newest["batch"])


def announce(workbench: Workbench, errand: Errand) -> list[str]:
    """Raises if a channel failed, so that it is tried again. What was sent is not sent twice."""
    standing = standing_of(workbench, errand.repo, errand.what)
    results = publish(workbench, standing, workbench.settings.publish)
    if failures := [result.what for result in results if result.fate == "failed"]:
        raise FaultlensError("; ".join(failures))
    return list(map(str, results))
