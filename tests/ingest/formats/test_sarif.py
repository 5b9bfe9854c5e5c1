"""Static analysis alerts: how they are read, and what suspects say of them."""

import json
from pathlib import Path

import pytest

from support.projects import investigate
from support.reading import read

RUFF = Path(__file__).parent / "reports/fixtures/single/ruff.sarif"
UNITS = "import os\n\ndef inches(cm):\n    return half(cm)\n" + "\n" * 8
UNITS += "def half(n):\n    return n / unknown\n"
TRACEBACK = """\
Traceback (most recent call last):
  File "/ci/units.py", line 4, in inches
  File "/ci/units.py", line 14, in half
NameError: name 'unknown' is not defined
"""


def sarif(*results, tool="lint", rules=(), **more):
    run = {"tool": {"driver": {"name": tool, "rules": rules}}, "results": results, **more}
    return json.dumps({"version": "2.1.0", "runs": [run]})


def result(line=4, file=None, **more):
    place = {"artifactLocation": file or {"uri": "units.py"}, "region": {"startLine": line}}
    return {"message": {"text": "odd"}, "locations": [{"physicalLocation": place}], **more}


def test_ruffs_alerts_are_placed_in_the_commit(repo, ingest, sql):
    commit = repo.commit("Start", {"units.py": UNITS})
    ingest(RUFF, repo=repo)
    assert sql("SELECT commit_sha, rule, level, path, line FROM static_alerts ORDER BY rule") == [
        (commit, rule, "error", "units.py", line)
        for rule, line in (("F401", 1), ("F821", 14), ("I001", 1))
    ]


def test_what_a_result_leaves_to_its_rule_and_its_run():
    rule = {"id": "R1", "defaultConfiguration": {"level": "note"}}
    rule["messageStrings"] = {"m": {"text": "[{0}](1) is {{unused}}"}}
    bases = {"SRC": {"uri": "src/", "uriBaseId": "ROOT"}, "ROOT": {"uri": "file:///ci/"}}
    report = sarif(
        result(file={"index": 0}, ruleIndex=0, message={"id": "m", "arguments": ["x"]}),
        rules=[rule],
        artifacts=[{"location": {"uri": "a%20b.py", "uriBaseId": "SRC"}}],
        originalUriBaseIds=bases,
    )
    [it] = read(report).rows
    assert (it.rule, it.level, it.message, it.path) == ("R1", "note", "x is {unused}", "src/a b.py")


def test_only_open_alerts_of_other_tools_count():
    report = sarif(
        result(1, kind="pass"),
        result(2, baselineState="absent"),
        result(3, suppressions=[{"kind": "inSource"}]),
        result(4, suppressions=[{"kind": "external", "status": "rejected"}]),
        result(5, suppressions=[]),
    )
    assert [alert.line for alert in read(report).rows] == [4, 5]
    own = read(sarif(result(), tool="Faultlens"))
    assert not own.rows
    assert "own results" in own.warnings[0]


@pytest.mark.slow
def test_an_alert_adds_a_reason_and_changes_no_rank(home, repo, tmp_path):
    repo.commit("Start", {"units.py": UNITS})
    (log := tmp_path / "log").write_text(TRACEBACK)

    def suspects(*evidence):
        [case] = investigate(home, repo.path, until="localize", evidence=evidence).cases
        return case.ranking.suspects

    before, after = suspects(log), suspects(log, RUFF)

    assert [(s.symbol, s.score) for s in after] == [(s.symbol, s.score) for s in before]
    told = {s.symbol: [r for r in s.reasons[:3] if r.startswith("ruff")] for s in after}
    assert told["half"] == ["ruff reports F821 at line 14: Undefined name `unknown`"]
    assert told["inches"] == []
