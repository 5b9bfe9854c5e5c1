"""On the command line the tests get what they have in the user's shell, and never a secret."""

import hashlib
import json
import os
import pty
import subprocess
import sys

import pytest

from faultlens.cases.context import Context
from faultlens.repair.verify import verify
from faultlens.store.remembered import Memory
from faultlens_pipelines.cli.doctor import examine
from support.limits import SECRET, falling_back, serving
from support.projects import PYTEST, configure, investigate
from support.repos import Repo
from support.secrets import stored_text
from support.shop import FILES, break_discount

pytestmark = pytest.mark.slow

DOTENV = """
    import os
    os.environ.update(line.strip().split("=") for line in open(".env"))
    KEY = os.environ["SECRET_KEY"]
"""


def assert_green(home, repo):
    outcome = investigate(home, repo.path)
    assert (outcome.cases, outcome.tests, outcome.warnings) == ([], {"passed": 1}, [])


def test_a_variable_that_the_code_never_spells_is_found_and_remembered(home, repo, monkeypatch):
    monkeypatch.setenv("SHOP_LIMIT", "10")
    falling_back(repo, 'os.environ["_".join(["shop", "limit"]).upper()]')
    assert_green(home, repo)
    assert Memory(home).of(str(repo.path)).inherited == ["SHOP_LIMIT"]


def test_ignored_files_and_programs_on_the_path_are_there(home, repo, tmp_path, monkeypatch):
    program = tmp_path / "tool" / "bin" / "shop-limit"
    program.parent.mkdir(parents=True)
    program.write_text("#!/bin/sh\necho $(($(cat local/limit) + $(cat limit.txt)))\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(program.parent), prepend=":")
    repo.write({"limit.txt": "100"})
    falling_back(repo, 'subprocess.check_output("shop-limit")')
    repo.git("update-index", "--skip-worktree", "limit.txt")
    repo.write({"local/limit": "7", "limit.txt": "3"})
    assert_green(home, repo)


def test_build_output_that_cannot_be_made_again_gives_no_culprit(home, repo):
    files = {"money/.gitignore": "dist\n", "money/package.json": "{}", "money/limit.js": "10"}
    repo.write(files)
    falling_back(repo, 'pathlib.Path("money/dist/limit.js").read_text()')
    repo.commit("Raise it", {"money/limit.js": "11"})
    repo.write({"money/dist/limit.js": "11"})
    [case] = investigate(home, repo.path, until="reproduce").cases
    assert ("11 == 10" in case.failures[0].headline, case.culprit) == (True, None)
    assert "money/dist as built in your checkout" in case.bisection.reason


def test_a_folder_that_the_tests_write_to_is_there(home, repo):
    falling_back(repo, 'open("local/app.log", "a").write("0123456789")')
    (repo.path / "local").mkdir()
    assert_green(home, repo)
    assert list((repo.path / "local").iterdir()) == []


@pytest.mark.slow("npm", "bwrap")
def test_a_suite_that_only_an_old_build_makes_red_is_not_called_green(home, repo):
    scripts = {"build": "mkdir -p dist && cp fee.js dist", "test": "node --test"}
    test = 'require("node:test")("fee", () => require("assert").equal(require("./dist/fee"), 5))'
    files = {"package.json": json.dumps({"scripts": scripts}), "fee.js": "module.exports = 5"}
    repo.commit("Start", files | {".gitignore": "dist\n", "fee.test.js": test})
    repo.write({"dist/fee.js": "module.exports = 4"})
    [case] = investigate(home, repo.path, command=None, until="localize").cases
    assert (case.verdict, "run `npm run build`" in case.reproduction.reason) == (
        "inconclusive",
        True,
    )


def test_a_suite_that_looks_at_a_stand_in_is_not_called_green(home, repo):
    test = 'from conftest import KEY\ndef test_key():\n    assert "changeme" not in KEY'
    repo.commit("Start", {".gitignore": ".env\n", "conftest.py": DOTENV, "test_it.py": test})
    repo.write({".env": "SECRET_KEY=changeme\n"})
    [warning] = investigate(home, repo.path).warnings
    assert "without the secrets in .env" in warning


def test_an_application_with_a_dotenv_file_gets_its_culprit(home, repo):
    repo.commit("Start", {**FILES, ".gitignore": ".env\n", "conftest.py": DOTENV})
    repo.write({".env": f"SECRET_KEY={SECRET}\n"})
    break_discount(repo)
    culprit = repo.commit("Break it", {"debug.py": 'import os\nDEBUG = os.environ.get("DEBUG")\n'})
    [case] = investigate(home, repo.path).cases
    assert (case.verdict, case.culprit.commit) == ("patch_verified", culprit)

    with Context(home, checkout=repo.path) as ctx:
        found = verify(ctx, case, case.verified.patch.diff.encode(), "model")
    assert found.outcome == "undecided"
    assert "--allow .env" in found.stopped_at.detail


def test_secrets_reach_neither_the_tests_nor_the_store(home, repo, monkeypatch):
    secrets = {"SHOP_API_TOKEN": SECRET[::-1], "SECRET_KEY": SECRET}
    monkeypatch.setenv("SHOP_API_TOKEN", secrets["SHOP_API_TOKEN"])
    monkeypatch.setenv("NOT_THE_PROJECTS", "plain-words")
    hashes = {hashlib.sha256(value.encode()).hexdigest() for value in secrets.values()}
    tests = f"""
        import hashlib, os

        def test_they_have_the_form_and_not_the_value():
            for value in os.environ["SHOP_API_TOKEN"], os.environ["SECRET_KEY"]:
                assert len(value) == {len(SECRET)} and value.isalnum()
                assert hashlib.sha256(value.encode()).hexdigest() not in {hashes}

        def test_that_prints_all():
            raise ValueError(dict(os.environ), open(".env").read())
    """
    repo.commit("Start", {".gitignore": ".env\n", "conftest.py": DOTENV, "test_it.py": tests})
    repo.write({".env": f"SECRET_KEY={SECRET}\n"})
    outcome = investigate(home, repo.path, until="reproduce")
    assert outcome.tests == {"passed": 1, "failed": 1}
    text = stored_text(home)
    assert ("SHOP_API_TOKEN" in text, Memory(home).of(str(repo.path)).inherited) == (True, [])
    assert [value for value in (*secrets.values(), "plain-words") if value in text] == []


def test_an_ignored_file_that_makes_it_red_is_the_condition(home, repo):
    falling_back(repo, 'pathlib.Path("local/limit").read_text()')
    repo.edit("limits.py", "return 100", "return 10")
    repo.write({"local/limit": "5"})
    [case] = investigate(home, repo.path, until="reproduce").cases
    assert (case.verdict, list(case.reproduction.conditions)) == ("environment", ["local"])


def test_a_build_that_lacked_a_variable_of_the_shell_is_reproduced(home, repo, monkeypatch):
    falling_back(repo, 'os.environ["SHOP_LIMIT"]')
    report = repo.path.parent / "junit.xml"
    subprocess.run(f"{PYTEST} --junitxml={report}", shell=True, cwd=repo.path, check=False)
    monkeypatch.setenv("SHOP_LIMIT", "10")
    [case] = investigate(home, repo.path, until="reproduce", evidence=[report]).cases
    assert (case.verdict, case.reproduction.variables) == ("environment", {"SHOP_LIMIT": None})
    assert case.culprit.subject == "Raise the default"


def test_the_terminal_asks_once_and_only_that_address_is_opened(home, repo, cli):
    def answering(answer):
        ours, theirs = pty.openpty()
        os.write(ours, answer)
        command = [sys.executable, "-m", "faultlens_pipelines.cli", "investigate"]
        env = {**os.environ, "FAULTLENS_HOME": str(home.root), "TERM": "dumb", "CI": ""}
        options = {"stdin": theirs, "stderr": theirs, "cwd": repo.path, "env": env, "text": True}
        ended = subprocess.check_output([*command, "--test-command", PYTEST], **options)
        shown = os.read(ours, 1 << 16).decode()
        os.close(ours), os.close(theirs)
        return shown, ended

    configure(home)
    with serving() as port, serving() as other:
        falling_back(repo, f'socket.create_connection(("127.0.0.1", {port})).recv(9)')
        assert {f.name: f.status for f in examine(home, repo.path, PYTEST)}["grants"] == "problem"
        shown, ended = answering(b"y\n")
        assert shown.count(f"(--allow 127.0.0.1:{port})") == 1
        assert "No test failed (1 passed)" in ended
        remembered = cli("grants", "--json", cwd=repo.path).json
        assert remembered["allowed"] == [f"127.0.0.1:{port}"]

        repo.edit("limits.py", str(port), str(other))
        found = {f.name: f.detail for f in examine(home, repo.path, PYTEST)}
        assert "100 == 10" in found["one test"]
        assert f"--allow 127.0.0.1:{other}" in found["grants"]
    assert "127" not in json.dumps(cli("grants", "--forget", "--json", cwd=repo.path).json)


@pytest.mark.parametrize("place", ["hidden", "submodule"])
def test_an_edit_that_a_snapshot_lacks_fails_the_tests_for_as_long_as_it_lasts(
    home, repo, tmp_path, monkeypatch, place
):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    if place == "submodule":
        (library := Repo(tmp_path / "library")).commit("Start", {"rates.py": "RATE = 20\n"})
        repo.git("-c", "protocol.file.allow=always", "submodule", "add", str(library.path), "lib")
    test = "from lib.rates import RATE\ndef test_rate():\n    assert RATE == 20\n"
    first = repo.commit("Start", {"lib/rates.py": "RATE = 20\n", "test_rate.py": test})
    repo.write({"lib/rates.py": "RATE = 20\nTIMEOUT = 5\n"})
    if place == "submodule":
        Repo(repo.path / "lib").commit("Add a timeout")
    repo.commit("Add a timeout")
    if place == "hidden":
        repo.git("update-index", "--skip-worktree", "lib/rates.py")
    repo.write({"lib/rates.py": "RATE = 190\n"})
    [case] = investigate(home, repo.path, until="reproduce").cases
    assert ("190 == 20" in case.failures[0].headline, case.culprit) == (True, None)
    assert "your own lib/rates.py" in case.bisection.reason
    assert "only with lib/rates.py as you have it" in case.reproduction.reason

    if place == "hidden":
        repo.git("update-index", "--no-skip-worktree", "lib/rates.py")
    else:
        Repo(repo.path / "lib").commit("Raise it")
    repo.commit("Raise it")
    assert investigate(home, repo.path, commit=first).tests == {"passed": 1}


@pytest.mark.parametrize(
    "change", [pytest.param({"rules/eco": ""}, marks=pytest.mark.long), {"rules/vat": None}]
)
def test_a_file_added_to_or_deleted_from_a_submodule_counts(home, repo, tmp_path, change):
    (library := Repo(tmp_path / "library")).commit("Start", {"rules/vat": "", "rules/zero": ""})
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", str(library.path), "lib")
    test = "import os\ndef test_rules():\n    assert len(os.listdir('lib/rules')) == 2\n"
    repo.commit("Start", {"test_rules.py": test})
    Repo(repo.path / "lib").write(change)
    assert investigate(home, repo.path, until="localize").tests == {"failed": 1}
