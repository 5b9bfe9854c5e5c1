"""A whole evaluation through the real command, on a dataset of four instances."""

import json
import subprocess
import sys
from itertools import islice
from pathlib import Path

import pytest

from support.projects import FEW_REPEATS, PYTEST, configure

pytestmark = pytest.mark.slow

CODE = "def net(price):\n    return price - 1\n\n\ndef gross(price):\n    return price + 2\n"
TESTS = "from shop import *\n\ndef test_gross():\n    assert gross(0) > 0\n"


def instance(repo, number, base, old, new, check):
    """Commits a fix on top of `base`, and describes it as SWE-bench would."""
    repo.git("checkout", "-q", "--detach", base)
    repo.edit("shop.py", old, new)
    repo.commit("Fix", {"test_shop.py": f"{TESTS}\ndef test_it():\n    assert {check}\n"})
    return {
        "instance_id": f"acme__project-{number}",
        "repo": "acme/project",
        "base_commit": base,
        "patch": repo.git("diff", "HEAD^", "--", "shop.py") + "\n",
        "test_patch": repo.git("diff", "HEAD^", "--", "test_shop.py") + "\n",
        "problem_statement": "The price is wrong",
        "version": "1",
    }


def test_a_killed_evaluation_goes_on_where_it_was(cli, home, repo, sql, tmp_path):
    configure(home, FEW_REPEATS.replace("2", "1"))
    repo.commit("Start", {"shop.py": CODE, "test_shop.py": TESTS})
    repo.edit("shop.py", "- 1", "- 10")
    broken = repo.commit("Take more off")
    instances = [
        instance(repo, 1, broken, "+ 2", "+ 3", "gross(1) > 1"),
        instance(repo, 2, broken, "- 10", "- 1", "net(5) == 4"),
        instance(repo, 3, broken, "+ 2", "+ 2 + price * 6 // 5", "gross(100) == 222"),
        instance(repo, 4, broken, "+ 2", "+ 3", "gross(7) == 10"),
    ]
    (tmp_path / "lite.jsonl").write_text("".join(json.dumps(i) + "\n" for i in instances))
    (tmp_path / "env.toml").write_text(f"[[environment]]\ncommand = {json.dumps(PYTEST)}\n")
    command = ["eval", "swebench", tmp_path / "lite.jsonl", "--mirrors", tmp_path]
    command += ["--environments", tmp_path / "env.toml", "--until", "verify"]

    program = Path(sys.executable).with_name("faultlens")
    with subprocess.Popen([program, *command], stderr=subprocess.PIPE, text=True) as killed:
        said = list(islice((line for line in killed.stderr if line.startswith("acme")), 2))
        killed.kill()
    assert "not set up: no test fails on the buggy version" in said[0]
    assert said[1] == "acme__project-2: faulty function at rank 1, patch_verified\n"

    done = cli(*command, "--json")
    assert "acme__project-2" not in done.stderr
    _, regression, never_worked, off_by_one = done.json["bugs"]
    assert (regression["correct"], regression["false_reproduction"]) == (True, False)
    assert regression["seconds_to_suspect"] < regression["seconds_to_green"]
    assert (never_worked["verdict"], never_worked["plausible"]) == ("reproduced", False)
    assert (never_worked["suggestions"], never_worked["suggestion"]) == (0, None)
    assert (off_by_one["verdict"], off_by_one["plausible"]) == ("reproduced", False)
    assert off_by_one["suggestion"]["correct"]
    assert off_by_one["seconds_to_suspect"] < off_by_one["seconds_to_suggestion"]
    assert (Path(done.json["report"]).parent / never_worked["report"]).is_file()
    summary = done.json["summary"]
    assert (summary["listed"], summary["measured"]) == (4, 3)
    assert {"without spectrum", "after reruns and patch trials"} <= summary["ablations"].keys()
    assert (summary["real_fixes"]["count"], summary["troubles"]) == (3, {})
    gated = sql("SELECT real_fix, suggestion_correct FROM evaluation_bugs ORDER BY bug")
    assert gated == [(None, None), ("verified", None), ("verified", None), ("verified", True)]
    predictions = map(json.loads, Path(done.json["predictions"]).read_text().splitlines())
    assert ["+    return price - 1\n" in p["model_patch"] for p in predictions] == [0, 1, 0, 0]

    again = cli("eval", "report", "swebench", "--with-less", "--json").json
    assert again["bugs"][2]["ranks"] == never_worked["ranks"]
    assert "stack trace only" in again["summary"]["ablations"]
