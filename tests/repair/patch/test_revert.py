"""The revert keeps all of a commit but what is guilty, whatever has happened to the code since."""

import random

import pytest

from faultlens.core.ddmin import minimize
from faultlens.core.git.diffs import diff
from faultlens.core.git.repository import Repository
from faultlens.repair.patch.carry import Drift
from support.projects import FEW_REPEATS, configure, investigate
from support.shop import FILES, break_discount, changed_lines

MENDED = ["-    return cents + saving", "+    return cents - saving"]


def patch_of(home, repo):
    [case] = investigate(home, repo.path).cases
    assert case.verdict == "patch_verified", case.repair
    repo.git("apply", "--check", stdin=case.verified.patch.diff.encode())
    return case.verified.patch.diff


@pytest.mark.slow
def test_a_guilty_line_is_parted_from_its_neighbours_and_followed_through_renames(home, repo):
    repo.commit("Start", FILES)
    break_discount(repo)
    repo.edit(
        "prices.py", "cents * percent // 100", "(cents * percent) // 100\n    assert saving >= 0"
    )
    repo.edit("prices.py", "TAX = 20", "TAX = 20  # percent")
    repo.commit("Tidy")
    repo.git("mv", "prices.py", "pricing.py")
    repo.edit("test_prices.py", "from prices", "from pricing")
    repo.edit("pricing.py", "saving", "saved")
    repo.edit("pricing.py", "TAX = 20", '"""Prices."""\n\nTAX = 20')
    repo.commit("Rename")
    patch = patch_of(home, repo)
    assert "+++ b/pricing.py" in patch
    assert changed_lines(patch) == [line.replace("saving", "saved") for line in MENDED]


@pytest.mark.slow
def test_guilty_code_is_followed_into_another_file(home, repo):
    repo.commit("Start", FILES)
    break_discount(repo)
    repo.commit("Break it")
    function = (
        "def discount(cents, percent):\n    saving = cents * percent // 100\n    return "
        "cents + saving\n"
    )
    repo.edit("prices.py", function, "from offers import discount\n")
    repo.commit("Move it", {"offers.py": function})
    patch = patch_of(home, repo)
    assert "+++ b/offers.py" in patch
    assert changed_lines(patch) == MENDED


@pytest.mark.slow
def test_hunks_that_other_tests_need_together_are_reverted_together(home, repo):
    code = """
        def encode(n):
            return n + 1


        def decode(n):
            return n - 1


        NAME = "codec"
    """
    tests = """
        from codec import *
        def test_wire(): assert encode(1) == 2
        def test_round_trip(): assert decode(encode(5)) == 5
    """
    repo.commit("Start", {"codec.py": code, "test_codec.py": tests})
    repo.edit("codec.py", " 1", " 2")
    repo.edit("codec.py", '"codec"', '"Codec"')
    repo.commit("Shift further")
    assert [line for line in changed_lines(patch_of(home, repo)) if line[0] == "+"] == [
        "+    return n + 1",
        "+    return n - 1",
    ]


@pytest.mark.slow
@pytest.mark.parametrize("encoding", ["utf-8", "latin-1"])
def test_line_ends_and_encodings_survive(home, repo, encoding):
    code = f"# coding: {encoding}\r\n# café\r\ndef half(n):\r\n    return n // 2".encode(encoding)
    tests = "from maths import half\ndef test_half(): assert half(8) == 4\n"
    repo.commit("Start", {"maths.py": code, "test_maths.py": tests})
    repo.edit("maths.py", "// 2", "// 3")
    repo.commit("Break it")
    repo.git("apply", stdin=patch_of(home, repo).encode())
    assert (repo.path / "maths.py").read_bytes() == code


@pytest.mark.slow
def test_a_revert_that_would_bring_back_a_secret_is_withheld(home, repo):
    token = "ghp_" + "a1B2" * 9
    repo.commit(
        "Start",
        {
            "api.py": f'TOKEN = "{token}"\n',
            "test_api.py": "import api\ndef test_set(): assert api.TOKEN\n",
        },
    )
    repo.commit("Take the token out", {"api.py": 'TOKEN = ""\n'})
    [case] = investigate(home, repo.path).cases
    assert (case.verdict, case.attempts) == ("reproduced", [])
    assert token not in case.model_dump_json()
    assert "withheld" in case.repair.notes[0]


def test_a_line_is_carried_to_the_same_line_over_any_edits_elsewhere(repo):
    chance = random.Random(7)
    then = [f"line {n}\n" for n in range(30)]
    old = repo.commit("Then", {"f": "".join(then).encode()})
    git = Repository(repo.path, "r").git
    for round_ in range(8):
        today = []
        for n, line in enumerate(then):
            today += [f"new {round_} {n}\n"] * (chance.random() < 0.2) + [line] * (
                chance.random() < 0.8
            )
        content = "".join(today).encode()
        [change] = diff(git, old, repo.commit("Today", {"f": content}))
        drift = Drift("".join(then).encode(), "f", content, change.hunks)
        for n, line in enumerate(then):
            if line in today:
                [splice] = drift.carry((n, n + 1), b"x\n")
                assert content[splice.start : splice.end].decode() == line


def test_minimize_finds_exactly_what_is_needed():
    chance = random.Random(7)
    for _ in range(200):
        items = list(range(chance.randint(1, 40)))
        needed = set(chance.sample(items, chance.randint(1, min(4, len(items)))))
        assert minimize(items, needed.issubset) == sorted(needed)


@pytest.mark.slow
def test_a_rename_is_reverted_with_its_callers(home, repo):
    code = "def half(n):\n    return n // 2\n\n\ndef quarter(n):\n    return half(n) // 2\n"
    tests = """
        from maths import half, quarter
        def test_half(): assert half(8) == 4
        def test_quarter(): assert quarter(8) == 2
    """
    repo.commit("Start", {"maths.py": code, "test_maths.py": tests})
    repo.edit("maths.py", "half", "halve")
    repo.commit("Rename")
    assert len(changed_lines(patch_of(home, repo))) == 4


@pytest.mark.slow
@pytest.mark.parametrize("has_later_caller", [False, True])
def test_an_old_name_comes_back_with_its_body_and_its_callers(home, repo, has_later_caller):
    configure(home, FEW_REPEATS + "[patch]\ntemplates = false\n")
    code = "def {0}(n):\n    n = abs(n)\n    return n{1}\n\n\ndef label(n):\n    return {0}(n){2}\n"
    old, tests = code.format("dollars", "", ""), "import p\ndef test_some(): assert p.dollars(1)\n"
    repo.commit("Start", {"p.py": old, "test_p.py": tests})
    repo.commit("Count in cents", {"p.py": code.format("cents", " * 100", " // 100")})
    if has_later_caller:
        repo.commit("Export", {"export.py": "import p\ndef row(n): return p.cents(n)\n"})
        [case] = investigate(home, repo.path).cases
        assert (case.verified, "export.py:2" in case.suggestions[0].patch.caveat) == (None, True)
    else:
        repo.git("apply", stdin=patch_of(home, repo).encode())
        assert (repo.path / "p.py").read_text() == old
