"""Five incidents of a Flask service, from its stock instrumentation through the real service."""

import os
import sqlite3
import subprocess
import time
from contextlib import ExitStack, closing
from pathlib import Path

import httpx
import pytest

from faultlens.service.tokens import Tokens
from faultlens.store.registry import Registry
from support.ports import free_port
from support.projects import FEW_REPEATS, configure
from support.serving import Service, client
from support.tools import need

APP = """
    import os
    import sqlite3

    import requests
    from flask import Flask, abort, request

    app = Flask(__name__)


    def query(sql, values=()):
        with sqlite3.connect(os.environ.get("ORDERS_DB", "orders.db")) as db:
            db.execute("CREATE TABLE IF NOT EXISTS orders (id INTEGER PRIMARY KEY, sku, qty INT)")
            return db.cursor().execute(sql, values).fetchall()


    @app.get("/orders")
    def pages():
        size = max(1, int(request.args.get("size", 20)))
        return {"pages": query("SELECT count(*) FROM orders")[0][0] // size}


    @app.post("/orders")
    def create():
        body = request.get_json(silent=True)
        if not body or "sku" not in body:
            abort(400)
        note = (body.get("note") or "").strip()
        query("INSERT INTO orders (sku, qty) VALUES (?, ?)", (body["sku"], body.get("qty", 1)))
        return {"note": note}, 201


    @app.get("/orders/<int:number>")
    def unit(number):
        [(qty,)] = query("SELECT qty FROM orders WHERE id = ?", (number,)) or abort(404)
        return {"unit": 500 // qty if qty else 0}


    @app.get("/quote/<currency>")
    def quote(currency):
        base = os.environ.get("RATES_URL", "http://127.0.0.1:9")
        rate = requests.get(f"{base}/rates/{currency}", timeout=20).json()["rate"]
        return {"price": round(500 * rate)}


    @app.get("/report")
    def report():
        return {"skus": query("SELECT sku FROM orders")}
"""
RATES = """
from flask import Flask
app = Flask(__name__)
app.get("/rates/<code>")(lambda code: {"rate": "0.86" if code == "gbp" else 1.1})
"""
CHANGES = {
    "Allow any size": (
        'max(1, int(request.args.get("size", 20)))',
        'int(request.args.get("size", 20))',
    ),
    "Tidy the note": ('(body.get("note") or "")', 'body.get("note", "")'),
    "Simplify the unit": (" if qty else 0", ""),
    "Load each order": (
        'query("SELECT sku FROM orders")',
        '[query("SELECT sku FROM orders WHERE id = ?", n)[0] '
        'for n in query("SELECT id FROM orders")]',
    ),
    "Wait longer": ("timeout=20", "timeout=30"),
}
# By the operation: the culprit, and the service where it began.
TRUTH = {
    "GET /orders": ("Allow any size", None),
    "POST /orders": ("Tidy the note", None),
    "GET /orders/<int:number>": ("Simplify the unit", None),
    "GET /report": ("Load each order", None),
    "GET /quote/<currency>": (None, "rates"),
}


@pytest.mark.long
def test_each_incident_gets_its_commit_or_its_service(home, repo, sql, tmp_path):
    tools = Path(need("traced/bin/flask")).parent
    repo.commit("Start", {"app.py": APP, "Procfile": "web: flask run --port $PORT\n"})
    subprocess.run(["git", "clone", "-q", repo.path, tmp_path / "old"], check=True)
    for subject, change in CHANGES.items():
        repo.edit("app.py", *change)
        repo.commit(subject)
    (tmp_path / "app.py").write_text(RATES)
    configure(home, f'{FEW_REPEATS}[tests]\npython = "{tools}/python"\n')
    Registry(home).add("orders", str(repo.path), None)
    token, ports = Tokens(home).create(), {name: free_port() for name in ("rates", "old", "new")}

    with Service() as service, client(service.http, token) as http, ExitStack() as running:
        env = os.environ | {
            "OTEL_EXPORTER_OTLP_ENDPOINT": service.http,
            "OTEL_EXPORTER_OTLP_HEADERS": f"authorization=Bearer%20{token}",
            "RATES_URL": f"http://127.0.0.1:{ports['rates']}",
            "ORDERS_DB": str(tmp_path / "orders.db"),
            "no_proxy": "*",
        }
        for name, folder in zip(ports, (tmp_path, tmp_path / "old", repo.path), strict=True):
            command = [tools / "opentelemetry-instrument", tools / "flask", "run"]
            own = {"OTEL_SERVICE_NAME": "rates" if name == "rates" else "orders"}
            process = subprocess.Popen(
                [*command, f"--port={ports[name]}"], cwd=folder, env=env | own
            )
            running.enter_context(process)
            running.callback(process.terminate)

        def send(path, body=None, to="new"):
            url = f"http://127.0.0.1:{ports[to]}{path}"
            try:
                method = "POST" if body else "GET"
                return httpx.request(
                    method, url, json=body, trust_env=False, timeout=60
                ).status_code
            except httpx.ConnectError:
                return None

        service.wait_for(lambda: all(send("/", to=name) for name in ports))
        assert [send("/orders", {"sku": "a", "qty": qty}) for qty in (0, 2)] == [201, 201]
        with closing(sqlite3.connect(tmp_path / "orders.db")) as db, db:
            db.executemany("INSERT INTO orders (sku, qty) VALUES (?, 1)", ["s"] * 60)
        passing = ["/orders?size=10", "/orders/2", "/quote/eur"]
        assert {send("/report", to=to) for to in ["old"] * 3 + ["new"] * 3} == {200}
        assert set(map(send, passing)) == {200}
        assert set(map(send, ["/orders?size=0", "/orders/1", "/quote/gbp"])) == {500}
        assert send("/orders", {"sku": "a", "note": None}) == 500

        def closed():
            time.sleep(4)
            return sql("FROM cases WHERE stage = 'closed'")

        for number in range(1, len(TRUTH) + 1):
            service.wait_for(lambda number=number: len(closed()) >= number)
        cases = http.get("/cases").json()["cases"]

    assert {
        case["incident"]["operations"][0]: (
            case["culprit"] and case["culprit"]["subject"],
            case["origin"] and case["origin"]["service"],
        )
        for case in cases
    } == TRUTH
    assert sorted(case["verdict"] for case in cases) == ["patch_verified"] * 4 + ["reproduced"]
