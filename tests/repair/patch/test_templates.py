"""Fix templates, written once for four languages, and their place among the other sources."""

import pytest

from faultlens.execution.sandboxes.bubblewrap import Bubblewrap
from faultlens.repair.patch.candidates import candidates_in
from support.projects import FEW_REPEATS, configure, investigate
from support.shop import FILES, break_discount, changed_lines
from support.tools import need

FRAMES = {
    "a.py": "def f(xs, low, high, limit):\n    {}\n",
    "a.js": "function f(xs, low, high, limit) {{\n  {};\n}}\n",
    "A.java": "class A {{ int f(int[] xs, int low, int high, Integer limit) {{\n  {};\n}} }}\n",
    "a.go": "package a; func f(xs []int, low int, high int, limit *int) int {{\n\t{}\n}}\n",
}
EVERYWHERE = {
    "an operator": ("return g(low < high)", "return g(low <= high)"),
    "a bound": ("return xs[high]", "return xs[high - 1]"),
    "swapped arguments": ("return g(low, high)", "return g(high, low)"),
    "a wrong name": ("return low * low", "return low * high"),
    "grouping": ("return low + high / 2", "return (low + high) / 2"),
}


def offered(path, statement, symptom="other"):
    content = FRAMES[path].format(statement).encode()
    return [c.after.removesuffix(";") for c in candidates_in(path, content, {2: 1.0}, symptom)]


def squeezed(texts):
    return ["".join(text.split()) for text in texts]


@pytest.mark.parametrize("path", FRAMES)
@pytest.mark.parametrize("fault", EVERYWHERE)
def test_each_language_gets_each_kind_of_edit(path, fault):
    wrong, right = EVERYWHERE[fault]
    assert squeezed([right])[0] in squeezed(offered(path, wrong))


@pytest.mark.parametrize(
    ("path", "wrong", "symptom", "part"),
    [
        ("a.py", "return limit or high", "other", "is None"),
        ("a.js", "return limit || high", "other", "limit ?? high"),
        ("a.py", "return limit.real", "absent", "limit is None"),
        ("a.js", "return limit.size", "absent", "limit?.size"),
        ("A.java", "return limit.intValue()", "absent", "limit == null"),
        ("a.go", "return limit.size", "absent", "limit == nil"),
        ("a.go", "return low / high", "zero", "high == 0"),
    ],
)
def test_absent_values_are_guarded_in_each_languages_own_way(path, wrong, symptom, part):
    assert any(part in edit.replace("is not", "is") for edit in offered(path, wrong, symptom))


@pytest.mark.slow
def test_with_no_history_an_edit_is_only_suggested_and_the_trials_are_ranked_by(home, repo):
    code = """
        def middle(low, high):
            span = high - low
            return low + span // 3


        def search(items, wanted):
            low, high = 0, len(items)
            while low < high:
                at = middle(low, high)
                if items[at] <= wanted:
                    low = at + 1
                else:
                    high = at
            return low
    """
    tests = """
        from finding import search
        def test_absent(): assert search([1, 3, 5], 4) == 2
        def test_past_the_end(): assert search([1, 3, 5], 9) == 3
        def test_present(): assert search([1, 3, 5], 3) == 1
        def test_repeated(): assert search([1, 3, 3, 3, 5], 3) == 1
    """
    repo.commit("Start", {"finding.py": code, "test_finding.py": tests})
    [case] = investigate(home, repo.path).cases
    [guess] = case.suggestions
    assert (case.verdict, case.verified, guess.patch.source) == ("reproduced", None, "template")
    assert changed_lines(guess.patch.diff)[1] == "+        if items[at] < wanted:"
    assert (case.ranking.suspects[0].symbol, case.ranking.suspects[0].line) == ("search", 10)
    assert case.ranking.suspects[0].signals["trials"] > 0
    page = (home.reports / f"{case.id}.html").read_text()
    assert "Edits tried" in page
    assert "a guess, not a verified patch" in page


@pytest.mark.slow
def test_an_edit_that_keeps_what_a_revert_would_undo_is_suggested_beside_it(home, repo):
    repo.commit("Start", FILES)
    repo.edit(
        "prices.py", "saving = cents * percent // 100", "saving = round(cents * percent / 100)"
    )
    repo.edit("prices.py", "return cents - saving", "return max(cents + saving, 0)")
    repo.commit("Round, and never go below nothing")
    [case] = investigate(home, repo.path).cases
    assert case.verified.patch.source == "revert"
    assert changed_lines(case.suggestions[0].patch.diff)[1] == "+    return max(cents - saving, 0)"


@pytest.mark.slow
def test_an_edit_that_behaves_as_the_last_good_commit_is_the_patch(home, repo):
    old = "count = grams // size\n    return count + 1 if grams % size > 0 else count"
    new = "full, rest = divmod(grams, size)\n    return full + (1 if rest < 0 else 0)"
    tests = """
        from ship import boxes
        def test_even(): assert boxes(5000) == 2
        def test_odd(): assert boxes(42000) == 17
    """
    code = f"def boxes(grams, size=2500):\n    {old}\n"
    repo.commit("Start", {"ship.py": code, "test_ship.py": tests})
    repo.commit("Tidy", {"ship.py": code.replace(old, new)})
    [case] = investigate(home, repo.path).cases
    patch = case.verified.patch
    assert changed_lines(patch.diff)[1] == "+    return full + (1 if rest > 0 else 0)"
    page = (home.reports / f"{case.id}.html").read_text()
    assert "which passed, on all of" in page
    assert "Where its behaviour differs" in page


@pytest.mark.slow
def test_a_fault_that_comes_back_gets_its_old_fix(home, repo):
    configure(home, FEW_REPEATS + "[patch]\ntemplates = false\n[search]\nmax_commits = 1\n")
    repo.write(FILES)
    break_discount(repo)
    repo.commit("Start")
    [first] = investigate(home, repo.path).cases
    assert first.verdict == "reproduced"
    repo.edit("prices.py", "cents + saving", "cents - saving")
    mended = repo.commit("Fix it")
    # No good commit is within reach, so there is nothing to revert.
    repo.commit("Stumble", {"prices.py": "def ("})
    repo.write(FILES)
    break_discount(repo)
    repo.commit("Bring back the old file")
    [case] = investigate(home, repo.path).cases
    sources = {attempt.patch.source for attempt in case.attempts}
    assert case.verdict == "patch_verified"
    assert case.similar[0].next_change == mended
    assert "history" in sources


@pytest.mark.slow
@pytest.mark.parametrize(
    ("program", "files", "mended"),
    [
        (
            "node",
            {
                "package.json": '{"scripts": {"test": "node --test"}}',
                "page.js": "exports.size = function (asked) {\n  return asked || 20;\n};\n",
                "page.test.js": """
                    const { test } = require("node:test"), { equal } = require("node:assert");
                    const { size } = require("./page");
                    test("default", () => equal(size(), 20));
                    test("given", () => equal(size(5), 5));
                    test("none", () => equal(size(0), 0));
                """,
            },
            "+  return asked ?? 20;",
        ),
        (
            "go",
            {
                "go.mod": "module age\n\ngo 1.19\n",
                "age.go": "package age\n\nfunc Adult(years int) bool {\n\treturn years > 18\n}\n",
                "age_test.go": """
                    package age

                    import "testing"

                    func TestChild(t *testing.T) { if Adult(17) { t.Fatal("17") } }
                    func TestOld(t *testing.T) { if !Adult(60) { t.Fatal("60") } }
                    func TestJust(t *testing.T) { if !Adult(18) { t.Fatal("18") } }
                """,
            },
            "+\treturn years >= 18",
        ),
    ],
    ids=["javascript", "go"],
)
def test_other_languages_get_suggestions_by_real_runs(home, repo, program, files, mended):
    need(program)
    repo.commit("Start", files)
    [case] = investigate(home, repo.path, command=None).cases
    assert case.suggestions, case.repair
    assert changed_lines(case.suggestions[0].patch.diff)[1] == mended


@pytest.mark.slow
def test_without_a_sandbox_no_edit_of_ours_is_run(home, repo, monkeypatch):
    monkeypatch.setattr(Bubblewrap, "obstacle", lambda _: "it is not installed")
    repo.write(FILES)
    break_discount(repo)
    repo.commit("Start")
    [case] = investigate(home, repo.path).cases
    assert (case.verdict, case.repair.search, case.attempts) == ("reproduced", None, [])
    assert 'kind = "none"' in case.repair.notes[-1]
