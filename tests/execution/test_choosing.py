"""Which sandbox is used, who may say so, and what `faultlens doctor` makes of it."""

import shutil

import pytest

from faultlens.core.errors import CannotRunError, InputError
from faultlens.core.settings.files import settings_for
from faultlens.execution.sandboxes import choose_sandbox
from faultlens_pipelines.cli.doctor import examine
from support.projects import PYTEST, configure

DIGEST = "sha256:" + "ab" * 32


@pytest.fixture
def only_git(tmp_path, monkeypatch):
    (folder := tmp_path / "bin").mkdir()
    (folder / "git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(folder))
    return folder


@pytest.mark.slow
def test_isolation_is_the_default():
    assert choose_sandbox("auto", unattended=False).name == "bubblewrap"


def test_without_a_sandbox_only_attended_work_runs(only_git):
    assert not choose_sandbox("auto", unattended=False).isolates
    assert not choose_sandbox("none", unattended=True).isolates
    with pytest.raises(CannotRunError, match="bubblewrap is not installed"):
        choose_sandbox("auto", unattended=True)


@pytest.mark.parametrize("kind", ["bubblewrap", "podman", "docker"])
def test_a_sandbox_that_was_asked_for_is_never_replaced(only_git, kind):
    with pytest.raises(CannotRunError, match=f"{kind} is not installed"):
        choose_sandbox(kind, unattended=False)


def test_no_sandbox_still_means_a_clone_and_a_clean_environment(workspace, project, monkeypatch):
    monkeypatch.setenv("API_TOKEN", "private")
    project.write({".venv/pyvenv.cfg": "lent\n", ".env": "private"})
    box = workspace(project.path, "none")
    box.sh("echo two > app.txt; echo private > ~/left; echo private > $TMPDIR/left")

    output = box.sh("pwd; cat app.txt .venv/pyvenv.cfg .env ~/left $TMPDIR/left; env").output

    assert output.startswith(f"{box.clone.root}\none\nlent\n")
    assert "private" not in output
    assert (project.path / "app.txt").read_text() == "one\n"


@pytest.mark.slow
@pytest.mark.parametrize("image", ["python", "python:3.12", "ab" * 6, f"--privileged@{DIGEST}"])
def test_an_image_must_be_pinned(home, image):
    configure(home, f'[sandbox]\nimage = "{image}"')
    with pytest.raises(InputError, match=r"sandbox\.image.*is not pinned"):
        settings_for(home, None)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("settings", "error"),
    [
        ({"image": None}, "podman needs `image`"),
        ({"image": f"localhost/absent@{DIGEST}"}, "image not known"),
        ({"runtime": "no-such-runtime"}, "no-such-runtime"),
    ],
)
def test_an_engines_failure_is_not_the_tests(workspace, project, settings, error):
    with pytest.raises(CannotRunError, match=error):
        workspace(project.path, "podman", **settings).sh("true")


@pytest.mark.parametrize(
    "text",
    [
        'sandbox.kind = "none"',
        f'sandbox.image = "{DIGEST}"',
        'sandbox.runtime = "runc"',
        'sandbox.read_only = ["~"]',
        'sandbox.pass_env = ["TOKEN"]',
        'sandbox.setup_env = ["TOKEN"]',
        'sandbox.setup_files = ["~/.npmrc"]',
        'tests.setup = "npm ci"',
        'tests.python = "./python"',
    ],
)
def test_a_commit_cannot_loosen_the_sandbox(home, repo, text):
    repo.write({"faultlens.toml": text})
    assert settings_for(home, repo.path) != settings_for(home, None)

    repo.commit("Add settings")
    with pytest.raises(InputError, match=f"a committed file may not set {text.split()[0]};"):
        settings_for(home, repo.path)


def findings(home, folder, command=None):
    return {f.name: (f.status, f.detail) for f in examine(home, folder, command)}


@pytest.mark.slow
def test_doctor_on_a_sound_project(cli, repo):
    repo.commit("Start", {"test_a.py": "def test_a(): pass\n"})

    output = cli("doctor", "--repo", repo.path, "--test-command", PYTEST).stdout

    assert "bubblewrap" in output
    assert "on Python 3" in " ".join(output.split())


def test_doctor_without_a_sandbox_or_a_repository(home, only_git):
    found = findings(home, only_git)

    assert found["sandbox"][0] == found["repository"][0] == "warning"
    assert "apt install bubblewrap" in found["sandbox"][1]


@pytest.mark.slow
def test_doctor_tries_the_container(home, tmp_path, image):
    configure(home, f'[sandbox]\nkind = "podman"\nimage = "{image}"')
    assert findings(home, tmp_path)["sandbox"] == ("ok", f"podman with {image}")

    configure(home, f'[sandbox]\nkind = "podman"\nimage = "{DIGEST}"')
    assert findings(home, tmp_path)["sandbox"][0] == "problem"


def test_doctor_calls_a_missing_sandbox_that_was_asked_for_a_problem(home, only_git):
    configure(home, '[sandbox]\nkind = "docker"')
    status, detail = findings(home, only_git)["sandbox"]
    assert (status, "docker is not installed" in detail) == ("problem", True)


@pytest.mark.slow
def test_doctor_names_bad_settings_and_a_failing_set_up(home, project):
    configure(home, "[sandbox]\nmemory = 1")
    assert "sandbox.memory: no such setting" in findings(home, project.path)["store"][1]

    configure(home, '[tests]\nsetup = "exit 7"')
    assert findings(home, project.path)["tests"] == (
        "problem",
        "the set-up command `exit 7` ended with status 7.",
    )
