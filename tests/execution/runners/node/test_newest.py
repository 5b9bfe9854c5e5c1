"""The newest Node, test tools and package managers."""

import json
from pathlib import Path

import pytest

from faultlens.core.errors import CannotRunError
from faultlens.execution.executor import NO_LINES
from support.executors import executor_on, outcomes, run_suite
from support.tools import need

pytestmark = pytest.mark.slow

FEE = "export function fee(total) {\n  if (total)\n    return 0;\n  return null.fee;\n}\n"
TESTS = (
    'import { fee } from "../fee.js"; it("is free", () => { fee(1) }); it("costs", () => fee());'
)
NODE_TEST = 'import { it } from "node:test";'


@pytest.fixture(autouse=True)
def newest(repo, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(need("node26/bin/node")).resolve().parent), prepend=":")
    (repo.path / "node_modules").symlink_to(Path(need("node-next/node_modules/mocha")).parent)


def start(repo, script, tests, **fields):
    manifest = json.dumps({"type": "module", "scripts": {"test": script}, **fields})
    files = {"package.json": manifest, "fee.js": FEE, "test/fee.test.js": tests}
    repo.commit("Start", {".gitignore": "node_modules", **files})


@pytest.mark.parametrize(
    ("script", "head"),
    [
        ("vitest", 'import { it } from "vitest";'),
        ("mocha --no-warnings", ""),
        ("node --test --test-isolation=none", NODE_TEST),
    ],
)
def test_each_test_has_its_outcome_and_its_lines(home, repo, script, head):
    start(repo, script, head + TESTS)

    suite = run_suite(home, repo, None, trace=True)

    assert (suite.error, suite.runtime[:7]) == (None, "Node 26")
    assert {test: (r.outcome, r.lines["fee.js"]) for test, r in suite.results.items()} == {
        "test/fee.test.js::is free": ("passed", [1, 2, 3]),
        "test/fee.test.js::costs": ("failed", [1, 2, 4]),
    }


def test_typescript_that_node_runs_by_itself_has_lines(home, repo):
    repo.write({"fee.ts": FEE.replace("(total) {", "(total?: number): number {")})
    start(repo, "node --test", NODE_TEST + TESTS.replace("fee.js", "fee.ts"))

    suite = run_suite(home, repo, None, trace=True)

    assert [result.lines["fee.ts"] for result in suite.results.values()] == [[1, 2, 3], [1, 2, 4]]


@pytest.mark.parametrize("threads", [True, False])
def test_ava_runs_all_tests_or_the_chosen_ones(home, repo, threads):
    need("node-next/node_modules/ava")
    tests = """import test from "ava"; import { fee } from "../fee.js";
    test.serial("costs", (t) => t.is(fee(), 5));
    test("is free", (t) => t.is(fee(1), 0));
    test("is dear", (t) => t.is(fee(1), 9));
    test.skip("later", () => {});"""
    repo.write({"test/broken.test.js": 'import "ava"; null.x;'})
    start(repo, "ava", tests, ava={"failFast": True, "workerThreads": threads})

    with executor_on(home, repo, None) as executor:
        suite = executor.run(executor.head, None, trace=True)
        chosen = executor.run(executor.head, {"test/fee.test.js::is free": "test"})

    assert (suite.error, chosen.error, outcomes(chosen)) == (None, None, {"is free": "passed"})
    assert {test.split("::")[-1]: r.outcome for test, r in suite.results.items()} == {
        "test/broken.test.js": "errored",
        "costs": "failed",
        "is free": "passed",
        "is dear": "failed",
        "later": "skipped",
    }
    costs, dear = (suite.results[f"test/fee.test.js::{name}"] for name in ("costs", "is dear"))
    assert (costs.lines["fee.js"], dear.lines["fee.js"]) == ([1, 2, 4], [1, 2, 3])
    assert (costs.signature.type, costs.signature.path) == ("TypeError", "fee.js")
    assert (dear.signature.type, dear.signature.path) == ("AssertionError", "test/fee.test.js")


def test_an_expected_failure_passes_and_a_run_without_lines_says_so(home, repo):
    tests = """import { describe } from "node:test";
    describe("all", { concurrency: true }, () => {
      it("fails", { expectFailure: true }, async () => null.x);
      it("passes", { expectFailure: true }, () => new Promise((go) => setTimeout(go, 20)));
      it("waits", () => new Promise((go) => setTimeout(go, 20)));
    });"""
    start(repo, "node --test", NODE_TEST + tests)

    with executor_on(home, repo, None) as executor:
        suite = executor.run(executor.head, None, trace=True)

        assert outcomes(suite) == {"fails": "passed", "passes": "failed", "waits": "passed"}
        assert NO_LINES in executor.notes


@pytest.mark.parametrize("is_downloaded", [True, False])
def test_corepack_starts_what_it_has_downloaded(home, repo, monkeypatch, is_downloaded):
    shims = Path(need("node-next/node_modules/corepack")).resolve().parent / ".bin"
    monkeypatch.setenv("PATH", str(shims), prepend=":")
    monkeypatch.setenv("COREPACK_HOME", need("corepack/v1").removesuffix("/v1"))
    version = "10.34.10" if is_downloaded else "9.0.0"
    start(repo, "node --test", NODE_TEST + TESTS, packageManager=f"pnpm@{version}")

    with executor_on(home, repo, None) as executor:
        assert executor.runner.command == "pnpm test"
        if is_downloaded:
            suite = executor.run(executor.head, None)
            assert outcomes(suite) == {"is free": "passed", "costs": "failed"}
        else:
            with pytest.raises(CannotRunError, match="corepack install"):
                executor.run(executor.head, None)


def test_an_old_commit_starts_with_the_manager_and_the_yarn_lock_that_are_installed(
    home, repo, monkeypatch
):
    shims = Path(need("node-next/node_modules/corepack")).resolve().parent / ".bin"
    monkeypatch.setenv("PATH", str(shims), prepend=":")
    monkeypatch.setenv("COREPACK_HOME", need("corepack/v1").removesuffix("/v1"))
    repo.write({"yarn.lock": "# Yarn\n__metadata: old"})
    script = "grep -q new yarn.lock && node --test"
    start(repo, script, NODE_TEST + TESTS, packageManager="pnpm@9.0.0")
    repo.edit("package.json", "9.0.0", "10.34.10")
    repo.commit("Upgrade", {"yarn.lock": "# Yarn\n__metadata: new"})

    with executor_on(home, repo, None) as executor:
        old = executor.clone.version(
            executor.clone.git.text("rev-parse", f"{executor.head.commit}^")
        )
        suite = executor.run(old, None)
        assert (suite.error, outcomes(suite)) == (None, {"is free": "passed", "costs": "failed"})
