import pytest

from faultlens.service.tokens import Tokens
from faultlens.store.registry import Registry
from support.localizing import localize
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
    from faultlens.cases.context import Context
    from faultlens.cases.report.pages import write_report
    from faultlens.service.triage_rounds import triage_runs

    def run():
        with Context(home) as ctx:
            waiting = ctx.store.warehouse.rows("failed_runs_waiting", cursor=0)
            for case in triage_runs(ctx, [row["key"] for row in waiting]):
                write_report(ctx, localize(ctx, ctx.cases.load(case.id)))
            return ctx.cases.listed()

    return run
