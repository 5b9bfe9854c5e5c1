"""The examples in CONTRIBUTING.md, put in the lists that it names."""

import re
from pathlib import Path

import pytest

from faultlens.execution import runners
from faultlens.execution.runners import languages
from faultlens.ingest import intake
from faultlens.localize.ranking.signals import SIGNALS
from faultlens.localize.ranking.weights import Weights, save_weights
from faultlens.repair.verify.gates import GATES
from support.projects import investigate
from support.shop import FILES, break_discount

PAGE = Path(__file__).parents[1] / "CONTRIBUTING.md"


@pytest.fixture
def examples():
    names = {}
    for code in re.findall(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL):
        exec(code, names)
    return names


def test_the_format_is_loaded(examples, monkeypatch, ingest, sql, tmp_path):
    monkeypatch.setattr(intake, "FORMATS", (examples["FORMAT"], *intake.FORMATS))
    (tmp_path / "report").write_text(":test-result: PASS adds\n:test-result: FAIL rounds\n")
    ingest(tmp_path / "report")
    outcomes = sql("SELECT test_name, outcome FROM test_results ORDER BY ALL")
    assert outcomes == [("adds", "passed"), ("rounds", "failed")]


@pytest.mark.slow
def test_the_runner_finds_a_culprit_and_its_revert(examples, monkeypatch, home, repo):
    shell = languages.Language(examples["ScriptRunner"], (), (".sh",), lambda command: False)
    monkeypatch.setattr(runners, "LANGUAGES", (*languages.LANGUAGES, shell))
    test = '[ "$(sh greet.sh)" = hello ] || { echo wrong greeting; exit 1; }\n'
    repo.commit("Start", {"greet.sh": "echo hello\n", "t/greet.sh": test, "t/true.sh": "true\n"})
    culprit = repo.commit("Reword", {"greet.sh": "echo hullo\n"})
    [case] = investigate(home, repo.path, command=None).cases
    assert (case.tests, case.culprit.commit) == (["t/greet.sh"], culprit)
    assert case.verdict == "patch_verified"


@pytest.mark.slow
def test_the_signal_and_the_gate_reach_the_case(examples, monkeypatch, home, repo):
    monkeypatch.setitem(SIGNALS, "fixme", examples["measure"])
    monkeypatch.setitem(GATES, "no_breakpoint", examples["no_breakpoint"])
    home.root.mkdir()
    save_weights(home, {"order": Weights(signals={"spectrum": 1, "fixme": 1})})
    repo.write(FILES)
    repo.edit("prices.py", "cents - saving", "cents - saving  # FIXME")
    repo.commit("Start")
    break_discount(repo)
    repo.commit("Break it")
    [case] = investigate(home, repo.path).cases
    assert "marked FIXME" in case.ranking.suspects[0].reasons
    assert case.verified.verification.gates[-1].detail == "it adds no breakpoint"
