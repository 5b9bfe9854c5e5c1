"""The set-up command, against a registry of one package that the test serves on loopback."""

import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from faultlens.core.errors import CannotRunError

pytestmark = pytest.mark.slow


@pytest.fixture
def registry():
    """Answers its nth caller with `package n`."""
    listener = socket.create_server(("127.0.0.1", 0))
    fetch = f"bash -c 'cat < /dev/tcp/127.0.0.1/{listener.getsockname()[1]}'"
    install = f"mkdir -p node_modules ~/.m2/repository && {fetch} > node_modules/package"
    served = SimpleNamespace(calls=0, fetch=fetch, install=install)

    def serve():
        while True:
            try:
                connection, _ = listener.accept()
            except OSError:
                return
            with connection:
                served.calls += 1
                connection.sendall(b"package %d\n" % served.calls)

    threading.Thread(target=serve, daemon=True).start()
    with listener:
        yield served
        listener.shutdown(socket.SHUT_RDWR)


@pytest.mark.parametrize("kind", ["bubblewrap", "podman", "none"])
def test_what_it_made_is_mounted_in_place_of_the_checkouts(
    kind, workspace, project, registry, user_home, contents
):
    project.write({"node_modules/package": "the user's", ".venv/pyvenv.cfg": "the user's"})
    before = contents(project.path), contents(user_home)
    setup = f"{registry.install}; echo jar > ~/.m2/repository/a; echo other > app.txt; echo > stray"

    box = workspace(project.path, kind, tests={"setup": setup})
    cache = box.in_home(".m2/repository")
    exit_ = box.sh(f"echo * .v*; cat app.txt node_modules/package {cache}/a", toolchain=[cache])

    assert exit_.output == "app.txt node_modules .v*\none\npackage 1\njar\n"
    assert (contents(project.path), contents(user_home)) == before


@pytest.mark.parametrize("kind", ["bubblewrap", "podman"])
def test_it_alone_has_the_network_and_its_credentials(
    kind, workspace, project, registry, user_home, home, monkeypatch, contents
):
    (user_home / ".npmrc").write_text("for-setup-file\n")
    (user_home / "notes").write_text("private\n")
    monkeypatch.setenv("REGISTRY", "for-setup-variable")
    monkeypatch.setenv("OTHER", "private")
    look = "cat ~/.npmrc ~/notes; echo $REGISTRY $OTHER"
    check = f'[ "$({look})" = "$(printf "for-setup-%s\\n" file variable)" ]'
    setup = f"{check} && {registry.install} && echo jar > ~/.m2/repository/a"

    box = workspace(
        project.path, kind, {"setup": setup}, setup_env=["REGISTRY"], setup_files=["~/.npmrc"]
    )
    write = "echo bad > node_modules/package; echo bad > ~/.m2/repository/a"
    output = box.sh(
        f"{look}; {registry.fetch}; {write}; cat node_modules/package ~/.m2/repository/a",
        toolchain=[box.in_home(".m2/repository")],
    ).output

    assert "package 1\njar\n" in output
    assert "for-setup" not in output
    assert registry.calls == 1
    assert not any(b"for-setup" in content for content in contents(home.environments).values())


def test_it_runs_again_only_when_its_inputs_change(workspace, project, registry):
    project.commit("Lock", {"web/package-lock.json": "1", "ci/install.sh": registry.install})

    def installed(command="sh ./ci/install.sh"):
        return workspace(project.path, tests={"setup": command}).sh("cat node_modules/*").output

    assert installed() == "package 1\n"
    project.commit("Change only the code", {"app.txt": "two"})
    assert installed() == "package 1\n"
    project.commit("Upgrade", {"web/package-lock.json": "2"})
    assert installed() == "package 2\n"
    project.commit("Change the script", {"ci/install.sh": f"{registry.install}; true"})
    assert installed() == "package 3\n"
    assert installed("sh -e ci/install.sh") == "package 4\n"


def test_a_bare_mirror(workspace, project, registry, tmp_path):
    project.git("clone", "-q", "--mirror", ".", str(tmp_path / "mirror.git"))
    box = workspace(tmp_path / "mirror.git", tests={"setup": registry.install})
    assert box.sh("cat app.txt node_modules/package").output == "one\npackage 1\n"


def test_a_failure_is_reported_redacted_and_not_kept(
    workspace, project, registry, home, monkeypatch
):
    token = "ghp_" + "a1B2" * 9
    monkeypatch.setenv("REGISTRY", "plainword")
    setup = f"{registry.install}; seq 100; echo {token} $REGISTRY; echo no such package; exit 4"

    for _ in range(2):
        with pytest.raises(CannotRunError, match="ended with status 4") as raised:
            workspace(project.path, tests={"setup": setup}, setup_env=["REGISTRY"])

    assert str(raised.value).endswith("$REGISTRY\nno such package")
    assert token not in str(raised.value)
    assert "\n50\n" not in str(raised.value)
    assert registry.calls == 2
    assert not list(home.environments.iterdir())


def test_it_has_a_time_limit_of_its_own(workspace, project):
    with pytest.raises(CannotRunError, match="`setup_timeout_s`"):
        workspace(project.path, tests={"setup": "sleep 20", "setup_timeout_s": 0.1})


def test_two_at_once_install_once(workspace, project, registry):
    # The lock is the system's, and is held per open file: threads contend as processes do.
    def installed(_):
        box = workspace(project.path, tests={"setup": f"sleep 0.3; {registry.install}"})
        return box.sh("cat node_modules/package").output

    with ThreadPoolExecutor() as pool:
        assert list(pool.map(installed, range(2))) == ["package 1\n"] * 2


def test_an_entry_that_a_killed_process_left_is_made_again(workspace, project, registry):
    tests = {"setup": registry.install}
    workspace(project.path, tests=tests).installed.listing.unlink()
    assert workspace(project.path, tests=tests).sh("cat node_modules/*").output == "package 2\n"


def test_a_link_that_it_left_does_not_lend_the_users_files(workspace, project, user_home):
    (user_home / "papers/repository").mkdir(parents=True)
    (user_home / "papers/repository/notes").write_text("private")
    setup = f"ln -s {user_home}/papers node_modules; ln -s {user_home}/papers ~/.m2"

    box = workspace(project.path, tests={"setup": setup})

    assert box.files.mounted == []
    cache = box.in_home(".m2/repository")
    assert (cache / "notes").read_text() == "private"
    assert "private" not in box.sh(f"cat {cache}/notes ~/.m2/*/notes", toolchain=[cache]).output
