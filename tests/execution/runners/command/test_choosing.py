import pytest

from faultlens.core.errors import CannotRunError
from faultlens.execution.runners import choose_runner
from faultlens.execution.runners.programs import toolchain_of
from support.executors import executor_on, outcomes, run_suite
from support.projects import PYTEST
from support.tools import need
from support.versions import changed

PYTHON = {"pyproject.toml": "", "tests/test_a.py": "def test_python(): pass"}
NODE = {"package.json": "{}", "a.test.js": 'require("node:test")("node", () => {});'}
GO = {"go.mod": "module a", "a_test.go": "package a"}


def under(folder, files):
    return {f"{folder}/{path}": text for path, text in files.items()}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("files", "command", "runner"),
    [
        (NODE | {"scripts/release.py": ""}, None, "NodeRunner"),
        (GO | {"package.json": "{}", "site.js": ""}, None, "GoRunner"),
        (PYTHON | under("web", NODE), None, "PythonRunner"),
        (under("web", NODE), None, "NodeRunner"),
        (PYTHON | NODE | GO, "go test -race ./...", "GoRunner"),
        (PYTHON | NODE | GO, "npx jest --ci", "NodeRunner"),
        (PYTHON | NODE | GO, PYTEST, "PythonRunner"),
    ],
)
def test_the_command_decides_and_then_the_files(home, repo, files, command, runner):
    repo.commit("Start", files)

    with executor_on(home, repo, command) as executor:
        assert type(executor.runner).__name__ == runner


@pytest.mark.slow
def test_the_evidence_decides_in_a_mixed_repository(home, repo, store):
    repo.commit("Start", PYTHON | under("web", NODE))

    with executor_on(home, repo, None) as executor:
        runner = choose_runner(executor.workspace, store.redactor, ["web/a.test.js"])

        assert runner.command_for(["web/a.test.js"]).startswith("cd web && ")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("files", "advice"),
    [({"main.c": ""}, "--test-command"), (under("a", GO) | under("b", GO), "--repo")],
)
def test_where_nothing_decides_the_user_is_asked(home, repo, files, advice):
    repo.commit("Start", files)

    with pytest.raises(CannotRunError, match=advice), executor_on(home, repo, None):
        pass


@pytest.mark.slow
def test_a_script_is_seen_through_even_if_an_old_commit_runs_first(home, repo):
    need("node")
    repo.commit("Start", PYTHON | NODE | {"check.sh": "node --test"})

    with executor_on(home, repo, "sh check.sh") as executor:
        unbuilt = executor.run(changed(executor, {"check.sh": "exit 1"}), None)

        assert unbuilt.error and not unbuilt.results
        assert outcomes(executor.run(executor.head, None)) == {"node": "passed"}


@pytest.mark.slow
def test_a_test_script_of_another_tool_runs_as_any_command(home, repo):
    need("npm")
    manifest = '{"scripts": {"test": "node check.js"}}'
    repo.commit("Start", {"package.json": manifest, "check.js": "null.price;"})

    with executor_on(home, repo, None) as executor:
        signature = executor.run(executor.head, None).results["npm test"].signature

    assert (signature.type, signature.path) == ("TypeError", "check.js")


@pytest.mark.parametrize(
    ("program", "shown"),
    [
        (".nvm/versions/node/v20/bin/tool", ".nvm/versions/node/v20"),
        ("bin/tool", "bin/tool"),
        (".local/bin/tool", ".local/bin/tool"),
    ],
)
def test_a_toolchain_is_never_the_home_folder(tmp_path, monkeypatch, program, shown):
    file = tmp_path / program
    file.parent.mkdir(parents=True)
    file.touch(0o755)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", str(file.parent))

    assert toolchain_of("tool") == [tmp_path / shown]


@pytest.mark.slow
def test_a_linked_program_finds_its_own_files_in_the_sandbox(home, repo, tmp_path, monkeypatch):
    package = tmp_path / "prefix/lib/tool"
    for folder in (package / "bin", tmp_path / "prefix/bin"):
        folder.mkdir(parents=True)
    (package / "data").touch()
    (package / "bin/tool").write_text('#!/bin/sh\ncat "$(dirname "$(realpath "$0")")/../data"')
    (package / "bin/tool").chmod(0o755)
    (tmp_path / "prefix/bin/tool").symlink_to("../lib/tool/bin/tool")
    monkeypatch.setenv("PATH", str(tmp_path / "prefix/bin"), prepend=":")
    repo.commit("Start", {"README": ""})

    assert outcomes(run_suite(home, repo, "tool")) == {"tool": "passed"}
