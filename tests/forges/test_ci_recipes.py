"""The Action's and the GitLab job's own commands, but for those that install."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from support.forges import TOKEN, StandIn
from support.projects import FEW_REPEATS, PYTEST
from support.shop import FILES, break_discount
from support.tools import need

ROOT = Path(__file__).parents[2]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())


def shell(script, folder, variables):
    command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script]
    done = subprocess.run(command, cwd=folder, env=os.environ | variables, capture_output=True)
    assert done.returncode == 0, (done.stdout + done.stderr).decode()


def test_actionlint_passes_the_example_and_shellcheck_the_action(repo):
    workflow = (ROOT / "docs/ci/github.yml").read_text()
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


def test_the_action_comments_on_red_and_again_on_green(project, tmp_path):
    temp = tmp_path / "temp"
    (temp / "faultlens").mkdir(parents=True)
    (temp / "faultlens/bin").symlink_to(Path(sys.executable).parent)

    def run_job(forge, pull):
        # The forge tests a trial merge of the pull request, which is on no branch.
        project.git("checkout", "-q", "--detach", "main")
        project.git("merge", "-q", "--no-ff", "-m", "Merge", "topic")
        shell(f"{PYTEST} --junitxml='{temp}/j unit.xml' || true", project.path, {})
        context = {f"inputs.{name}": entry["default"] for name, entry in ACTION["inputs"].items()}
        context |= {
            "inputs.evidence": f"{temp}/j unit.xml\n",
            "inputs.comment": "true",
            "inputs.token": TOKEN,
            "runner.temp": str(temp),
            "github.event.pull_request.head.sha": pull.head,
            "github.event.pull_request.head.repo.full_name": forge.project,
        }
        runner = {
            "RUNNER_TEMP": str(temp),
            "GITHUB_REPOSITORY": forge.project,
            "GITHUB_API_URL": forge.api,
            "GITHUB_STEP_SUMMARY": str(temp / "summary.md"),
        }
        for step in ACTION["runs"]["steps"]:
            if step.get("name") in ("Investigate", "Publish"):
                own = {
                    name: re.sub(r"\$\{\{ (.+?) \}\}", lambda found: context[found[1]], value)
                    for name, value in step["env"].items()
                }
                shell(step["run"], project.path, runner | own)
        project.git("checkout", "-q", "topic")

    with StandIn("github", tmp_path, user="github-actions[bot]") as forge:
        forge.push(project, "main")
        project.git("checkout", "-qb", "topic")
        break_discount(project)
        project.commit("Break it")
        run_job(forge, pull := forge.open_pull(project, "topic"))
        for text in (pull.comments[0]["body"], (temp / "summary.md").read_text()):
            assert "+    return cents - saving" in text

        # A cache may be evicted, and the comment must still be found.
        shutil.rmtree(temp / "faultlens-home")
        project.edit("prices.py", "cents + saving", "cents - saving")
        project.commit("Mend it")
        forge.push(project, "topic")
        run_job(forge, pull)
        [comment] = pull.comments
        assert "green" in comment["body"]


def test_the_gitlab_job_comments(project, tmp_path):
    job = yaml.safe_load((ROOT / "docs/ci/gitlab.yml").read_text())["faultlens"]
    with StandIn("gitlab", tmp_path) as forge:
        forge.push(project, "main")
        break_discount(project)
        project.commit("Break it")
        pull = forge.open_pull(project, "topic")
        variables = {
            "FAULTLENS": str(Path(sys.executable).with_name("faultlens")),
            "FAULTLENS_HOME": str(project.path / ".faultlens"),
            "CI_PROJECT_PATH": forge.project,
            "CI_API_V4_URL": forge.api,
            "GITLAB_TOKEN": TOKEN,
        }
        lines = [f"{PYTEST} --junitxml=junit.xml || true", *job["script"], *job["after_script"]]
        shell("\n".join(lines), project.path, variables)
    assert "Patch verified" in pull.comments[0]["body"]
