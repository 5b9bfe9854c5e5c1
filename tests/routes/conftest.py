import pytest

from faultlens.registry import Registry
from faultlens.tokens import Tokens
from support.serving import client, routes
from support.shop import FILES


@pytest.fixture
def address(home, store):
    with routes(home) as address:
        yield address


@pytest.fixture
def commit(home, store, repo):
    """Of the registered repository `shop`."""
    commit = repo.commit("Start", FILES)
    Registry(home).add("shop", str(repo.path), None)
    return commit


@pytest.fixture
def http(home, address, commit):
    with client(address, Tokens(home).create()) as http:
        yield http


@pytest.fixture
def triage(home):
    """What the sensors do with the waiting runs, up to the first report. Returns the cases."""
    from faultlens.investigation import localize
    from faultlens.report.pages import write_report
    from faultlens.triage.rounds import triage_runs
    from faultlens.workbench import Workbench

    def run():
        with Workbench(home) as workbench:
            waiting = workbench.store.warehouse.rows("failed_runs_waiting", cursor=0)
            for case in triage_runs(workbench, [row["key"] for row in waiting]):
                write_report(workbench, localize(workbench, workbench.cases.load(case.id)))
            return workbench.cases.listed()

    return run
