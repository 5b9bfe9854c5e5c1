"""Each kind of flake gets its cause, its line and a command that fails. A steady test gets none."""

import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from faultlens.cases.context import Context
from faultlens.cases.models import Case
from faultlens.cases.subject import subject_of_checkout
from faultlens.reproduce.flakes.on_request import hunt_test
from support import blanks
from support.projects import PYTEST, configure

EXAMPLES = tomllib.loads(Path(__file__).with_name("examples.toml").read_text())
SETTINGS = "[flakes]\nruns = 120\n[repeats]\nfailures = 3\npasses = 4\nconfirm = 2\nverify = 2\n"
TEST = "test_it.py::test_it"
# These are rare enough that a few plain runs never all fail.
QUICK = ("a_rare_value", "a_lost_update")


def hunted(home, repo, example):
    files = {"shop.py": example["shop"], "test_it.py": f"import shop\n{example['test']}"}
    repo.commit("Start", files)
    # One that fails often would else fail all of a few reruns, and be taken for steady.
    configure(home, SETTINGS.replace("= 3", "= 12") if example.get("is_frequent") else SETTINGS)
    blanks.add_warehouse(home)
    with Context(home, checkout=repo.path, command=PYTEST) as ctx:
        subject = subject_of_checkout(
            ctx, repo.path, commit=None, good=None, until="reproduce", evidence=()
        )
        return hunt_test(ctx, subject, TEST)


def named(*, is_flaky):
    names = (name for name, example in EXAMPLES.items() if ("cause" in example) == is_flaky)
    return [pytest.param(name, marks=[pytest.mark.slow] * (name not in QUICK)) for name in names]


@pytest.mark.parametrize("name", named(is_flaky=True))
def test_a_flake_is_explained(home, repo, name):
    example = EXAMPLES[name]
    case = hunted(home, repo, example)
    assert isinstance(case, Case), case.reason
    flake = case.flake
    assert (case.verdict, flake.cause) == (example.get("outcome", "flaky"), example["cause"])
    assert flake.source.endswith("# here"), flake
    assert flake.state == example.get("state", [])
    assert example.get("says", "") in flake.summary

    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    shown = subprocess.run(
        flake.command,
        shell=True,
        cwd=repo.path,
        env=os.environ | {"PATH": path},
        capture_output=True,
    )
    assert (shown.returncode, f"FAILED {TEST}".encode() in shown.stdout) == (1, True), shown


@pytest.mark.parametrize("name", named(is_flaky=False))
def test_a_steady_test_is_not_called_flaky(home, repo, name):
    found = hunted(home, repo, EXAMPLES[name])
    assert not isinstance(found, Case), found.flake
    assert found.outcome == "not_reproduced"
    assert "0 of 124 runs" in found.reason
