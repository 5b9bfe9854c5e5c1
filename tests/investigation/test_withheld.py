"""A failure that the sandbox may have made is never claimed, and what was withheld is named."""

import json
import socket
import threading

import pytest

from faultlens.cases.context import Context
from faultlens.cases.report.as_json import case_json
from faultlens.core.errors import CannotRunError
from faultlens.repair.verify import verify
from faultlens.reproduce.sandbox_check import SandboxCheck
from support.projects import PYTEST, investigate
from support.repos import Repo
from support.shop import FILES, break_discount

pytestmark = pytest.mark.slow

SECRET = "Zq7" + "xKp4vTm2Lw9Rb"
LISTS = "import os\nos.listdir()\n"
TESTS = "from limits import limit\ndef test_limit():\n    assert limit() == 10\n"


@pytest.fixture
def server():
    """A port on this machine's loopback that answers 10."""
    with socket.create_server(("127.0.0.1", 0)) as listener:

        def serve():
            while True:
                try:
                    connection, _ = listener.accept()
                except OSError:
                    return
                with connection:
                    connection.sendall(b"10")

        threading.Thread(target=serve, daemon=True).start()
        yield listener.getsockname()[1]
        listener.shutdown(socket.SHUT_RDWR)


def falling_back(repo, expression):
    """The default changes from 10 to 100, which only a run without the real thing notices."""
    code = f"""
        import os, pathlib, socket, subprocess

        def limit():
            try:
                return int({expression})
            except (OSError, KeyError):
                return 10
    """
    repo.commit("Start", {".gitignore": "local/\n", "limits.py": code, "test_limits.py": TESTS})
    repo.edit("limits.py", "return 10", "return 100")
    repo.commit("Raise the default")


def withheld(home, repo, **options):
    [case] = investigate(home, repo.path, **options).cases
    found = case_json(case, home.reports)
    assert found["verdict"] == "inconclusive"
    assert [found[key] for key in ("confidence", "culprit", "patch")] == [None] * 3
    [lack] = found["withheld"]
    assert lack["name"] in found["reason"]
    return lack["kind"], lack["name"], found["reason"]


@pytest.mark.parametrize("until", ["localize", "verify"])
def test_a_variable_is_named_even_where_the_code_never_spells_it(home, repo, monkeypatch, until):
    monkeypatch.setenv("SHOP_LIMIT", "10")
    falling_back(repo, 'os.environ["_".join(["shop", "limit"]).upper()]')
    kind, name, reason = withheld(home, repo, until=until)
    assert (kind, name) == ("variable", "SHOP_LIMIT")
    assert "--allow SHOP_LIMIT" in reason


def test_an_ignored_file_is_named(home, tmp_path):
    repo = Repo(tmp_path / ".my_cache" / "project")
    falling_back(repo, 'pathlib.Path("local/limit").read_text()')
    repo.write({"local/limit": "10"})
    assert withheld(home, repo)[:2] == ("file", "local")


def test_build_output_behind_a_link_of_an_installed_package_is_named(home, repo):
    repo.write({"money/README": "", "money/.gitignore": "dist\n"})
    falling_back(repo, 'pathlib.Path("node_modules/money/dist/limit").read_text()')
    repo.write({"money/dist/limit": "10", "node_modules/.gitignore": "*\n"})
    (repo.path / "node_modules/money").symlink_to("../money")
    kind, name, reason = withheld(home, repo)
    assert (kind, name, "Build money/dist in" in reason) == ("file", "money/dist", True)


def test_a_file_whose_edits_git_overlooks_is_named(home, repo):
    repo.write({"limit.txt": "100"})
    falling_back(repo, 'pathlib.Path("limit.txt").read_text()')
    repo.git("update-index", "--skip-worktree", "limit.txt")
    repo.write({"limit.txt": "10"})
    assert withheld(home, repo)[:2] == ("file", "limit.txt")


def test_a_program_on_the_path_is_named(home, repo, tmp_path, monkeypatch):
    program = tmp_path / "tool" / "bin" / "shop-limit"
    program.parent.mkdir(parents=True)
    program.write_text("#!/bin/sh\necho 10\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(program.parent), prepend=":")
    falling_back(repo, 'subprocess.check_output("shop-limit")')
    assert withheld(home, repo)[:2] == ("path", str(tmp_path / "tool"))


def test_a_server_is_named_and_can_be_granted(home, repo, server):
    falling_back(repo, f'socket.create_connection(("127.0.0.1", {server})).recv(9)')
    kind, name, reason = withheld(home, repo)
    assert (kind, name) == ("address", f"127.0.0.1:{server}")
    assert f"--allow {name}" in reason
    home.settings.write_text(home.settings.read_text() + f'[sandbox]\nallow = ["{name}"]\n')
    outcome = investigate(home, repo.path)
    assert (outcome.cases, outcome.tests, outcome.warnings) == ([], {"passed": 1}, [])


def test_a_suite_that_is_red_only_in_the_shell_is_not_called_green(home, repo, monkeypatch):
    monkeypatch.setenv("SHOP_LIMIT", "5")
    falling_back(repo, 'os.environ["SHOP_LIMIT"]')
    repo.edit("limits.py", "return 100", "return 10")
    assert withheld(home, repo)[:2] == ("variable", "SHOP_LIMIT")


def test_a_secret_is_tried_only_as_a_stand_in(home, repo, monkeypatch):
    monkeypatch.setenv("SHOP_API_TOKEN", SECRET)
    falling_back(repo, f'{{{SECRET[::-1]!r}: 10}}[os.environ["SHOP_API_TOKEN"][::-1]]')
    assert withheld(home, repo)[:2] == ("secret", "SHOP_API_TOKEN")


def test_what_is_withheld_and_does_not_matter_keeps_no_culprit_back(home, repo, monkeypatch):
    monkeypatch.setenv("SHOP_API_TOKEN", SECRET)
    reading = 'import os, pathlib\npathlib.Path(".env").exists()\n'
    reading += 'def deploy():\n    return os.getenv("SHOP_API_TOKEN")\n'
    repo.commit("Start", {**FILES, ".gitignore": ".env\n", "conftest.py": reading})
    repo.write({".env": f"DB_PASSWORD={SECRET}\n"})
    break_discount(repo)
    culprit = repo.commit("Break it")
    [case] = investigate(home, repo.path, until="reproduce").cases
    assert (case.verdict, case.culprit.commit) == ("reproduced", culprit)


def test_other_values_than_reported_are_not_the_users_failure(home, repo, tmp_path):
    falling_back(repo, 'os.environ["SHOP_LIMIT"]')
    report = tmp_path / "junit.xml"
    report.write_text(
        '<testsuite name="pytest"><testcase classname="test_limits" name="test_limit">'
        '<failure message="assert 7 == 10">def test_limit():\n&gt;       assert limit() == 10\n'
        "E       assert 7 == 10\n\ntest_limits.py:3: AssertionError</failure>"
        "</testcase></testsuite>"
    )
    assert withheld(home, repo, evidence=[report])[:2] == ("unstated", "SHOP_LIMIT")


def test_a_granted_secret_reaches_the_tests_and_not_the_store(home, repo, cli):
    tests = 'def test_it():\n    assert not open(".env").read().partition("=")[2].strip()\n'
    repo.commit("Start", {".gitignore": ".env\n", "test_it.py": tests, "conftest.py": LISTS})
    repo.write({".env": f"DB_PASSWORD={SECRET}\n"})
    options = ["--until", "localize", "--test-command", PYTEST, "--json"]
    [case] = cli("investigate", "--allow", ".env", *options, cwd=repo.path).json["cases"]
    assert (case["verdict"], "[REDACTED:" in case["error"]) == ("localized", True)
    assert SECRET not in json.dumps([case, cli("sql", "FROM test_records", "--json").json])
    refused = cli("investigate", "--allow", "10.0.0.1:5432", cwd=repo.path, status=2)
    assert "only a port on loopback" in refused.stderr


def test_a_patch_for_a_failure_of_the_sandboxs_making_is_undecided(home, repo, monkeypatch):
    monkeypatch.setenv("SHOP_LIMIT", "10")
    falling_back(repo, 'os.environ["SHOP_LIMIT"]')
    [case] = investigate(home, repo.path, until="localize").cases
    with Context(home) as ctx:
        found = verify(ctx, case, f"{repo.git('diff', 'HEAD', 'HEAD^')}\n".encode())
    assert (found.outcome, found.stopped_at.name) == ("undecided", "fails_before")
    assert "--allow SHOP_LIMIT" in found.stopped_at.detail


def test_a_patch_that_breaks_a_test_only_in_the_shell_is_undecided(home, repo, monkeypatch):
    monkeypatch.setenv("SHOP_CASE", "title")
    repo.write(FILES)
    repo.edit("prices.py", ".title()", '.title() if "SHOP_CASE" in os.environ else "Green Tea"')
    repo.edit("prices.py", "TAX = 20", "import os\nTAX = 20")
    break_discount(repo)
    repo.commit("Start")
    [case] = investigate(home, repo.path, until="localize").cases
    repo.edit("prices.py", "cents + saving", "cents - saving")
    repo.edit("prices.py", ".title()", ".upper()")
    with Context(home) as ctx:
        found = verify(ctx, case, f"{repo.git('diff')}\n".encode())
    assert (found.outcome, found.stopped_at.name) == ("undecided", "full_suite")
    assert "test_label" in found.stopped_at.detail


def test_a_suite_is_not_called_green_without_its_control_run(home, repo, monkeypatch):
    def refuse(_):
        raise CannotRunError("the sandbox did not start the command")

    monkeypatch.setattr(SandboxCheck, "control", property(refuse))
    repo.commit("Start", FILES)
    [case] = investigate(home, repo.path).cases
    assert case.verdict == "inconclusive"
    assert "the control run could not be made" in case.reproduction.reason


def test_a_ranking_has_no_confidence_without_the_control_run(home, repo, monkeypatch):
    def refuse(*_):
        raise CannotRunError("the sandbox did not start the command")

    monkeypatch.setattr(SandboxCheck, "cause", refuse)
    falling_back(repo, 'os.environ["SHOP_LIMIT"]')
    [case] = investigate(home, repo.path, until="localize").cases
    assert (case.verdict, case_json(case, home.reports)["confidence"]) == ("inconclusive", None)
