"""Each commit runs with its own packages, and the package that breaks a test is named."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from faultlens import investigation
from faultlens.cases.context import Context
from faultlens.cases.report.as_json import case_json
from faultlens.cases.report.markdown import markdown
from faultlens.cases.subject import subject_of_checkout
from faultlens.localize.triage.opening import open_cases
from faultlens.reproduce.collect import collect
from support import blanks
from support.localizing import localize
from support.projects import PYTEST, configure
from support.registry import node_files, python_files, serving_registry, zipped

pytestmark = pytest.mark.slow

SITE = "node_modules/site-packages"
CODE = "import rates, units\n\ndef gross(net):\n    return net + rates.tax(net)\n"
# In the installer's network it would see the registry's port, and fail on every commit.
TESTS = """import prices
def test_gross():
    assert len(open("/proc/self/net/tcp").readlines()) == 1
    assert prices.gross(100) == 120
"""
PROJECT = {".gitignore": "node_modules\n", "prices.py": CODE, "test_prices.py": TESTS}


@pytest.fixture
def registry(monkeypatch, tmp_path):
    with serving_registry(monkeypatch, tmp_path / "caches") as served:
        yield served


def bisected(home, repo, *allow, command=f"PYTHONPATH={SITE} {PYTEST}"):
    """The stages themselves, without the cost of Dagster's jobs. None if no test fails."""
    configure(home, "[repeats]\nfailures = 1\nconfirm = 1\n")
    blanks.add_warehouse(home)
    with Context(home, checkout=repo.path, command=command, allow=allow) as ctx:
        terms = {"commit": None, "good": None, "until": "reproduce", "evidence": ()}
        subject = subject_of_checkout(ctx, repo.path, **terms)
        for case in open_cases(ctx, subject, collect(ctx.store, ctx.executor(subject)).run_id):
            for work in (localize, investigation.rerun, investigation.find_culprit):
                case = work(ctx, case)
            return case
    return None


def rates(percent):
    return {"rates/__init__.py": f"def tax(net):\n    return net * {percent} // 100\n"}


def install(repo, version, percent):
    shutil.rmtree(repo.path / SITE, ignore_errors=True)
    files = python_files("rates", version, rates(percent))
    files |= python_files("units", "2.0", {"units.py": ""})
    repo.write({f"{SITE}/{path}": text for path, text in files.items()})


def files_in(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and ".git" not in path.parts)
    return {path: path.read_bytes() for path in paths}


def test_a_bump_of_several_packages_is_narrowed_to_one_once_installs_are_allowed(
    home, repo, registry, tmp_path
):
    # The old version needs a package that is not installed any more.
    old = {"rates/__init__.py": "from percents import tax\n"}
    registry.add_python("rates", "1.0", old, ["percents>=1", "never; python_version < '3'"])
    registry.add_python("percents", "1.0", {"percents.py": rates(20)["rates/__init__.py"]})
    registry.add_python("units", "1.0", {"units.py": ""})
    repo.commit("Start", {**PROJECT, "requirements.txt": "rates==1.0\nunits==1.0\n"})
    bump = repo.commit("Upgrade", {"requirements.txt": "rates==2.0\nunits==2.0\n"})
    install(repo, "2.0", 21)
    before = files_in(repo.path)

    case = bisected(home, repo)
    assert (case.culprit, case.dependency, registry.asked) == (None, None, [])
    assert [lack.kind for lack in case.bisection.withheld] == ["install"]
    assert "`--allow install`" in case.bisection.reason
    assert case.suspect_commits[0].commit == bump

    shown = case_json(case := bisected(home, repo, "install"), tmp_path)["culprit"]
    assert shown["commit"] == bump
    assert shown["dependency"] == {"name": "rates", "good": "1.0", "bad": "2.0"}
    assert shown["call"] == {
        "path": "prices.py",
        "line": 4,
        "source": "return net + rates.tax(net)",
    }
    assert "`prices.py:4`" in markdown(case).partition("## Culprit")[2]
    assert files_in(repo.path) == before
    assert not (tmp_path / "caches").exists()


def test_a_regression_before_a_bump_is_found_with_a_wheel_from_the_local_cache(
    home, repo, registry, tmp_path
):
    body = tmp_path / "caches/pip/http-v2/0/1/2.body"
    body.parent.mkdir(parents=True)
    body.write_bytes(zipped(python_files("rates", "1.0", rates(20))))
    repo.commit("Start", {**PROJECT, "requirements.txt": "rates==1.0\n"})
    repo.edit("prices.py", "net +", "net -")
    culprit = repo.commit("Break it")
    repo.commit("Upgrade", {"requirements.txt": "rates==2.0\n"})
    install(repo, "2.0", 20)
    case = bisected(home, repo)
    assert (case.culprit.commit, case.dependency, registry.asked) == (culprit, None, [])


def test_an_upgrade_since_the_last_green_run_is_a_culprit_without_a_commit(
    home, repo, registry, tmp_path
):
    for path, text in python_files("rates", "1.0", rates(20)).items():
        (file := tmp_path / "caches/uv/archive-v0/a" / path).parent.mkdir(
            parents=True, exist_ok=True
        )
        file.write_text(text)
    repo.commit("Start", PROJECT)
    install(repo, "1.0", 20)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(repo.path / SITE))
        assert not bisected(home, repo, command=PYTEST)
        install(repo, "2.0", 21)
        # Leave to install changes nothing for the tests, so the runs are still comparable.
        case = bisected(home, repo, "install", command=PYTEST)
    shown = case_json(case, tmp_path)["culprit"]
    assert (shown["commit"], case.suspect_commits) == (None, [])
    assert shown["dependency"] == {"name": "rates", "good": "1.0", "bad": "2.0"}


def test_code_that_a_later_pin_mended_is_not_blamed_for_the_next_bump(home, repo, registry):
    registry.add_python("rates", "1.0", rates(20))
    repo.commit("Start", {**PROJECT, "prices.py": "def gross(net):\n    return 120\n"})
    repo.commit("Use rates", {"prices.py": CODE})
    for subject, files in [
        *(("Other work", {"other.py": f"STEP = {step}\n"}) for step in range(16)),
        ("Pin", {"requirements.txt": "rates==1.0\n"}),
        ("Upgrade", {"requirements.txt": "rates==2.0\n"}),
        *(("More work", {"other.py": f"MORE = {step}\n"}) for step in range(4)),
    ]:
        repo.commit(subject, files)
    install(repo, "2.0", 21)
    assert bisected(home, repo, "install").culprit.subject == "Upgrade"


def test_an_install_that_fails_is_the_reason_and_nothing_more_is_asked_for(home, repo, registry):
    repo.commit("Start", {**PROJECT, "requirements.txt": "rates==1.0\n"})
    repo.commit("Upgrade", {"requirements.txt": "rates==2.0\n"})
    install(repo, "2.0", 21)
    case = bisected(home, repo, "install")
    assert (case.culprit, case.bisection.withheld) == (None, [])
    assert "rates==1.0 could not be installed (ERROR" in case.bisection.reason


def test_an_empty_lock_file_pins_nothing(home, repo):
    repo.commit(
        "Start", {"test_it.py": "import rate\ndef test(): assert rate.OK", "rate.py": "OK = 1"}
    )
    culprit = repo.commit("Break it", {"rate.py": "OK = 0"})
    repo.commit("Commit a tool's litter", {"work/file.lock": ""})
    assert bisected(home, repo, command=PYTEST).culprit.commit == culprit


def test_a_test_that_speaks_of_a_download_needs_no_install(home, repo):
    test = "import shop\ndef test_it():\n    assert shop.WORKS, 'failed to download'\n"
    repo.commit("Start", {"shop.py": "WORKS = True\n", "test_shop.py": test})
    culprit = repo.commit("Break it", {"shop.py": "WORKS = False\n"})
    repo.commit("Docs", {"README.md": "Shop\n"})
    assert bisected(home, repo, command=PYTEST).culprit.commit == culprit


@pytest.mark.slow("node", "npm")
@pytest.mark.parametrize("is_cached", [False, True])
def test_the_node_package_that_drifted_from_its_pin_is_named_and_no_script_runs(
    home, repo, registry, is_cached
):
    scripts = dict.fromkeys(("prepare", "prepack", "preinstall", "postinstall"), "exit 1")
    needs = {"dependencies": {"percents": "^1.0.0"}, "scripts": scripts}
    registry.add_node("rates", "1.0.0", 'module.exports = require("percents");', **needs)
    registry.add_node("percents", "1.1.0", "module.exports = 20;")
    test = (
        'require("node:test")("tax", () => require("node:assert").equal(require("./tax")(), 20));'
    )
    repo.commit(
        "Start",
        {
            ".gitignore": "node_modules\n",
            "package.json": json.dumps({"dependencies": {"rates": "1.0.0"}}),
            "tax.js": 'const rate = require("rates");\nmodule.exports = () => rate;\n',
            "tax.test.js": test,
        },
    )
    # As pnpm lays them out.
    store = "node_modules/.pnpm/rates@2.0.0/node_modules/rates"
    installed = node_files("rates", "2.0.0", "module.exports = 21;")
    repo.write({f"{store}/{path}": text for path, text in installed.items()})
    (repo.path / "node_modules/rates").symlink_to(store.removeprefix("node_modules/"))
    if is_cached:
        # As after `npm ci`, the cache has the archives and nothing else.
        archives = [registry.url + path for path in registry.files if path.endswith(".tgz")]
        subprocess.run(["npm", "cache", "add", *archives], check=True)
        registry.files.clear()
    case = bisected(home, repo, *["install"] * (not is_cached), command="node --test")
    assert (case.culprit, case.dependency.move) == (None, "rates 1.0.0 to 2.0.0")
    assert (case.dependency.call.path, case.dependency.call.line) == ("tax.js", 2)


@pytest.mark.slow("node")
def test_a_commit_that_drops_another_copy_of_a_package_is_no_lead(home, repo):
    kept = "packages:\n\n  rates@2.0.0:\n    resolution: {}\n\n"
    files = {
        ".gitignore": "node_modules\n",
        "package.json": "{}",
        "pnpm-lock.yaml": f"{kept}  rates@1.0.0:\n    resolution: {{}}\n\n",
        "tax.test.js": 'require("node:test")("tax", () => require("rates").tax());',
    }
    repo.commit("Start", files)
    repo.commit("Remove a tool", {"pnpm-lock.yaml": kept})
    installed = node_files("rates", "2.0.0", "")
    repo.write({f"node_modules/rates/{path}": text for path, text in installed.items()})
    bisection = bisected(home, repo, command="node --test").bisection
    assert (bisection.leads, bisection.reason[:30]) == ([], "it fails in every commit tried")


@pytest.mark.slow("go")
def test_a_go_module_that_the_cache_lacks_is_downloaded_apart(home, repo, registry, tmp_path):
    def go(*words):
        env = os.environ | {"GOFLAGS": "-modcacherw"}
        subprocess.run(["go", *words], cwd=repo.path, env=env, check=True, stderr=sys.stderr)

    test = (
        'package shop\nimport ("testing"; "x.test/rates")\n'
        "func TestTax(t *testing.T) { if rates.Tax != 20 { t.Fatal() } }\n"
    )
    repo.write({"go.mod": "module x.test/shop\n\ngo 1.20\n", "shop_test.go": test})
    for version, percent in (("v1.0.0", 20), ("v1.1.0", 21)):
        registry.add_go("x.test/rates", version, f"package rates\nconst Tax = {percent}\n")
        go("clean", "-modcache")
        go("get", f"x.test/rates@{version}")
        bump = repo.commit(f"Use {version}")
    cached = files_in(tmp_path / "caches")
    case = bisected(home, repo, "install", command="go test ./...")
    assert (case.culprit.commit, case.dependency.move) == (bump, "x.test/rates v1.0.0 to v1.1.0")
    assert files_in(tmp_path / "caches") == cached
