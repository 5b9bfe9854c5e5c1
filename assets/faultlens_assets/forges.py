"""Assets that talk to forges. Each works through its part of the queue of errands."""

from collections.abc import Callable, Collection
from functools import partial

import dagster as dg

from faultlens.forges.errands import Errand, Errands, Kind
from faultlens.forges.fetching import FETCHES, fetch
from faultlens.problems import clear_problem, report_problem
from faultlens.publish.errands import announce
from faultlens.workbench import Workbench
from faultlens_assets.cases import report
from faultlens_assets.evidence import ci_files
from faultlens_assets.resources import WorkbenchParam
from faultlens_assets.step_errors import redacting_errors

Result = dg.MaterializeResult[None]


@dg.asset(group_name="evidence", deps=[ci_files], kinds={"parquet"})
@redacting_errors
def forge_batches(workbench: WorkbenchParam) -> Result:
    """One batch per build, artifact, log and pull request from a forge or a watched place."""
    return _run_errands(workbench, FETCHES, fetch)


@dg.asset(group_name="publishing", deps=[report])
@redacting_errors
def publications(workbench: WorkbenchParam) -> Result:
    """One row per comment, draft pull request, SARIF upload and message."""
    return _run_errands(workbench, ["publish"], announce)


def _run_errands(
    workbench: Workbench, kinds: Collection[Kind], do: Callable[[Workbench, Errand], list[str]]
) -> Result:
    log, counts = dg.get_dagster_logger(), {"done": 0, "failed": 0}
    for one in Errands(workbench.store.home).run(kinds, partial(do, workbench)):
        counts["failed" if one.failed else "done"] += 1
        for line in one.lines:
            say = log.warning if one.failed else log.info
            say("%s", workbench.store.redactor.text(f"{one.errand}: {line}"))
        if one.is_given_up:
            text = f"{one.errand}: {one.lines[0]}"
            report_problem(workbench.store, str(one.errand), one.errand.repo, text)
        elif not one.failed:
            clear_problem(workbench.store, str(one.errand), one.errand.repo)
    return dg.MaterializeResult(metadata=counts)
