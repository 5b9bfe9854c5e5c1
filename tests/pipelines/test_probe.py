"""`faultlens probe`, on a real case."""

import json

import pytest

from support.projects import FEW_REPEATS, configure, investigate
from support.shop import FILES

pytestmark = pytest.mark.slow

TOKEN = "ghp_" + "a1B2" * 9


def test_an_expression_has_its_values_on_either_commit(cli, home, repo):
    configure(home, FEW_REPEATS)
    good = repo.commit("Start", FILES)
    repo.edit("prices.py", "TAX = 20\n", "TAX = 20\nWHOLE = 10\n")
    repo.edit("prices.py", "percent // 100", "percent // WHOLE")
    repo.commit("Name a number")
    [case] = investigate(home, repo.path, until="reproduce").cases

    def probed(*words):
        return json.loads(cli("probe", "--json", case.id, *words).stdout)

    def refusal(*words):
        return " ".join(cli("probe", case.id, *words, status=2).stderr.split())

    assert (
        "1 visit: return cents - saving\n  250"
        in cli("probe", case.id, "prices.py:11", "saving").stdout
    )
    before = probed("--good", "prices.py:11", "saving")
    assert (before["commit"], before["line"], before["values"]) == (good, 10, ["25"])
    [secret] = probed("prices.py:11", f"'{TOKEN[:9]}' + '{TOKEN[9:]}'")["values"]
    assert "REDACTED" in secret and TOKEN not in secret
    assert "is new" in refusal("--good", "prices.py:2", "TAX")
    assert "does not fail as before" in refusal("prices.py:10", "exit(3)")
    assert "no statement" in refusal("prices.py:999", "1")
    assert "not a path and a line" in refusal("prices.py", "1")
    assert repo.git("status", "--short") == ""
