"""A replay has lines, values and a divergence, as a test has."""

import json
import sys

import pytest

from faultlens.investigation import conclude, find_culprit, find_divergence, rerun
from support.localizing import localize
from support.projects import EXPLAINED, configure
from support.services import BAD, GOOD, KEEP_BODIES, PACKAGE, SERVER, cases_from, sentry_event

PYTHON_SERVER = """
    import json, os, traceback
    from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

    from price import price

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            order, status = json.loads(self.rfile.read(int(self.headers["content-length"]))), 200
            try:
                price(order)
            except AttributeError:
                traceback.print_exc()
                status = 500
            self.send_response(status)
            self.end_headers()

    def main():
        ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()

    main()
"""
PYTHON_GOOD = """
    def price(order):
        currency = order["currency"]
        return currency.upper()
"""
ORDER = {"currency": "eur", "sale": True}


def python_service(repo, file):
    files = {"server.py": PYTHON_SERVER, "price.py": PYTHON_GOOD}
    repo.commit("Start", files | {"Procfile": f"web: {sys.executable} server.py\n"})
    repo.edit("price.py", 'order["currency"]', 'None if order["sale"] else order["currency"]')
    repo.commit("Add sales")
    message = "'NoneType' object has no attribute 'upper'"
    event = json.loads(sentry_event(file, message=message, data=ORDER).read_text())
    [raised] = event["exception"]["values"]
    raised["type"], raised["stacktrace"]["frames"][0]["filename"] = "AttributeError", "price.py"
    file.write_text(json.dumps(event | {"platform": "python"}))
    return "'eur'", "None"


def node_service(repo, file):
    repo.commit("Start", {"server.js": SERVER, "price.js": GOOD, "package.json": PACKAGE})
    repo.commit("Add sales", {"price.js": BAD})
    sentry_event(file, data=ORDER)
    return '"eur"', "undefined"


@pytest.mark.slow("node")
@pytest.mark.parametrize("service", [python_service, node_service])
def test_the_first_wrong_value_of_a_request_is_named(home, repo, tmp_path, service):
    passing, failing = service(repo, file := tmp_path / "event.json")
    configure(home, EXPLAINED + KEEP_BODIES)
    with cases_from(home, repo, file) as (ctx, [case]):
        for stage in (localize, rerun, find_culprit, find_divergence, conclude):
            case = stage(ctx, case)
        covered = ctx.store.warehouse.frame("run_coverage", run_id=case.reproduction.traced_run)

    origin = case.divergence.origin
    assert (origin.line, origin.name) == (2, "currency")
    assert (origin.passing, origin.failing) == (passing, failing)
    innermost = case.values[0]
    assert (innermost.symbol, innermost.line) == ("price", 3)
    assert {it.name: it.value for it in innermost.variables}["currency"] == failing
    assert {path.partition(".")[0] for path in covered["path"]} == {"server", "price"}
    assert case.ranking.suspects[0].line == 2
