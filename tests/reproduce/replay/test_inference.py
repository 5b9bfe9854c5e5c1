"""Requests that are made up from what stock telemetry holds, on a real Node service."""

import pytest

from faultlens.cases.context import Context
from faultlens.ingest.formats.telemetry.otlp_export import KINDS
from faultlens.ingest.sources import Source
from faultlens.investigation import conclude, find_culprit, rerun
from faultlens.repair.attempts import submit_patch
from faultlens.service.intake.telemetry import Export, store_exports
from faultlens.service.tokens import Tokens
from faultlens.service.triage_rounds import triage_production
from faultlens.store.registry import Registry
from support.localizing import localize
from support.projects import FEW_REPEATS, configure
from support.repos import Repo
from support.services import PACKAGE, cases_from
from support.telemetry import attributes, below, event, jsonl, served, traces

pytestmark = pytest.mark.slow("node")

SERVER = """
    const { text } = require("node:stream/consumers");
    require("node:http").createServer(async (request, response) => {
      try {
        const sent = JSON.parse(await text(request) || "{}");
        response.write(JSON.stringify(await require("./price")(sent, request.url)));
      } catch (error) {
        console.error(error);
        response.statusCode = 500;
      }
      response.end();
    }).listen(process.env.PORT, "127.0.0.1");
"""
NULL = "Cannot read properties of null (reading 'toFixed')"


def price(*lines):
    return {
        "price.js": "module.exports = async function price(body, url) {\n"
        + "\n".join(lines)
        + "\n};\n"
    }


def failed(name, message, line):
    stack = f"TypeError: {message}\n    at price (/srv/app/price.js:{line}:9)"
    said = {
        "exception.type": "TypeError",
        "exception.message": message,
        "exception.stacktrace": stack,
    }
    return served(1, 5, failed=True, name=name) | {"events": [event("exception", said)]}


@pytest.fixture
def investigated(home, repo, tmp_path):
    def run(*documents, settings="", patches=()):
        configure(home, FEW_REPEATS + settings)
        (file := tmp_path / "traces.jsonl").write_text(jsonl(*documents))
        with cases_from(home, repo, file) as (ctx, [case]):
            case = rerun(ctx, localize(ctx, case))
            assert case.reproduction.outcome == "reproduced", case.reproduction.reason
            case = find_culprit(ctx, case)
            for old, new in patches:
                repo.edit("price.js", old, new)
                diff = repo.git("diff").encode() + b"\n"
                repo.git("checkout", "price.js")
                case = submit_patch(ctx, case, diff, "fix.diff")
            return case

    return run


def start(repo, *lines):
    repo.commit("Start", {"server.js": SERVER, "package.json": PACKAGE} | price(*lines))


def test_a_nested_field_is_found_and_a_patch_must_keep_the_answers(investigated, repo):
    other = 'if (url === "/about") return { motto: "a ".repeat(60), name: "shop" };'
    total = "return body.lines.map((line) => {}.toFixed(2));"
    start(
        repo,
        other,
        total.format("(line.cents ?? 0)"),
    )
    repo.edit("price.js", "(line.cents ?? 0)", "line.cents")
    repo.commit("Trust the lines")
    case = investigated(
        traces(failed("POST /price", NULL, 3), served(2, name="GET /about")),
        patches=[
            ("line.cents.toFixed(2));", "line.cents?.toFixed(2)).filter(Boolean);"),
            (
                f"{other}\n",
                f"{other.replace('shop', 'store')}\nfor (const l of body.lines) l.cents ??= 0;\n",
            ),
            ("line.cents", "Number(line.cents)"),
        ],
    )
    assert case.replay.action.body["lines"][0]["cents"] is None
    assert case.culprit.subject == "Trust the lines"
    assert any("The request was inferred" in note for note in case.reproduction.notes)
    hiding, changing, right = (attempt.verification for attempt in case.attempts)
    assert "gets 200 `[]`, where" in hiding.stopped_at.detail
    assert "a request that passed: `GET /about`" in changing.stopped_at.detail
    assert '"name": "store"}` with the patch' in changing.stopped_at.detail
    assert right.passed


def test_no_commit_is_blamed_where_two_requests_fail_alike_since_different_ones(investigated, repo):
    total = "return [{}, {}].map((cents) => cents.toFixed(2));"
    start(repo, total.format("body.price ?? 0", "body.amount ?? 0"))
    repo.commit("Trust the price", price(total.format("body.price", "body.amount ?? 0")))
    repo.commit("Trust the amount", price(total.format("body.price", "body.amount")))
    case = investigated(traces(failed("POST /price", NULL, 2)))
    assert case.culprit is None
    assert "another request that fails in the same way" in case.bisection.reason


ASKS = 'const data = await (await fetch("https://rates.example/rates/gbp")).json();'


def quotes():
    said = {"http.request.method": "GET", "url.full": "https://rates.example/rates/gbp"}
    requests = failed("GET /quote", NULL, 3), served(2, name="GET /quote")
    calls = (below(it, 1, "GET", said | {"http.response.status_code": 200}) for it in requests)
    return traces(*requests, *calls)


@pytest.mark.parametrize("name", ["data", pytest.param("quote", marks=pytest.mark.long)])
def test_a_caller_that_never_coped_with_an_answer_is_not_blamed(investigated, repo, name):
    start(repo, 'return "1.00";')
    asks = price(ASKS.replace("data", name), f"return {name}.rate.toFixed(2);")
    repo.commit("Ask for the rate", asks)
    repo.commit("Later")
    case = investigated(quotes())
    assert (case.culprit, case.origin.service, case.suspect_commits) == (None, "rates.example", [])


@pytest.mark.long
def test_no_service_is_blamed_where_a_cookie_may_have_had_the_value(investigated, repo):
    start(repo, ASKS, "return (body.cookies?.rate ?? data.rate).toFixed(2);")
    case = investigated(quotes())
    assert (case.culprit, case.origin) == (None, None)


def test_the_service_whose_answer_changed_gets_a_case_and_its_commit(home, repo, tmp_path):
    start(repo, ASKS, "return data.rate.toFixed(2);")
    rates = Repo(tmp_path / "rates")
    start(rates, "return { rate: { eur: 1.1 }[url.slice(7)] ?? 1 };")
    rates.edit("price.js", "?? 1", "?? null")
    culprit = rates.commit("Drop the default")
    rates.commit("Later")
    configure(home, FEW_REPEATS)
    for name, each in (("shop", repo), ("rates", rates)):
        Registry(home).add(name, str(each.path), None)
    document = quotes()
    calls = document["resourceSpans"][0]["scopeSpans"][0]["spans"][2:]
    said = {"http.request.method": "GET", "url.path": "/rates/gbp"}
    answers = (below(call, 2, "GET /rates/:code", said, kind=2) for call in calls)
    document["resourceSpans"] += traces(*answers, resource={"service.name": "rates"})[
        "resourceSpans"
    ]
    (file := tmp_path / "export.json").write_text(jsonl(document))

    grant = Tokens(home).check(Tokens(home).create())
    with Context(home) as ctx:
        store_exports(ctx, [Export(Source("it", file), KINDS[0], True, grant)])

        def taken_further(case):
            return conclude(ctx, find_culprit(ctx, rerun(ctx, localize(ctx, case))))

        [caller] = map(taken_further, triage_production(ctx))
        [opened] = (case for case in ctx.cases.listed() if case.id != caller.id)
        case = taken_further(ctx.cases.load(opened.id))

    assert (caller.origin.service, caller.culprit) == ("rates", None)
    assert (case.subject.repo, case.verdict, case.culprit.commit) == (
        "rates",
        "reproduced",
        culprit,
    )
    assert case.failures[0].headline.endswith("GET /rates/:code answers so that rate is null")


def test_a_caller_that_stopped_coping_with_it_is(investigated, repo):
    start(repo, ASKS, "return (data.rate ?? 1).toFixed(2);")
    repo.commit("Trust the rate", price(ASKS, "return data.rate.toFixed(2);"))
    case = investigated(quotes())
    assert (case.culprit.subject, case.origin) == ("Trust the rate", None)


@pytest.mark.slow("node", "pg_ctlcluster")
def test_a_row_is_seeded_in_postgresql(investigated, repo):
    query = "SELECT to_json(o) FROM orders o WHERE id = "
    reads = (
        'const row = JSON.parse(require("node:child_process")'
        f'.execFileSync("psql", ["-Atc", "{query}" + url.slice(8)]));'
    )
    schema = (
        "CREATE TYPE state AS ENUM ('new'); CREATE TABLE users (id int PRIMARY KEY); "
        "CREATE TABLE orders (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, s state NOT NULL, "
        "buyer int NOT NULL REFERENCES users, at timestamptz NOT NULL, key uuid, tags text[], "
        "paid bool, cents numeric);"
    )
    start(repo, reads, "return (row.cents ?? 0).toFixed(2);")
    repo.commit("Add the schema", {"schema.sql": schema})
    repo.commit("Trust the row", price(reads, "return row.cents.toFixed(2);"))
    request = failed("GET /orders/7", NULL, 3) | {"name": "GET /orders/:id"}
    case = investigated(
        traces(request, below(request, 1, "SELECT", {"db.query.text": query + "$1"})),
        settings='[replay]\npostgres = "shop"\nsetup = ["psql -X -f schema.sql"]\n',
    )
    assert case.replay.before[-1].row == {"id": 7, "cents": None}
    assert case.culprit.subject == "Trust the row"


def test_a_slowdown_in_time_is_bisected(investigated, repo):
    start(repo, 'return "1.00";')
    waits = "await new Promise((done) => setTimeout(done, 700));"
    repo.commit("Wait for nothing", price(waits, 'return "1.00";'))
    repo.commit("Later")
    case = investigated(
        traces(*(served(n, 900 - 10 * n, ms=2 + 700 * (n > 30)) for n in range(1, 70)))
    )
    assert (case.verdict, case.culprit.subject) == ("reproduced", "Wait for nothing")


def releases(request, name):
    """A healthy release, and one in which the request always fails."""
    healthy = (served(n, 60, name=name) for n in range(2, 12))
    return (
        traces(*healthy, resource={"service.version": "v1"}),
        traces(request, resource={"service.version": "v2"}),
    )


def test_a_made_up_request_blames_no_commit_that_the_healthy_release_had(investigated, repo):
    start(repo, "return (body.cents ?? 0).toFixed(2);")
    repo.commit("Trust the cents", price("return body.cents.toFixed(2);"))
    repo.git("tag", "v1")
    repo.commit("Later")
    repo.git("tag", "v2")
    case = investigated(*releases(failed("POST /price", NULL, 2), "POST /price"))
    assert case.culprit is None
    assert "the healthy release v1 had that commit too" in case.bisection.reason


def test_a_service_that_knows_one_host_and_logs_after_it_answers(investigated, repo):
    server = SERVER.replace(
        "try {",
        'if (request.headers.host !== "shop.example") return response.writeHead(400).end();\ntry {',
    ).replace("console.error(error);", "setTimeout(console.error, 30, error);")
    start(repo, "return (body.cents ?? 0).toFixed(body.size ?? 0);")
    repo.commit("Know the host", {"server.js": server})
    repo.commit("Trust the cents", price("return body.cents.toFixed(body.size ?? 0);"))
    request = failed("POST /price", NULL, 2)
    request["attributes"] += attributes({"server.address": "shop.example"})
    case = investigated(traces(request))
    assert case.replay.action.headers == {"host": "shop.example"}
    assert (case.replay.action.body["cents"], case.culprit.subject) == (None, "Trust the cents")


def test_an_error_with_no_stack_and_no_query_as_go_reports_it(investigated, repo):
    reads = 'const Query = (name) => new URL(url, "http://a").searchParams.get(name);'
    start(repo, reads, 'return String(100n / BigInt(Number(Query("size")) || 20));')
    repo.git("tag", "v1")
    repo.edit("price.js", 'Number(Query("size")) || 20', 'Query("size") ?? 20')
    repo.commit("Trust the size")
    repo.git("tag", "v2")
    said = {"exception.type": "RangeError", "exception.message": "Division by zero"}
    request = served(1, 5, failed=True) | {"events": [event("exception", said)]}
    case = investigated(*releases(request, "GET /"))
    assert (case.replay.action.request, case.culprit.subject) == ("GET /?size=0", "Trust the size")
