import random
from base64 import b64encode

import pytest

from faultlens.core.git.repository import Repository
from faultlens.execution.plans.judgement import judgement_of
from faultlens.execution.plans.models import Expect, Repeated
from faultlens.execution.plans.orders import PARENT_ID, TRACE_ID
from faultlens.execution.plans.workspace import Seen
from support.repos import Repo
from support.services import cases_from
from support.telemetry import below, jsonl, served, traces

pytestmark = pytest.mark.slow

QUERY = {"db.query.text": "SELECT cents FROM items WHERE id = ?"}


def operation(name, first, series, every_s=10):
    """`series` has the milliseconds and the number of queries of each request."""
    for at, (ms, queries) in enumerate(series):
        request = served(first + at, (len(series) - at) * every_s, name=name, ms=ms)
        yield request
        yield from (below(request, n, "SELECT", QUERY) for n in range(1, queries + 1))


def test_a_query_in_a_loop_is_named_with_its_line(cases_of, repo):
    repo.commit("Load items", {"items.py": f'def load():\n    run("{QUERY["db.query.text"]}")\n'})
    [case] = cases_of(traces(*operation("GET /a", 1, [(2, 1)] * 3 + [(30, 64)] * 3)))
    found, top = case.slowdown, case.ranking.suspects[0]
    assert (found.operation, found.span) == ("GET /a", "SELECT")
    assert (found.before_count, found.after_count, found.before_ms) == (1, 64, 2)
    assert (top.path, top.line) == ("items.py", 2)
    falls = case.incident.failing, case.incident.healthy
    assert [[bar.times for bar in fall.bars] for fall in falls] == [[1, 64], [1, 1]]


@pytest.mark.parametrize("stored_first", [slice(None), slice(6)], ids=["all", "the quick ones"])
def test_spans_that_were_first_given_for_another_repository_count(
    cases_of, home, tmp_path, stored_first
):
    spans = list(operation("GET /a", 1, [(2, 1)] * 3 + [(30, 64)] * 3))
    (other := Repo(tmp_path / "rates")).commit("Start", {"rates.py": ""})
    (file := tmp_path / "first.jsonl").write_text(jsonl(traces(*spans[stored_first])))
    with cases_from(home, other, file):
        pass
    [case] = cases_of(traces(*spans))
    assert (case.slowdown.before_count, case.slowdown.after_count) == (1, 64)
    assert case.incident.requests == 6


def test_a_release_that_runs_beside_the_last_is_compared_with_it(cases_of):
    chance = random.Random(0)

    def release(version, first, ms):
        requests = [
            served(first + n, 60 - n - first / 1e3, ms=ms + chance.random()) for n in range(30)
        ]
        inner = (below(it, 1, "render", ms=ms - 4, kind=1) for it in requests)
        return traces(*requests, *inner, resource={"service.version": version})

    [case] = cases_of(release("1", 100, 10), release("2", 500, 90))
    assert (case.slowdown.span, case.incident.last_healthy.version) == ("render", "1")
    assert not case.slowdown.has_multiplied


def test_noise_is_no_slowdown(cases_of):
    chance = random.Random(0)

    def noisy(size, median=40):
        return [
            (median * chance.lognormvariate(0, 1), chance.choice([0, 1, 2, 30]))
            for _ in range(size)
        ]

    spans = [it for n in range(12) for it in operation(f"GET /{n}", 1000 * n + 1, noisy(6 + 3 * n))]
    calm = [(20, 0)] * 60
    spans += operation("GET /busy-for-a-while", 20_000, calm + [(400, 0)] * 25 + calm[:15])
    spans += operation("GET /busy-just-now", 21_000, calm + [(400, 0)] * 30, every_s=1)
    spans += operation("GET /a-little-slower", 22_000, calm + [(30, 0)] * 60)
    spans += operation("GET /faster", 23_000, [(400, 12)] * 30 + calm)
    assert cases_of(traces(*spans)) == []


def test_a_caller_that_only_waits_longer_is_not_the_slow_one(cases_of):
    documents = []
    for n in range(1, 80):
        ms = 5 if n < 40 else 200
        request = served(n, 900 - 10 * n, ms=ms + 2)
        call = below(request, 1, "GET", ms=ms + 1)
        answer = below(call, 2, "GET /rates", ms=ms, kind=2)
        documents += [traces(request, call), traces(answer, resource={"service.name": "rates"})]
    assert [case.slowdown.service for case in cases_of(*documents)] == ["rates"]


def test_a_replay_counts_the_whole_statement_under_any_database_name(repo, store):
    repo.commit("Start", {"a.py": ""})
    request = served(1) | {"traceId": TRACE_ID.hex(), "parentSpanId": PARENT_ID.hex()}
    queries = (
        below(request, n, "SELECT local", {"db.query.text": f"SELECT *\nFROM t WHERE {key} = {n}"})
        for n, key in enumerate(("id", "id", "owner"), 2)
    )
    seen = Seen(status=200, exports=[b64encode(jsonl(traces(request, *queries)).encode()).decode()])
    repeated = Repeated(span="SELECT live", statement="SELECT *\nFROM t WHERE id = 0", times=2)
    tree = Repository(repo.path, "shop").tree(repo.git("rev-parse", "HEAD"))
    assert judgement_of(seen, Expect(repeated=repeated), tree, store.redactor).amount == 2
