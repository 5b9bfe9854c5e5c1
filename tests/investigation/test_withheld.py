"""A failure that the sandbox may have made is never claimed, and what was withheld is named."""

import json

import pytest

from faultlens.cases.context import Context
from faultlens.cases.report.as_json import case_json
from faultlens.core.errors import CannotRunError
from faultlens.repair.verify import verify
from faultlens.reproduce.sandbox_check import SandboxCheck
from support.limits import SECRET, falling_back, serving
from support.projects import PYTEST, investigate
from support.shop import FILES, break_discount

pytestmark = pytest.mark.slow

LISTS = "import os\nos.listdir()\n"


@pytest.fixture
def server():
    with serving() as port:
        yield port


def withheld(home, repo, **options):
    [case] = investigate(home, repo.path, **options).cases
    found = case_json(case, home.reports)
    assert found["verdict"] == "inconclusive"
    assert [found[key] for key in ("confidence", "culprit", "patch")] == [None] * 3
    [lack] = found["withheld"]
    assert lack["name"] in found["reason"]
    return lack["kind"], lack["name"], found["reason"]


@pytest.mark.parametrize("until", ["localize", "verify"])
def test_a_file_outside_the_checkout_is_named(home, repo, tmp_path, until):
    (file := tmp_path / "limit").write_text("10")
    falling_back(repo, f"pathlib.Path({str(file)!r}).read_text()")
    kind, name, reason = withheld(home, repo, until=until)
    assert (kind, name, f"--allow {file}" in reason) == ("path", str(file), True)


def test_a_server_is_named_and_can_be_granted(home, repo, server):
    falling_back(repo, f'socket.create_connection(("127.0.0.1", {server})).recv(9)')
    kind, name, reason = withheld(home, repo)
    assert (kind, name) == ("address", f"127.0.0.1:{server}")
    assert f"--allow {name}" in reason
    home.settings.write_text(home.settings.read_text() + f'[sandbox]\nallow = ["{name}"]\n')
    outcome = investigate(home, repo.path)
    assert (outcome.cases, outcome.tests, outcome.warnings) == ([], {"passed": 1}, [])


def test_a_suite_that_is_red_only_with_a_withheld_file_is_not_called_green(home, repo, tmp_path):
    (file := tmp_path / "limit").write_text("5")
    falling_back(repo, f"pathlib.Path({str(file)!r}).read_text()")
    repo.edit("limits.py", "return 100", "return 10")
    assert withheld(home, repo)[:2] == ("path", str(file))


def test_a_forks_commit_gets_nothing_of_the_shell(home, repo, monkeypatch):
    monkeypatch.setenv("SHOP_LIMIT", "10")
    falling_back(repo, 'os.environ["SHOP_LIMIT"]')
    theirs = repo.git("rev-parse", "HEAD")
    repo.git("update-ref", "refs/pull/1/head", theirs)
    repo.git("reset", "--hard", "HEAD^")
    kind, name, reason = withheld(home, repo, commit=theirs)
    assert (kind, name, "no branch of yours" in reason) == ("variable", "SHOP_LIMIT", True)


@pytest.mark.parametrize("until", ["localize", "reproduce"])
def test_a_secret_is_tried_only_as_a_stand_in(home, repo, monkeypatch, until):
    monkeypatch.setenv("SHOP_API_TOKEN", SECRET)
    falling_back(repo, f'{{{SECRET[::-1]!r}: 10}}[os.environ["SHOP_API_TOKEN"][::-1]]')
    assert withheld(home, repo, until=until)[:2] == ("secret", "SHOP_API_TOKEN")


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


def test_a_granted_secret_reaches_the_tests_and_not_the_store(home, repo, cli, monkeypatch):
    monkeypatch.setenv("SHOP_MOTTO", "correct horse")
    tests = """
        import os
        def test_it():
            raise ValueError(open(".env").read().split("=")[1].strip(), os.environ["SHOP_MOTTO"])
    """
    repo.commit("Start", {".gitignore": ".env\n", "test_it.py": tests, "conftest.py": LISTS})
    repo.write({".env": f"DB_PASSWORD={SECRET}\n"})
    options = ["--allow", "SHOP_MOTTO", "--until", "localize", "--test-command", PYTEST, "--json"]
    [case] = cli("investigate", "--allow", ".env", *options, cwd=repo.path).json["cases"]
    assert (case["verdict"], "[REDACTED:" in case["error"]) == ("localized", True)
    kept = json.dumps([case, cli("sql", "FROM test_records", "--json").json])
    assert (SECRET in kept, "correct horse" in kept) == (False, False)
    refused = cli("investigate", "--allow", "10.0.0.1:5432", cwd=repo.path, status=2)
    assert "only a port on loopback" in refused.stderr


def test_a_patch_for_a_failure_of_the_sandboxs_making_is_undecided(home, repo, tmp_path):
    (file := tmp_path / "limit").write_text("10")
    falling_back(repo, f"pathlib.Path({str(file)!r}).read_text()")
    [case] = investigate(home, repo.path, until="localize").cases
    with Context(home) as ctx:
        found = verify(ctx, case, f"{repo.git('diff', 'HEAD', 'HEAD^')}\n".encode())
    assert (found.outcome, found.stopped_at.name) == ("undecided", "fails_before")
    assert f"--allow {file}" in found.stopped_at.detail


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
