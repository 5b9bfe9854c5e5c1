import pytest

from faultlens.store import audit

pytestmark = pytest.mark.slow


@pytest.fixture
def log(home, store):
    for number in range(3):
        audit.record(home, "retrieval", {"query": f"private words {number}"}, repo="shop")
    return audit.log_file(home)


def test_it_holds_hashes_by_which_content_is_found_again(log, cli, tmp_path):
    assert "private" not in log.read_text()
    (tmp_path / "query").write_text("private words 1")
    found = cli("audit", "--content", tmp_path / "query", "--json").json
    assert (found["intact"], [entry["number"] for entry in found["listed"]]) == (True, [2])


@pytest.mark.parametrize(
    "tamper",
    [
        lambda lines: [lines[0].replace("shop", "shoe"), *lines[1:]],
        lambda lines: [lines[0], lines[2]],
        lambda lines: lines[:2],
    ],
    ids=["changed", "removed", "cut short"],
)
def test_tampering_shows(log, cli, tamper):
    head = cli("audit", "--json").json["head"]
    log.write_text("".join(tamper(log.read_text().splitlines(keepends=True))))
    assert "audit.jsonl" in cli("audit", "--head", head, status=1).stderr


def test_a_killed_writers_half_line_breaks_nothing(home, log, cli):
    log.write_text(log.read_text() + '{"number": 4, "ti')
    audit.record(home, "read", what="cases")
    assert cli("audit", "--json").json["intact"]
