"""Taking a feature away is no fix."""

import pytest

from faultlens.core.git.repository import Repository
from faultlens.execution.clone import ScratchClone
from faultlens.repair.patch.removals import removed_definitions, removes_route
from support.projects import FEW_REPEATS, configure, investigate


def diff(old, new):
    lines = [*(f"-{line}" for line in old), *(f"+{line}" for line in new)]
    header = f"--- a/app.py\n+++ b/app.py\n@@ -1,{len(old)} +1,{len(new)} @@"
    return "\n".join([header, *lines, ""])


@pytest.mark.parametrize(
    ("old", "new", "status", "removes"),
    [
        (["routes = {users, city}"], ["routes = {users}"], 404, True),
        (['@app.get("/city/<id>")'], ['@app.get("/town/<id>")'], 404, True),
        (['methods=["GET"]'], ['methods=["POST"]'], 405, True),
        (["city = cities[id]"], ["city = cities.get(id) or abort(404)"], 404, False),
        (["name.upper()"], ["name"], 200, False),
    ],
)
def test_a_route_that_is_gone_is_told_from_a_record_that_is_missing(old, new, status, removes):
    assert removes_route(diff(old, new), "GET /city/7?full=1", status) == removes


def test_a_deletion_is_seen_in_a_file_that_is_not_utf_8(repo, tmp_path_factory):
    kept = b"# caf\xe9\n"
    commit = repo.commit("Start", {"app.py": kept + b"def feature():\n    pass\n"})
    clone = ScratchClone(Repository(repo.path, "shop"), commit, tmp_path_factory.mktemp("scratch"))
    head = clone.version(commit)
    patched = clone.with_contents(head, {"app.py": kept})
    assert removed_definitions(clone, head, patched) == ["feature"]


@pytest.mark.slow
def test_a_revert_that_only_deletes_a_new_field_is_a_suggestion(home, repo, cli):
    configure(home, FEW_REPEATS + "[patch]\ntemplates = false\n")
    tests = "from crm import Customer\ndef test_it():\n    assert not hasattr(Customer, 'vip')\n"
    repo.commit("Start", {"crm.py": "class Customer:\n    name = ''\n", "test_crm.py": tests})
    culprit = repo.commit("Add VIPs", {"crm.py": "class Customer:\n    name = ''\n    vip = 0\n"})
    [case] = investigate(home, repo.path).cases
    assert (case.verdict, case.culprit.commit, case.verified) == ("reproduced", culprit, None)

    [suggestion] = cli("show", case.id, "--json").json["suggestions"]
    assert (suggestion["kind"], "takes away Customer.vip" in suggestion["summary"]) == (
        "edit",
        True,
    )
    assert "no verified patch" in cli("apply", case.id, status=2).stderr
    assert "not verified" in cli("apply", case.id, "--suggestion=1").stdout


@pytest.mark.slow
def test_a_revert_that_the_features_own_test_rejects_is_a_suggestion(home, repo):
    configure(home, FEW_REPEATS + "[patch]\ntemplates = false\n")
    tests = "from words import *\ndef test_old():\n    assert clean('a') == 'a'\n"
    repo.commit("Start", {"words.py": "def clean(w):\n    return w.strip()\n", "test_it.py": tests})
    repo.commit("Ignore case", {"words.py": "def clean(w):\n    return w.strip().lowe()\n"})
    repo.commit("Test it", {"test_up.py": tests.replace("('a')", "('A')")})
    cases = investigate(home, repo.path).cases
    assert "patch_verified" not in [case.verdict for case in cases]
    assert "only changes how test_up.py::test_old failed" in cases[0].suggestions[0].patch.caveat


@pytest.mark.slow
def test_a_revert_that_fixes_only_some_rows_of_a_table_is_a_suggestion(home, repo):
    configure(home, FEW_REPEATS + "[patch]\ntemplates = false\n")
    tests = """
        import pytest, words

        @pytest.mark.parametrize("word", [" a", "A"])
        def test_clean(word):
            is_clean = words.clean(word) == "a"
            assert is_clean
    """
    repo.commit("Start", {"words.py": "def clean(w):\n    return w.strip()\n", "test_it.py": tests})
    repo.commit("Tidy", {"words.py": "def clean(w):\n    return w.rstrip()\n"})
    [case] = [case for case in investigate(home, repo.path).cases if case.culprit]
    assert (case.verdict, "test_clean[A] failing" in case.suggestions[0].patch.caveat) == (
        "reproduced",
        True,
    )
