import pytest

from faultlens.store import view_sizes as counting
from faultlens.store.view_sizes import view_sizes
from support.shop import FILES
from support.telemetry import TRACEBACK, event, jsonl, log, logs, span, traces

pytestmark = pytest.mark.slow

REPORT = """<testsuite><testcase classname="test_prices" name="test_discount"><failure>
Traceback (most recent call last):
  File "prices.py", line 9, in discount
  File "prices.py", line 10, in discount
  File "prices.py", line 99, in discount
ValueError: no</failure></testcase><testcase name="a"/><testcase name="a"/></testsuite>"""


@pytest.mark.parametrize("one_by_one", [0, 30])
def test_the_sizes_are_those_of_the_views(
    store, repo, ingest, sql, tmp_path, monkeypatch, one_by_one
):
    monkeypatch.setattr(counting, "_ONE_BY_ONE", one_by_one)
    repo.commit("Start", FILES)
    raised = event("exception", {"exception.stacktrace": TRACEBACK})
    deliveries = [
        ("one", REPORT),
        ("one", "SF:prices.py\nDA:1,1\nDA:9,1\nDA:13,0\nend_of_record\n"),
        ("one", "SF:prices.py\nDA:1,1\nDA:5,1\nend_of_record\nSF:gone.py\nDA:2,1\nend_of_record\n"),
        ("two", REPORT),
        ("two", jsonl(traces(span(error=True, events=[raised]), span(2)), logs(log("said")))),
    ]
    for number, (run_id, text) in enumerate(deliveries):
        (file := tmp_path / f"file-{number}").write_text(text)
        assert not ingest(file, repo=repo, run_id=run_id).problems
        sizes = view_sizes(store.warehouse)
        assert sizes == {view: sql(f"SELECT count(*) FROM {view}")[0][0] for view in sizes}
    assert (sizes["covered_lines"], sizes["test_results"], sizes["spans"]) == (6, 4, 2)
