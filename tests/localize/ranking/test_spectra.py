from faultlens.localize.ranking.spectra import Spectra
from faultlens.store import bitmaps
from faultlens.store.batches import Manifest
from faultlens.store.rows import tests as rows


def test_a_test_that_two_reports_cover_counts_once_with_the_lines_of_both(store):
    shards = [
        {"red": [1], "green": [1, 2], "other": [1]},
        {"red": [2, 20], "green": [2, 20]},
    ]
    for number, shard in enumerate(shards):
        found = [rows.Coverage(t, "shop.py", bitmaps.pack(ran), True) for t, ran in shard.items()]
        found += [rows.TestRecord(t, "failed" if t == "red" else "passed") for t in shard]
        store.write(Manifest(f"b{number}", f"s{number}", "collector", run_id="run"), found)
    counts = Spectra.of_run(store.warehouse, "run").counts({"red": 1}, {})
    found = [(line, it.failed, it.passed) for (_, line), it in counts.items()]
    assert found == [(1, 1, 2), (2, 1, 1), (20, 1, 1)]
