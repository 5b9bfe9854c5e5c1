"""The patches of a run's cases are merged, and verified as one."""

import pytest

from faultlens.core.git.repository import Repository
from faultlens.execution.clone import ScratchClone
from faultlens.repair.branch import chosen_patch
from faultlens.repair.together import merged
from support.projects import FEW_REPEATS, configure, investigate


@pytest.mark.parametrize(
    ("others", "result"),
    [([b"1\nB\n"], b"A\nB\n"), ([b"A\n2\n"], b"A\n2\n"), ([b"B\n2\n"], None)],
)
def test_only_different_changes_of_one_line_conflict(repo, tmp_path, others, result):
    commit = repo.commit("Start", {"a": "1\n2\n"})
    clone = ScratchClone(Repository(repo.path, "shop"), commit, tmp_path)
    base = clone.version(commit)
    both = merged(clone, base, [clone.with_contents(base, {"a": a}) for a in (b"A\n2\n", *others)])
    assert (both and clone.tree(both.tree).read("a")) == result


@pytest.mark.slow
def test_a_failure_with_no_patch_keeps_the_build_from_being_called_green(home, repo):
    configure(home, FEW_REPEATS + "[patch]\ntemplates = false\npast_fixes = false\n")
    code = "def a(): return {}\ndef b(): return {}\n"
    tests = "from m import *\ndef test_a(): a()\ndef test_b(): b()\ndef test_c(): assert False\n"
    repo.commit("Start", {"m.py": code.format(1, 2), "test_m.py": tests})
    repo.commit("Break a", {"m.py": code.format("-''", 2)})
    repo.commit("Break b", {"m.py": code.format("-''", "~2.0")})
    cases = {case.tests[0][-1]: case for case in investigate(home, repo.path).cases}
    together = cases["a"].together
    assert (together, cases["c"].together) == (cases["b"].together, None)
    assert (together.verification.passed, together.is_green) == (True, False)
    assert together.still_failing == ["test_m.py::test_c"]
    repo.git("apply", stdin=chosen_patch(cases["b"], together=True).diff.encode())
    assert (repo.path / "m.py").read_text() == code.format(1, 2)
