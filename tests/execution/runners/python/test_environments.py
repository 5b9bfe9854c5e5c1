"""Finding the project's Python, and making sure that its tests import the version under test."""

import shutil
import subprocess
import sys
import sysconfig

import pytest

from faultlens.core.errors import CannotRunError
from support.executors import executor_on, outcomes, run_suite
from support.projects import configure

pytestmark = pytest.mark.slow

FILES = {
    ".gitignore": ".venv\n",
    "pyproject.toml": "",
    "__main__.py": "",
    "src/kettle/__init__.py": "BOILS_AT = 100\n",
    "tests/test_kettle.py": """
        import unittest
        import kettle

        class Kettle(unittest.TestCase):
            def test_boils(self):
                self.assertEqual(kettle.BOILS_AT, 100)
    """,
}


def make_venv(folder):
    """Returns its site-packages. It has no pytest."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    return folder / sysconfig.get_path("purelib", vars={"base": "."})


@pytest.mark.parametrize("sandbox", ["auto", "none"])
@pytest.mark.parametrize("install", ["editable", "copied"])
def test_each_commit_is_tested_and_not_what_is_installed(home, repo, install, sandbox):
    configure(home, f'[sandbox]\nkind = "{sandbox}"\n')
    good = repo.commit("Start", FILES)
    repo.commit("Break", {"src/kettle/__init__.py": "BOILS_AT = 101\n"})
    packages = make_venv(repo.path / ".venv")
    if install == "editable":
        (packages / "kettle.pth").write_text(f"{repo.path / 'src'}\n")
    else:
        shutil.copytree(repo.path / "src" / "kettle", packages / "kettle")

    with executor_on(home, repo, None) as executor:
        assert executor.runner.command == ".venv/bin/python -m unittest discover -s tests"
        seen = [
            outcomes(executor.run(v, None)) for v in (executor.head, executor.clone.version(good))
        ]
    assert [list(run.values()) for run in seen] == [["failed"], ["passed"]]


def test_a_module_that_only_the_installed_copy_has_is_no_failure(home, repo):
    repo.commit("Start", FILES | {"src/kettle/__init__.py": "from . import _fast\n"})
    packages = make_venv(repo.path / ".venv")
    shutil.copytree(repo.path / "src" / "kettle", packages / "kettle")
    (packages / "kettle/_fast.abi3.so").touch()

    with executor_on(home, repo, None) as executor:
        [error] = executor.run(executor.head, None).results.values()

        assert "_fast.abi3.so, which the project's build" in executor.missing_dependency(
            error.stack
        )


def test_code_that_is_imported_through_a_link_of_the_repository_is_its_own(home, repo):
    repo.commit("Start", FILES)
    (repo.path / "tests/kettle").symlink_to("../src/kettle")
    repo.commit("Link the package")
    make_venv(repo.path / ".venv")
    assert list(outcomes(run_suite(home, repo, None)).values()) == ["passed"]


def test_tests_that_insist_on_another_copy_are_refused(home, repo):
    repo.commit("Start", FILES)
    packages = make_venv(repo.path / ".venv")
    shutil.copytree(repo.path / "src" / "kettle", packages / "kettle")
    repo.edit(
        "tests/test_kettle.py",
        "import kettle",
        f"import sys\nsys.path.insert(0, {str(packages)!r})\nimport kettle",
    )
    with pytest.raises(CannotRunError, match="not from the repository"):
        run_suite(home, repo, None)


def test_pytest_tests_in_an_environment_without_pytest_say_so(home, repo):
    repo.commit("Start", {**FILES, "tests/test_kettle.py": "def test_boils(): pass\n"})
    make_venv(repo.path / ".venv")
    with pytest.raises(CannotRunError, match="need pytest"):
        run_suite(home, repo, None)


def test_a_committed_program_is_not_run_outside_the_sandbox(home, repo, tmp_path):
    marker = tmp_path / "ran"
    repo.write({**FILES, "tools/python": f"#!/bin/sh\ntouch {marker}\n"})
    (repo.path / "tools" / "python").chmod(0o755)
    repo.commit("Start")
    with executor_on(home, repo, "tools/python -m pytest"):
        assert not marker.exists()
