"""tox, nox, Hatch, uv, Poetry and make run the version under test, in what the user has made."""

import base64
import hashlib
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from faultlens.execution.runners.python.shim import _without_coverage
from support.executors import executor_on, outcomes
from support.tools import need
from support.versions import changed

TEST = "tests/test_kettle.py::test_boils"
FILES = {
    ".gitignore": ".venv\n.tox\n.nox\n",
    "pyproject.toml": """
        [project]
        name = "kettle"
        version = "1"
        [tool.hatch.envs.default]
        scripts.test = "pytest"
    """,
    "tox.ini": """
        [tox]
        envlist = py, lint, unmade
        [testenv]
        setenv = PYTHONPATH = {toxinidir}/helpers
        commands =
            coverage run -m pytest --basetemp={envtmpdir} {posargs}
            coverage report
        [testenv:lint]
        commands = false
    """,
    "noxfile.py": """
        import nox
        @nox.session
        def tests(session):
            session.install(".")
            session.run("pytest")
    """,
    "src/kettle/__init__.py": "BOILS_AT = 101\n",
    "tests/test_kettle.py": """
        import kettle
        def test_boils():
            assert kettle.BOILS_AT == 100
        def test_other():
            pass
    """,
}


def install(repo, folder):
    """An environment with pytest, and with a copy of the package as it is now."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    packages = folder / sysconfig.get_path("purelib", vars={"base": "."})
    tools = next(
        Path(need("python-tools/bin/tox")).resolve().parents[1].glob("lib/*/site-packages")
    )
    (packages / "tools.pth").write_text(str(tools))
    (packages / "_pytest").symlink_to(tools / "_pytest")
    shutil.copytree(repo.path / "src/kettle", packages / "kettle")
    script = folder / "bin/pytest"
    script.write_text(f"#!{folder}/bin/python\nimport pytest, sys\nsys.exit(pytest.console_main())")
    script.chmod(0o755)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("made", "recipe", "given", "shown"),
    [
        (".tox/py .tox/.pkg", None, None, "tox -e py"),
        (".tox/py .tox/lint", "tox -q -p auto", None, "make test"),
        (".nox/tests", None, None, "nox -s tests"),
        ("hatch", None, "hatch run test", None),
        (".venv", None, "uv sync && uv run --locked pytest", None),
        (".venv", None, "poetry install && poetry run pytest", None),
        (".venv", "PYTHONPATH=helpers $(PYTEST)", None, "make test"),
        (".venv", "flake8 && pytest", None, ".venv/bin/python -m pytest"),
        (".venv", "false && pytest", None, ".venv/bin/python -m pytest"),
    ],
)
def test_the_version_under_test_runs(home, repo, tmp_path, monkeypatch, made, recipe, given, shown):
    need("bwrap")
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{Path(need('python-tools/bin')).resolve()}")
    monkeypatch.setenv("HATCH_DATA_DIR", str(tmp_path / "hatch"))
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    makefile = {"Makefile": f"PYTEST ?= pytest\ntest:\n\t{recipe}\n"} if recipe else {}
    repo.commit("Start", FILES | makefile)
    key = base64.urlsafe_b64encode(hashlib.sha256(bytes(repo.path)).digest()).decode()[:8]
    hatchs = tmp_path / "hatch/env/virtual/kettle" / key / "kettle"
    for folder in made.split():
        install(repo, hatchs if folder == "hatch" else repo.path / folder)

    with executor_on(home, repo, given) as executor:
        suite = executor.run(executor.head, None)
        fixed = changed(executor, {"src/kettle/__init__.py": "BOILS_AT = 100\n"})
        alone = executor.run(fixed, {TEST: "test"})

        assert (suite.error, alone.error) == (None, None)
        assert executor.runner.command == (given or shown)
    assert outcomes(suite) == {"test_boils": "failed", "test_other": "passed"}
    assert outcomes(alone) == {"test_boils": "passed"}


@pytest.mark.slow
def test_a_test_that_fails_in_one_environment_is_not_flaky(home, repo):
    test = "import os\ndef test_a():\n    assert 'OLD' not in os.environ"
    repo.commit("Start", {"test_a.py": test})
    command = f"OLD=1 {sys.executable} -m pytest; {sys.executable} -m pytest"

    with executor_on(home, repo, command) as executor:
        assert outcomes(executor.run(executor.head, None)) == {"test_a": "failed"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"main.c": "", "tools/release.py": "", "Makefile": "check:\n\ttrue"}, "make check"),
        (
            {"test_a.py": "", "Makefile": "test:\n\truff check\n\tA=1 coverage run -m pytest unit"},
            "A=1 python -m pytest unit",
        ),
        (
            {"test_a.py": "", "Makefile": "export A = 1\ntest:\n\tpip install pytest && pytest"},
            "export A=1 && pytest",
        ),
        ({"manage.py": "import django", "shop/tests.py": ""}, "manage.py test"),
        ({"manage.py": "import django", "pytest.ini": "[pytest]"}, "-m pytest"),
    ],
)
def test_the_usual_command_is_the_projects_own(home, repo, files, command):
    repo.commit("Start", files)

    with executor_on(home, repo, None) as executor:
        assert executor.runner.command.endswith(command)


@pytest.mark.parametrize(
    ("command", "left"),
    [
        ("coverage run --source shop -p -m pytest -q", "python -m pytest -q"),
        ("/env/bin/python -Im coverage run manage.py test", "python manage.py test"),
        ("coverage report --fail-under 100", ""),
        ("pytest -k coverage tests", "pytest -k coverage tests"),
    ],
)
def test_coverage_is_taken_out_of_a_command(command, left):
    assert _without_coverage(command) == left
