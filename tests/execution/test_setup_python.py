"""The Python runner on an environment that a set-up command made."""

import shlex
import sys

import pytest

from faultlens.execution.executor import TestExecutor
from faultlens.execution.runners.python.inside import python_of

pytestmark = pytest.mark.slow

CHECK = """
import unittest

import dependency
import shop

class Check(unittest.TestCase):
    def test_total(self):
        self.assertEqual(shop.TOTAL, dependency.EXPECTED)
"""
# What installing would leave: a dependency, an editable install, and code that runs at every start.
INSTALL = """
import pathlib, sys, sysconfig

packages = pathlib.Path(sysconfig.get_path("purelib"))
(packages / "dependency.py").write_text("EXPECTED = 2")
(packages / "shop.pth").write_text(str(pathlib.Path("src").absolute()))
(packages / "start.pth").write_text(
    f"import os, sys; os.system('touch {sys.argv[1]}/ran 2>&-'); sys.path.append('{sys.argv[1]}')"
)
"""


@pytest.mark.parametrize(
    ("kind", "bare"), [("bubblewrap", False), ("bubblewrap", True), ("none", True)]
)
def test_its_python_runs_the_version_under_test(kind, bare, workspace, repo, store, tmp_path):
    (private := tmp_path / "private").mkdir()
    files = {"install.py": INSTALL, "test_shop.py": CHECK, "src/shop/__init__.py": "TOTAL = 2"}
    good = repo.commit("Start", files)
    repo.commit("Break it", {"src/shop/__init__.py": "TOTAL = 3"})
    root = tmp_path / "mirror.git" if bare else repo.path
    if bare:
        repo.git("clone", "-q", "--mirror", ".", str(root))
    python = shlex.quote(sys._base_executable)
    setup = f"{python} -m venv --without-pip .venv && .venv/bin/python install.py {private}"

    executor = TestExecutor(
        workspace(root, kind, {"setup": setup}), store.redactor, lambda count: None
    )
    suites = [
        executor.run(version, None) for version in (executor.head, executor.clone.version(good))
    ]

    assert [[r.outcome for r in suite.results.values()] for suite in suites] == [
        ["failed"],
        ["passed"],
    ]
    assert private not in python_of(executor.workspace, []).toolchain
    # Only where there is no sandbox has it been started outside one.
    assert (private / "ran").exists() == (kind == "none")
