"""Each kind of flake gets its cause, its line and a command that fails. A steady test gets none."""

import tomllib
from pathlib import Path

import pytest

from faultlens.cases.models import Case

EXAMPLES = tomllib.loads(Path(__file__).with_name("examples.toml").read_text())
FLAKY = [name for name, example in EXAMPLES.items() if "cause" in example]
TEST = "test_it.py::test_it"
# One of each cause and of each kind of order dependence.
IN_CI = {
    "a_rare_value",
    "a_set",
    "a_lost_update",
    "a_sleep",
    "its_own_file",
    "a_shared_fixture",
    "a_helper",
}


def with_marks(name):
    marks = [pytest.mark.slow, *[pytest.mark.long] * (name not in IN_CI)]
    return pytest.param(name, marks=() if name == "midnight" else marks)


def write(repo, example):
    repo.commit(
        "Start", {"shop.py": example["shop"], "test_it.py": f"import shop\n{example['test']}"}
    )


@pytest.mark.parametrize("name", [with_marks(name) for name in FLAKY])
def test_a_flake_is_explained(hunt, typed, repo, name):
    write(repo, example := EXAMPLES[name])
    test = TEST.replace("::test_it", f"::{example.get('name', 'test_it')}")
    # One that fails often could fail all of a few reruns, and be taken for steady.
    case = hunt(
        test, failures=16 if example.get("is_frequent") else 3, runs=example.get("runs", 20)
    )
    assert isinstance(case, Case), case.reason
    flake = case.flake
    assert (case.verdict, flake.cause) == (example.get("outcome", "flaky"), example["cause"])
    assert (repo.path / flake.path).read_text().split("\n")[flake.line - 1].endswith("# here")
    assert flake.state == example.get("state", [])
    assert example.get("says", "") in flake.summary
    shown = typed(flake.command)
    assert (shown.returncode, "1 failed" in shown.stdout) == (1, True), shown


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in EXAMPLES if name not in FLAKY])
def test_a_steady_test_is_not_called_flaky(hunt, repo, name):
    write(repo, EXAMPLES[name])
    found = hunt(TEST, runs=20)
    assert not isinstance(found, Case), found.flake
    assert found.outcome == "not_reproduced"
    assert found.reason.startswith("it passed 4 of 4 times")
