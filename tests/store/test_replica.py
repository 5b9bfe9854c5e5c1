from dataclasses import replace

from faultlens.core.settings import Redaction
from faultlens.store.batches import Manifest
from faultlens.store.rows.forges import BuildRow
from faultlens.store.store import Store


def write(store, batch, slot):
    store.write(Manifest(batch, slot, "build"), [BuildRow(1, 1, batch, True, None)])


def names(store):
    return [name for (name,) in store.warehouse.ask("SELECT name FROM stored.builds ORDER BY 1")[1]]


def test_a_worker_follows_the_batches_and_never_opens_the_warehouse(home, store, tmp_path):
    worker = Store(replace(home, replica=tmp_path / "replica"), Redaction())
    write(store, "a", "one")
    write(worker, "b", "two")
    assert (names(worker), home.warehouse.exists()) == (["a", "b"], False)
    assert names(store) == ["a", "b"]
    write(store, "c", "one")
    assert names(store) == names(worker) == ["b", "c"]
    store.warehouse.drop(lambda _: ["b"])
    assert names(worker) == ["c"]
