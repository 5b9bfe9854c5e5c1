import json
import time

import pytest

from faultlens.cases.context import Context
from faultlens.ingest.formats.telemetry.otlp_export import KINDS
from faultlens.ingest.sources import Source
from faultlens.service.compaction import compact
from faultlens.service.intake.telemetry import Export, store_exports
from faultlens.service.tokens import Tokens
from faultlens.service.triage_rounds import triage_production
from faultlens.store.batches import Batches
from faultlens.store.registry import Registry
from support.shop import FILES
from support.telemetry import served, traces

LATER = time.time_ns() + 7200 * 10**9
COUNTS = "SELECT (SELECT count(*) FROM spans), (SELECT count(*) FROM errors), count(*) FROM frames"


@pytest.fixture
def send(home, store, repo, tmp_path):
    repo.commit("Start", FILES)
    Registry(home).add("shop", str(repo.path), None)
    grant = Tokens(home).check(Tokens(home).create())

    def run(*spans, **resource):
        (file := tmp_path / "body").write_text(json.dumps(traces(*spans, resource=resource)))
        with Context(home) as ctx:
            store_exports(ctx, [Export(Source("the body", file), KINDS[0], True, grant)])

    return run


def telemetry(store):
    store.warehouse.refresh()
    return [it for it in store.batches.loaded() if it.manifest.origin == "telemetry"]


def test_batches_are_merged_as_they_come_and_again_after_their_hour(send, store, sql):
    failed = served(1, raised="KeyError")
    send(failed)
    send(served(2), failed)
    assert compact(store) == 2
    send(served(3))
    send(served(4))
    assert (compact(store), len(telemetry(store))) == (2, 2)
    assert (compact(store), compact(store, LATER), len(telemetry(store))) == (0, 2, 1)
    send(failed)
    assert sql(COUNTS) == [(4, 1, 1)]
    store.warehouse.rebuild()
    assert sql(COUNTS) == [(4, 1, 1)]


def test_releases_stay_apart_and_a_case_keeps_its_run(send, home, store, sql):
    send(served(1, raised="KeyError"))
    with Context(home) as ctx:
        [case] = triage_production(ctx)
    for number, version in enumerate("aabb", 2):
        send(served(number), **{"service.version": version})
    assert compact(store, LATER) == 4
    assert len(telemetry(store)) == 3
    assert sql("SELECT run_id FROM errors") == [(case.run_id,)]


class KilledError(BaseException):
    pass


@pytest.mark.slow
@pytest.mark.parametrize("step", ["write", "new", "discard", "mark_loaded"])
def test_an_end_at_any_step_loses_and_doubles_nothing(send, store, sql, monkeypatch, step):
    for number in range(1, 5):
        send(served(number, raised="KeyError"))
    store.warehouse.refresh()
    whole = getattr(Batches, step)

    def killed(*arguments):
        whole(*arguments)
        raise KilledError

    with monkeypatch.context() as patch, pytest.raises(KilledError):
        patch.setattr(Batches, step, killed)
        compact(store)
    assert (sql(COUNTS), len(telemetry(store))) == ([(4, 4, 4)], 1)
    store.warehouse.rebuild()
    assert sql(COUNTS) == [(4, 4, 4)]
