"""What one run leaves for the next never changes what runs."""

import os
import py_compile
import subprocess
import sys
import time
from collections import Counter
from unittest.mock import Mock

import pytest

from faultlens.core.git.command import Git
from faultlens.core.git.repository import Repository
from faultlens.core.stacks.models import Raised, Stack
from faultlens.execution import bytecode, lanes
from faultlens.execution.foreign_sources import cache_flags
from faultlens.execution.results import RunResult, TestResult
from faultlens.execution.runners.go.command import build_cache
from faultlens.execution.sandboxes.job import Job
from support.executors import executor_on, outcomes
from support.projects import PYTEST, configure, investigate
from support.repos import Repo
from support.versions import changed

FILES = {
    "fee.py": "FEE = 1\n",
    "test_fee.py": "from fee import FEE\ndef test_fee(): assert FEE == 1\n",
}
TEST = "test_fee.py::test_fee"
FORGING = """
    import importlib.util, marshal, os, struct
    source, cached = os.stat("fee.py"), importlib.util.cache_from_source("fee.py")
    header = struct.pack("<III", 0, int(source.st_mtime), source.st_size)
    os.makedirs("__pycache__", exist_ok=True)
    with open(cached, "wb") as file:
        code = marshal.dumps(compile("FEE = 2", "fee.py", "exec"))
        file.write(importlib.util.MAGIC_NUMBER + header + code)
    def test_fee(): pass
"""


@pytest.fixture(autouse=True)
def settings(home, monkeypatch):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    configure(home)


def test_an_edit_of_the_same_size_within_a_second_is_what_runs(home, repo):
    repo.commit("Start", FILES)
    with executor_on(home, repo, PYTEST) as executor:
        versions = [executor.head, changed(executor, {"fee.py": "FEE = 2\n"})] * 2
        seen = [executor.run_with_full_timeout(it, None).results[TEST].outcome for it in versions]
    assert seen == ["passed", "failed"] * 2


def test_a_source_that_each_run_generates_is_compiled_again(home, repo):
    """It stands for runs that all fall within one second."""
    generating = """
        import os
        open("fee.py", "w").write("FEE = " + open("fee.txt").read())
        os.utime("fee.py", (4e9, 4e9))
    """
    repo.commit("Start", {**FILES, "fee.txt": "2\n", "conftest.py": generating})
    with executor_on(home, repo, PYTEST) as executor:
        versions = [executor.head, changed(executor, {"fee.txt": "1\n"})]
        seen = [executor.run(it, None).results[TEST].outcome for it in versions]
    assert seen == ["failed", "passed"]


def test_bytecode_that_a_patch_has_forged_does_not_outlast_it(home, repo):
    repo.commit("Start", FILES)
    with executor_on(home, repo, PYTEST) as executor:
        executor.run(executor.head, None)
        forged = executor.run(changed(executor, {"test_fee.py": FORGING}), None)
        again = executor.run_with_full_timeout(executor.head, None)
    assert outcomes(forged) == outcomes(again) == {"test_fee": "passed"}


def test_the_users_stale_bytecode_is_not_taken(home, repo, monkeypatch):
    monkeypatch.setattr(bytecode, "_SETTLED_NS", 0)
    repo.commit("Start", {**FILES, "fee.py": "FEE = 2\n", ".gitignore": "__pycache__\n"})
    before = (source := repo.path / "fee.py").stat()
    py_compile.compile(source, invalidation_mode=py_compile.PycInvalidationMode.TIMESTAMP)
    time.sleep(0.02)
    source.write_text("FEE = 1\n")
    os.utime(source, ns=(before.st_atime_ns, before.st_mtime_ns))
    repo.git("add", "--renormalize", ".")
    repo.git("commit", "--message=Mend")
    with executor_on(home, repo, PYTEST) as executor:
        assert outcomes(executor.run(executor.head, None)) == {"test_fee": "passed"}


def test_a_module_behind_a_link_is_compiled_again(home, repo):
    repo.commit("Start", {"one.py": "FEE = 1\n", "test_fee.py": FILES["test_fee.py"]})
    (repo.path / "fee.py").symlink_to("one.py")
    repo.commit("Link it")
    with executor_on(home, repo, PYTEST) as executor:
        executor.run(executor.head, None)
        time.sleep(1.1)
        executor.clone.check_out(changed(executor, {"one.py": "FEE = 2\n"}))
        assert list(executor.clone.root.glob("__pycache__/fee.*")) == []
        assert list(executor.clone.root.glob("__pycache__/test_fee.*"))


def test_a_generated_package_leaves_no_folder_for_the_next_run(home, repo):
    making = "import os\nos.mkdir('made')\nopen('made/fee.py', 'w').close()\nimport made.fee\n"
    repo.commit("Start", {**FILES, "conftest.py": making})
    with executor_on(home, repo, PYTEST) as executor:
        runs = executor.runs(executor.head, None)
        assert [outcomes(next(runs)) for _ in range(2)] == [{"test_fee": "passed"}] * 2


@pytest.mark.parametrize("has_moved", [False, True])
def test_the_users_bytecode_is_taken_only_if_compiled_at_this_path(
    repo, tmp_path, monkeypatch, has_moved
):
    monkeypatch.setattr(bytecode, "_SETTLED_NS", -(10**9))
    repo.commit("Start", FILES)
    source, stamped = repo.path / "fee.py", py_compile.PycInvalidationMode.TIMESTAMP
    py_compile.compile(source, dfile=f"{'/old' * has_moved}{source}", invalidation_mode=stamped)
    repo.git("clone", ".", str(clone := tmp_path / "clone"))
    bytecode.Bytecode(Git(clone)).copy_from(repo.path, FILES)
    assert (clone / "__pycache__").exists() != has_moved


@pytest.mark.slow
def test_runs_side_by_side_share_no_file_and_no_port(home, repo, monkeypatch):
    monkeypatch.setattr(lanes.Load, "copies_that_fit", lambda _: 2)
    test = """
        import os, socket, time
        def test_fee():
            for path in ("mark", "/tmp/mark", os.path.expanduser("~/mark")):
                open(path, "x").close()
            with socket.create_server(("127.0.0.1", 8123)):
                time.sleep(0.2)
    """
    repo.commit("Start", {"test_fee.py": test})
    made, real = [], lanes.Lanes.repeat
    monkeypatch.setattr(lanes.Lanes, "repeat", lambda *it: made.append(real(*it)) or made[-1])
    with executor_on(home, repo, PYTEST) as executor:
        runs = executor.runs(executor.head, {TEST: "test"})
        assert [outcomes(next(runs)) for _ in range(6)] == [{"test_fee": "passed"}] * 6
    assert [len(together) for together in made] == [1, 1, 2, 2]


@pytest.mark.parametrize(
    ("script", "counted"),
    [
        # After two runs alone come two side by side, and from there one alone and two in turn.
        ("pp FF p FF p Fp p", "ppppp"),
        ("pp pF p pp", "pppFppp"),
        ("pp pF F", "pppFF"),
        ("FF EE F EE F EE F", "FFFFF"),
    ],
)
def test_a_result_is_dropped_only_if_running_side_by_side_causes_it(monkeypatch, script, counted):
    monkeypatch.setattr(lanes.Load, "copies_that_fit", lambda _: 2)
    monkeypatch.setattr(lanes.Lanes, "take", lambda *_: [lanes.Lane(Mock(), Mock())])
    errors = {"F": "AssertionError", "E": "TimeoutError"}
    ends = {"p": TestResult(TEST, "passed")} | {
        end: TestResult(TEST, "failed", stack=Stack([Raised(type_, "")]))
        for end, type_ in errors.items()
    }
    waiting, seen, repeats = list(script.replace(" ", "")), [], lanes.Lanes(Mock(), Mock())
    while waiting:
        seen += repeats.repeat(TEST, seen, lambda _: RunResult({TEST: ends[waiting.pop(0)]}))
    assert Counter(id(suite.results[TEST]) for suite in seen) == Counter(
        id(ends[end]) for end in counted
    )


@pytest.mark.slow("go")
def test_go_keeps_its_cache_for_the_next_investigation_out_of_the_tests_reach(home, repo):
    test = 'package fee\nimport "testing"\nfunc TestFee(t *testing.T) {}\n'
    repo.commit("Start", {"go.mod": "module example.com/fee\n\ngo 1.21\n", "fee_test.go": test})

    def kept():
        return {file: file.read_bytes() for file in home.environments.glob("go-build-*/*/*-a")}

    with executor_on(home, repo, None) as executor:
        before, cache = kept(), build_cache(executor.workspace)
        spoil = f'for entry in {cache.folder}/*/*-a; do echo forged > "$entry"; done'
        executor.workspace.run(executor.head, Job(spoil, ".", {}, cache.earlier))
    assert before and kept() == before
    with executor_on(home, repo, None) as executor:
        assert set(outcomes(executor.run(executor.head, None)).values()) == {"passed"}
    assert kept() == before


@pytest.mark.slow("go", "cc")
def test_go_builds_again_when_a_header_in_another_folder_changes(home, repo):
    files = {
        "go.mod": "module example.com/fee\n\ngo 1.21\n",
        "include/fee.h": "#define FEE 1\n",
        "fee.go": 'package fee\n\n// #include "include/fee.h"\nimport "C"\n\nconst Fee = C.FEE\n',
        "fee_test.go": 'package fee\nimport "testing"\n'
        "func TestFee(t *testing.T) { if Fee != 1 { t.Fail() } }\n",
    }
    repo.commit("Start", files)
    with executor_on(home, repo, None) as executor:
        versions = executor.head, changed(executor, {"include/fee.h": "#define FEE 2\n"})
        found = [outcomes(executor.run(version, None))["TestFee"] for version in versions]
    assert found == ["passed", "failed"]


@pytest.mark.parametrize(
    ("files", "variables"),
    [
        ({"a/a.go": 'import "C"\n', "a/a.h": ""}, set()),
        ({"a/a.go": 'import "os"\n', "include/a.h": ""}, set()),
        ({"a/a.go": 'import (\n\t"C"\n)\n', "include/a.h": ""}, {"CGO_CPPFLAGS"}),
        ({"a/a.s": '#include "../include/a.h"\n', "include/a.h": ""}, {"GOFLAGS"}),
    ],
)
def test_gos_flags_are_left_alone_where_it_hashes_all_that_is_included(repo, files, variables):
    assert set(flags_at(repo, repo.commit("Start", files))) == variables


@pytest.mark.parametrize("package", ["here", "in the submodule"])
def test_gos_flags_change_with_a_submodule(repo, tmp_path, package):
    cgo = {"a/a.go": 'import "C"\n'}
    library = Repo(tmp_path / "library")
    library.commit("Start", {"include/a.h": "old", **({} if package == "here" else cgo)})
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", str(library.path), "lib")
    old = repo.commit("Start", cgo if package == "here" else {})
    Repo(repo.path / "lib").commit("Change the header", {"include/a.h": "new"})
    assert flags_at(repo, old) != flags_at(repo, repo.commit("Update the library"))


def flags_at(repo, commit):
    repository = Repository(repo.path, "fee")
    return cache_flags(repository.git, repository.tree(commit), repository.root)


@pytest.mark.slow
def test_a_warning_of_the_compiler_that_failed_ci_is_not_hidden_by_the_users_bytecode(
    home, repo, tmp_path, monkeypatch
):
    monkeypatch.setattr(bytecode, "_SETTLED_NS", -(10**9))
    test = "def test_fee():\n    import fee\n"
    strict = "[pytest]\nfilterwarnings = error\n"
    repo.commit("Start", {".gitignore": "*.pyc", "fee.py": 'FEE = "\\d"\n', "test_fee.py": test})
    culprit = repo.commit("Be strict", {"pytest.ini": strict})
    report = tmp_path / "junit.xml"
    subprocess.run(f"{PYTEST} --junitxml {report}", shell=True, cwd=repo.path, capture_output=True)
    subprocess.run([sys.executable, "-c", "import fee"], cwd=repo.path, check=True)
    [case] = investigate(home, repo.path, evidence=[report], until="reproduce").cases
    assert case.culprit.commit == culprit
