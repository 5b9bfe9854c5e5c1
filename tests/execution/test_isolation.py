"""What sandboxed code cannot do. Each check is first shown to work where nothing stops it."""

import os
import socket
import subprocess
from pathlib import Path

import pytest

from faultlens.core.errors import CannotRunError

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("kind", ["bubblewrap", "podman"])]
MARKER = "marker-" + "4f1c"


def outside(command, cwd=None):
    return subprocess.run(["sh", "-c", command], cwd=cwd, capture_output=True, text=True).stdout


def test_it_reads_no_home_no_ignored_file_and_no_variable(
    kind, workspace, project, user_home, monkeypatch
):
    (user_home / "notes").write_text(MARKER)
    project.write({".env": MARKER, "scratch.txt": MARKER})
    (project.path.parent / "beside").write_text(MARKER)
    for name in ("API_TOKEN", "https_proxy"):
        monkeypatch.setenv(name, MARKER)
    monkeypatch.setenv("WANTED", "it's\nhere")
    reads = [f"cat {user_home}/notes", "cat .env", "cat scratch.txt", "cat ../beside", "env"]
    assert all(MARKER in outside(read, project.path) for read in reads)

    box = workspace(project.path, kind, pass_env=["WANTED"])
    exit_ = box.sh("; ".join([*reads, "cat /proc/1/environ app.txt"]))

    assert MARKER not in exit_.output
    assert "WANTED=it's\nhere" in exit_.output
    assert exit_.output.endswith("one\n")


def test_it_writes_only_to_the_clone(kind, workspace, project, user_home, tmp_path):
    project.write({".venv/pyvenv.cfg": "lent\n"})
    (tool := tmp_path / "tool").mkdir()
    box = workspace(project.path, kind)
    targets = [f"{project.path}/app.txt", ".venv/pyvenv.cfg", ".venv/new", ".git/config", "~/new"]
    writes = (
        f"echo changed > {target} && echo wrote {target}" for target in [*targets, tool / "x"]
    )

    exit_ = box.sh("; ".join(["pwd; cat .venv/pyvenv.cfg", *writes]), toolchain=[tool])

    assert exit_.output.startswith(f"{project.path}\nlent\n")
    wrote = [line for line in exit_.output.splitlines() if line.startswith("wrote")]
    assert wrote == [f"wrote {project.path}/app.txt", f"wrote {user_home}/new"]
    assert (box.clone.root / "app.txt").read_text() == "changed\n"
    assert (project.path / "app.txt").read_text() == "one\n"
    assert [path.read_text() for path in (project.path / ".venv").iterdir()] == ["lent\n"]
    assert not (user_home / "new").exists()


def test_it_has_no_network_and_no_capability(kind, workspace, project):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        call = f"bash -c ': > /dev/tcp/127.0.0.1/{listener.getsockname()[1]}' && echo connected"
        assert outside(call) == "connected\n"
        exit_ = workspace(project.path, kind).sh(f"{call}; cat /proc/self/status")

    assert "Connection refused" in exit_.output
    assert "connected" not in exit_.output
    assert "CapEff:\t0000000000000000" in exit_.output


def test_a_toolchain_shows_no_credentials(kind, workspace, project, user_home):
    secrets = [
        ".m2/settings.xml", ".m2/settings-security.xml", ".gradle/gradle.properties",
        ".gradle/init.d/login.gradle", "maven/conf/settings.xml", "node/etc/npmrc", ".npmrc",
    ]  # fmt: skip
    files = {**dict.fromkeys(secrets, MARKER), ".m2/repository/a.jar": "jar", "go/go.env": "proxy"}
    for name, content in files.items():
        (user_home / name).parent.mkdir(parents=True, exist_ok=True)
        (user_home / name).write_text(content)
    toolchain = [user_home, *user_home.iterdir()]

    exit_ = workspace(project.path, kind).sh(
        f"cd; cat {' '.join(files)} 2>/dev/null", toolchain=toolchain
    )

    assert MARKER not in exit_.output
    # Maven refuses a settings file that is empty or unreadable.
    assert exit_.output.count("<settings/>") == 3
    assert "jarproxy" in exit_.output


def test_an_odd_path_is_still_the_checkouts(kind, workspace, project):
    odd = project.path.rename(project.path.with_name('it\'s a, "b" $x é'))
    assert workspace(odd, kind).sh("pwd; cat app.txt").output == f"{odd}\none\n"


def test_a_sandbox_that_cannot_start_is_no_failing_test(kind, workspace, project):
    box = workspace(project.path, kind)
    assert box.sh("if then").status == 2

    # No sandbox can mount anything within the /proc of another process tree.
    with pytest.raises(CannotRunError, match="the sandbox did not start the command"):
        box.sh("true", toolchain=[Path(f"/proc/{os.getpid()}/fdinfo")])
