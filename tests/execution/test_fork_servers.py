"""A forked run is as a new process in a new sandbox would be."""

import sys
import time
import uuid
import venv
from itertools import islice
from pathlib import Path

import psutil
import pytest

from faultlens.execution import lanes
from support.executors import executor_on
from support.projects import configure
from support.versions import changed

pytestmark = pytest.mark.slow("bwrap")
COMMAND = f"{sys.executable} -m pytest"
TESTS = {"test_it.py::test_it": "test"}
# It fails, with the hash seed and a value of the project's as its message.
TELLING = """
    import os, random, socket, subprocess, fee
    def test_it():
        {}
        raise ValueError(f"{{hash('seed')}} {{fee.FEE}} {{random.random()}}")
"""


@pytest.fixture(autouse=True)
def settings(home, monkeypatch):
    monkeypatch.delenv("PYTHONHASHSEED", raising=False)
    monkeypatch.setattr(lanes.Load, "copies_that_fit", lambda _: 1)
    configure(home)


def start(repo, statement="pass", **files):
    repo.commit("Start", {"fee.py": "FEE = 0\n", "test_it.py": TELLING.format(statement), **files})


def told(suite):
    [result] = suite.results.values()
    assert result.stack.exceptions[0].type == "ValueError", result.details
    return result.stack.exceptions[0].message.split()


def across_versions(executor):
    """The seeds, fees and draws of one run each on three versions."""
    versions = [changed(executor, {"fee.py": f"FEE = {fee}\n"}) for fee in (1, 2, 3)]
    return zip(*(told(executor.run(version, TESTS)) for version in versions), strict=True)


def test_other_versions_reuse_a_process_and_run_their_own_code(home, repo):
    start(repo, "[open(p, 'x') for p in ('a', '/tmp/a', '/a', os.path.expanduser('~/a'))]")
    before = set(psutil.Process().children(recursive=True))
    with executor_on(home, repo, COMMAND) as executor:
        seeds, fees, draws = across_versions(executor)
    assert (len(set(seeds)), fees, len(set(draws))) == (1, ("1", "2", "3"), 3)
    assert not [it for it in set(psutil.Process().children()) - before if it.name() == "bwrap"]


def test_each_repeat_has_its_own_hash_seed(home, repo):
    start(repo)
    with executor_on(home, repo, COMMAND) as executor:
        versions = executor.head, changed(executor, {"fee.py": "FEE = 1\n"})
        first, second = ({told(r)[0] for r in islice(executor.runs(v, TESTS), 4)} for v in versions)
    assert len(first) == 4
    assert first == second


@pytest.mark.parametrize(
    "leaving",
    [
        "subprocess.Popen(['sleep', '60'], start_new_session=True)",
        "os.makedirs('/tmp/a/b'); os.chmod('/tmp/a', 0)",
        # The end that closes first holds its port for a minute.
        "s = socket.socket(); s.bind(('127.0.0.1', 8123)); s.listen(); "
        "c = socket.create_connection(s.getsockname()); s.accept()[0].close(); c.close()",
    ],
)
def test_a_sandbox_that_a_run_has_marked_is_not_used_again(home, repo, leaving):
    start(repo, leaving)
    with executor_on(home, repo, COMMAND) as executor:
        seeds, fees, _ = across_versions(executor)
    assert (len(set(seeds)), fees) == (3, ("1", "2", "3"))


def test_what_a_run_leaves_running_ends_with_it(home, repo):
    start(repo, "subprocess.Popen(['sh', '-c', 'sleep 0.2; : > late'], start_new_session=True)")
    with executor_on(home, repo, COMMAND) as executor:
        told(executor.run(executor.head, TESTS))
        time.sleep(0.5)
        assert not (executor.clone.root / "late").exists()


def test_a_module_that_pytest_imports_late_may_be_the_projects(home, repo):
    files = {"pytest.ini": "[pytest]\npythonpath = src\n", "src/code.py": "FEE = 7\n"}
    start(repo, "import code; fee.FEE = code.FEE", **files)
    with executor_on(home, repo, COMMAND) as executor:
        whole, forked = (executor.run(executor.head, tests) for tests in (None, TESTS))
    assert told(whole)[1] == told(forked)[1] == "7"


def test_a_version_that_hides_a_loaded_module_gets_its_own(home, repo):
    start(repo, "import uuid; fee.FEE = getattr(uuid, 'FEE', 0)")
    with executor_on(home, repo, COMMAND) as executor:
        hiding = changed(executor, {"uuid.py": f"{Path(uuid.__file__).read_text()}\nFEE = 7\n"})
        fees = [told(executor.run(version, TESTS))[1] for version in (executor.head, hiding)]
    assert fees == ["0", "7"]


def test_an_environment_in_the_checkout_stays_mounted_and_follows_a_moved_source(home, repo):
    start(repo, "import moved", **{".gitignore": ".venv\n", "src/moved.py": ""})
    venv.create(repo.path / ".venv", symlinks=True)
    [packages] = repo.path.glob(".venv/lib/*/site-packages")
    (packages / "it.pth").write_text(f"{Path(pytest.__file__).parents[1]}\n{repo.path}/src\n")
    with executor_on(home, repo, None) as executor:
        before = executor.clone.with_files(executor.head, {"src/moved.py": None})
        assert "No module named" in executor.run(before, TESTS).complaints[-1]
        seeds, fees, _ = across_versions(executor)
    assert (len(set(seeds[1:])), fees) == (1, ("1", "2", "3"))


def test_a_command_with_another_step_is_started_anew(home, repo):
    start(repo)
    with executor_on(home, repo, f"{COMMAND} && true") as executor:
        assert len(set(next(across_versions(executor)))) == 3


def test_a_fork_that_dies_is_that_tests_failure(home, repo):
    start(repo, "fee.FEE or os.abort()")
    with executor_on(home, repo, COMMAND) as executor:
        assert executor.run(executor.head, TESTS).having("errored") == list(TESTS)
        assert told(executor.run(changed(executor, {"fee.py": "FEE = 1\n"}), TESTS))[1] == "1"
