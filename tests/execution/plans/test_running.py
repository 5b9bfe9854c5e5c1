import socket
import sys
from pathlib import Path

import pytest

from support.projects import configure
from support.services import BAD, MESSAGE, PACKAGE, SERVER, run_plan
from support.tools import need

pytestmark = pytest.mark.slow("node", "psql")

ERROR = f'expect: {{error: {{type: TypeError, message: "{MESSAGE}", path: price.js}}}}\n'
SALE = "{currency: eur, sale: true}"


def post(body):
    return f"steps:\n- start: node server.js\n- request: POST /price\n  body: {body}\n"


@pytest.fixture
def service(repo):
    repo.commit("Start", {"server.js": SERVER, "price.js": BAD, "package.json": PACKAGE})
    return repo


@pytest.mark.parametrize(
    ("plan", "finding", "said"),
    [
        (post(SALE) + ERROR, "reproduced", "HTTP 500: TypeError"),
        (post("{currency: eur}") + ERROR, "passed", "HTTP 200"),
        (post("{currency: 5}") + ERROR, "failed_otherwise", "toUpperCase is not a function"),
        (post(SALE) + "expect: {status: 500, log: Cannot read}", "reproduced", "HTTP 500"),
        (post(SALE) + "expect: {status: 503}", "failed_otherwise", "HTTP 500"),
        (post(SALE).replace("server.js", "absent.js") + ERROR, "not_run", "Cannot find module"),
        ("steps: [{run: exit 3}, {check: 'true'}]\n" + ERROR, "not_run", "step 1 (run)"),
        ("steps: [{check: no-such-program}]\n" + ERROR, "not_run", "could not be started"),
    ],
)
def test_only_the_expected_failure_is_reproduced(home, service, plan, finding, said):
    judged = run_plan(home, service, plan)
    assert (judged.finding, said in str(judged)) == (finding, True), str(judged)


def test_an_error_of_the_set_up_is_not_taken_for_the_failure(home, service):
    warm_up = f"- request: POST /price\n  body: {SALE}\n- request: POST"
    plan = post("{currency: eur}").replace("- request: POST", warm_up)
    assert run_plan(home, service, plan + ERROR).finding == "passed"


def test_a_function_is_called_in_either_language(home, repo):
    files = {
        "shop/tax.py": "def rate(zone):\n    return {'eu': 20}[zone]\n",
        "tax.mjs": "export async function rate(zone) { return zone.code.trim(); }\n",
    }
    repo.commit("Start", files)
    call = "steps: [{{call: '{}', arguments: [{}]}}]\nexpect: {{error: {{type: {}}}}}"
    findings = [
        run_plan(home, repo, call.format(*parts)).finding
        for parts in (
            ("shop.tax:rate", "us", "KeyError"),
            ("shop.tax:rate", "eu", "KeyError"),
            ("tax.mjs:rate", "{}", "TypeError"),
        )
    ]
    assert findings == ["reproduced", "passed", "reproduced"]


def test_spans_that_the_real_sdk_encodes_reach_the_receiver(home, repo):
    job = """
        import os, urllib.request
        from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.trace import StatusCode

        span = TracerProvider().get_tracer("job").start_span("charge")
        span.set_status(StatusCode.ERROR, "card 17 declined")
        span.end()
        body = encode_spans([span]).SerializeToString()
        urllib.request.urlopen(os.environ["OTEL_EXPORTER_OTLP_ENDPOINT"] + "/v1/traces", body)
    """
    repo.commit("Start", {"job.py": job})
    configure(home, f'[tests]\npython = "{sys.executable}"\n')
    plan = "steps: [{check: python job.py}]\nexpect: {span: 'charge: card 4 declined'}"
    assert run_plan(home, repo, plan).finding == "reproduced"


def test_tests_run_beside_the_database_and_each_run_has_a_new_one(home, repo):
    test = """
        import subprocess, unittest

        class T(unittest.TestCase):
            def test_stock(self):
                self.assertEqual(subprocess.check_output(["psql", "-XAtc", "table stock"]), b"2\\n")
    """
    repo.commit("Start", {"test_stock.py": test})
    plan = f"""steps:
    - postgres: shop
    - run: psql -c 'create table stock as select 1'
    - tests: [test_stock.T.test_stock]
      command: {sys.executable} -m unittest
    """
    judged = run_plan(home, repo, plan)
    assert judged.finding == "reproduced"
    assert "b'1\\n' != b'2\\n'" in judged.detail


def test_without_a_sandbox_a_port_that_is_taken_gets_no_request(home, service):
    configure(home, '[sandbox]\nkind = "none"\n')
    with socket.create_server(("127.0.0.1", 0)) as ours:
        ours.setblocking(False)
        plan = post(SALE).replace(".js\n", f".js\n  port: {ours.getsockname()[1]}\n")
        judged = run_plan(home, service, plan + ERROR)
        with pytest.raises(BlockingIOError):
            ours.accept()
    assert judged.finding == "not_run"
    assert "cannot be used" in judged.detail


def test_an_error_that_is_not_printed_is_read_from_its_span(home, repo):
    app = """
        import flask, logging
        logging.disable()
        app = flask.Flask(__name__)
        app.get("/")(lambda: {}["size"])
    """
    repo.commit("Start", {"app.py": app})
    configure(home, f"[tests]\npython = '{Path(need('traced/bin/flask')).with_name('python')}'\n")
    plan = "steps: [{start: flask run --port $PORT}, {request: GET /}]\n"
    judged = run_plan(home, repo, plan + "expect: {error: {type: KeyError, path: app.py}}")
    assert judged.finding == "reproduced", str(judged)


def test_nodes_instrumentation_is_found_beside_the_script(home, repo):
    server = """
        require("node:http").createServer((_, response) => {
          if (globalThis.isInstrumented) console.error(new TypeError("no price"));
          response.writeHead(500).end();
        }).listen(process.env.PORT, "127.0.0.1");
    """
    hook = "api/node_modules/@opentelemetry/auto-instrumentations-node/register.js"
    repo.commit("Start", {"api/server.js": server, hook: "globalThis.isInstrumented = true;"})
    plan = "steps: [{start: node api/server.js}, {request: GET /}]\n"
    assert run_plan(home, repo, plan + "expect: {error: {type: TypeError}}").finding == "reproduced"
