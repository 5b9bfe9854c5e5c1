"""The Action's and the GitLab job's own commands, but for those that install."""

import base64
import gzip
import json
import os
import re
import shutil
import subprocess
import sys
from itertools import dropwhile
from pathlib import Path

import pytest
import yaml

from support.forges import TOKEN, Server, StandIn
from support.projects import FEW_REPEATS, PYTEST
from support.repos import Repo
from support.shop import FILES, break_discount
from support.tools import need

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[3]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())


def shell(script, folder, variables):
    command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script]
    done = subprocess.run(command, cwd=folder, env=os.environ | variables, capture_output=True)
    assert done.returncode == 0, (done.stdout + done.stderr).decode()
    return done.stdout.decode()


def test_actionlint_passes_the_example_and_shellcheck_the_action(repo):
    workflow = (ROOT / "docs/guide/ci/github.yml").read_text()
    # As a local action, so that its inputs are checked too.
    local = workflow.replace("YOUR-ORGANIZATION/faultlens@main", "./")
    repo.write({".github/workflows/a.yml": workflow, ".github/workflows/b.yml": local})
    shutil.copy(ROOT / "action.yml", repo.path)
    subprocess.run([need("actionlint")], cwd=repo.path, check=True)
    for script in (step["run"] for step in ACTION["runs"]["steps"] if "run" in step):
        assert "${{" not in script
        subprocess.run([need("shellcheck"), "--shell=bash", "-"], input=script.encode(), check=True)


@pytest.fixture
def project(repo):
    settings = f"[tests]\ncommand = '{PYTEST}'\n{FEW_REPEATS}"
    repo.commit("Start", FILES | {"faultlens.toml": settings})
    return repo


class Action:
    """Runs the Action's steps as a runner would: in a new folder, with a cache that outlives it."""

    def __init__(self, forge, project, folder, port):
        self.forge, self.project, self.temp, self.cache = forge, project, folder / "temp", {}
        self.services = json.dumps({"db": {"id": "ab12", "ports": {"5432": str(port)}}}, indent=2)

    def check_out(self, pull):
        """As actions/checkout does by default: the trial merge alone."""
        merge = self.forge.trial_merge(self.project, pull)
        self.project.git("checkout", "-q", "topic")
        checkout = Repo(self.temp / "work")
        ref = f"refs/remotes/pull/{pull.number}/merge"
        checkout.git("fetch", "-q", "--depth=1", f"file://{self.forge.bare}", f"+{merge}:{ref}")
        checkout.git("checkout", "-q", ref)
        return checkout.path

    def run(self, pull, leg, tests=PYTEST, status="success", secret=""):
        temp = self.temp
        shutil.rmtree(temp, ignore_errors=True)
        (temp / "faultlens").mkdir(parents=True)
        (temp / "faultlens/run").symlink_to(Path(sys.executable).with_name("faultlens"))
        work = self.check_out(pull)
        shell(f"{tests} --junitxml='out/a/j unit.xml' || true", work / "shop", {})
        (work / "shop/out/cut.xml").write_text("<testsuite><testca")
        context = {f"inputs.{name}": entry["default"] for name, entry in ACTION["inputs"].items()}
        context |= {
            "inputs.evidence": "out/**/*.xml\n coverage/*.info\n",
            "inputs.working-directory": "shop",
            "inputs.comment": "true",
            "inputs.code-scanning": "true",
            "inputs.token": TOKEN,
            "inputs.name": leg,
            "inputs.cache-secret": secret,
            "job.status": status,
            "toJSON(job.services)": self.services,
            "steps.investigate.outcome": "success",
            "runner.temp": str(temp),
            "github.event.pull_request.head.sha": pull.head,
            "github.event.pull_request.head.repo.full_name": self.forge.project,
        }
        runner = {
            "RUNNER_TEMP": str(temp),
            "GITHUB_REPOSITORY": self.forge.project,
            "GITHUB_SERVER_URL": self.forge.url,
            "GITHUB_API_URL": self.forge.api,
            "GITHUB_OUTPUT": str(temp / "output"),
            "GITHUB_STEP_SUMMARY": str(temp / "summary.md"),
        }

        def filled(text):
            return re.sub(r"\$\{\{ (.+?) \}\}", lambda found: context[found[1]], text)

        self.log = ""
        steps = dropwhile(lambda it: it.get("name") != "Fetch the history", ACTION["runs"]["steps"])
        for step in steps:
            if not secret and re.search("cache|encrypt", step.get("if", "")):
                continue
            if "run" in step:
                own = {name: filled(value) for name, value in step["env"].items()}
                folder = work / filled(step.get("working-directory", "."))
                self.log += shell(step["run"], folder, runner | own)
                continue
            file, key = Path(filled(step["with"]["path"])), (temp / "output").read_text()
            if "/save@" in step["uses"]:
                self.cache[key] = file.read_bytes()
            elif key in self.cache:
                file.write_bytes(self.cache[key])
        return (temp / "summary.md").read_text()

    @property
    def redaction_key(self):
        return (self.temp / "faultlens-home/redaction.key").read_bytes()


def test_each_leg_of_the_action_answers_for_itself(repo, tmp_path):
    with StandIn("github", tmp_path, user="github-actions[bot]") as forge, Server() as database:
        connects = f"import socket\nsocket.create_connection(('127.0.0.1', {database.server_port}))"
        files = FILES | {"conftest.py": f"{connects}.close()\n", "pyproject.toml": ""}
        settings = f"[tests]\ncommand = '{PYTEST}'\n{FEW_REPEATS}"
        inside = {f"shop/{name}": text for name, text in files.items()}
        repo.commit("Start", inside | {"faultlens.toml": settings})
        action = Action(forge, repo, tmp_path, database.server_port)
        forge.push(repo, "main")
        repo.git("checkout", "-qb", "topic")
        repo.edit("shop/prices.py", "cents - saving", "cents + saving")
        culprit = repo.commit("Break it")
        repo.commit("Go on", {"README.md": "A shop"})
        pull = forge.open_pull(repo, "topic")
        summary = action.run(pull, "red", status="failure", secret="a, b")
        [comment], red = pull.comments, pull.comments[0]["body"]
        for text in (red, summary):
            assert "+    return cents - saving" in text and culprit[:10] in text
        assert "::warning::No evidence matches coverage/*.info" in action.log
        assert "::warning::Some of the input was refused" in action.log
        key, [cached] = action.redaction_key, action.cache.values()
        assert cached.startswith(b"Salted__") and key not in cached

        action.run(pull, "other", f"{PYTEST} -k 'not discount'")
        assert ([c["body"] for c in pull.comments], len(action.cache)) == ([red], 1)

        repo.edit("shop/prices.py", "cents + saving", "cents - saving")
        repo.commit("Fix it")
        forge.push(repo, "topic")
        assert "green" not in action.run(pull, "other", status="failure")
        action.run(pull, "red", secret="a, b")
        assert action.redaction_key == key
        assert "green" in comment["body"]
    assert {sent["ref"] for sent in forge.sarifs} == {"refs/pull/1/merge"}
    assert forge.sarifs[-1]["commit_sha"] == pull.merge_commit
    sent = [json.loads(gzip.decompress(base64.b64decode(s["sarif"]))) for s in forge.sarifs]
    assert [(r["automationDetails"]["id"], len(r["results"])) for s in sent for r in s["runs"]] == [
        ("faultlens/red/", 1),
        ("faultlens/other/", 0),
        ("faultlens/red/", 0),
    ]


def test_the_gitlab_jobs_read_every_shard_and_pass_on_no_key(project, tmp_path):
    jobs = yaml.safe_load((ROOT / "docs/guide/ci/gitlab.yml").read_text())
    assert "environment" not in jobs["faultlens"] | jobs[".faultlens"]
    with StandIn("gitlab", tmp_path) as forge:
        forge.push(project, "main")
        break_discount(project)
        project.commit("Break it")
        pull = forge.open_pull(project, "topic")
        variables = {
            "FAULTLENS": str(Path(sys.executable).with_name("faultlens")),
            "CI_PROJECT_PATH": forge.project,
            "CI_API_V4_URL": forge.api,
            "GITLAB_TOKEN": TOKEN,
            **jobs["faultlens-failed"]["variables"],
        }
        for shard, chosen in enumerate(("discount", "not discount")):
            shell(f"{PYTEST} -k '{chosen}' --junitxml=junit-{shard}.xml || true", project.path, {})
        for name in ("faultlens", ".faultlens-comment"):
            home = {"FAULTLENS_HOME": str(tmp_path / name)}
            shell("\n".join(jobs[name]["script"]), project.path, variables | home)
    assert "Patch verified" in pull.comments[0]["body"]
    assert not list((project.path / ".faultlens").rglob("*.key"))
