"""What only node:test has, and what does not depend on the tool."""

import pytest

from faultlens.core.errors import CannotRunError
from support.executors import executor_on, outcomes, run_suite
from support.projects import configure
from support.tools import need

pytestmark = pytest.mark.slow

HEAD = 'const { after, before, describe, test } = require("node:test");\n'


@pytest.fixture(autouse=True)
def node():
    need("node")


def test_a_subtest_is_chosen_through_its_parent(home, repo):
    tests = """test("cart", async (t) => {
      await t.test("adds", () => { throw new Error("no"); });
      await t.test("removes", () => {});
    });"""
    repo.commit("Start", {"a.test.js": HEAD + tests})

    suite = run_suite(home, repo, None, {"a.test.js::cart::adds": "test"})

    assert outcomes(suite) == {"adds": "failed", "cart": "passed"}


def test_a_hook_that_fails_is_an_error_of_its_suite(home, repo):
    tests = 'describe("cart", () => { after(() => null.close()); test("adds", () => {}); });'
    repo.commit("Start", {"a.test.js": HEAD + tests})

    suite = run_suite(home, repo, None)

    error = suite.results["a.test.js::cart"]
    assert (error.scope, error.signature.type) == ("file", "TypeError")
    assert [member.outcome for member in suite.members(error.test)] == ["passed"]


def test_a_test_with_a_secret_in_its_title_is_redacted_and_can_be_chosen(home, repo):
    secret = "ghp_" + "a1B2c3D4e5F6" * 3
    tests = f'test("refuses {secret}", () => {{ throw new Error("{secret}"); }}); test("b");'
    repo.commit("Start", {"a.test.js": HEAD + tests})

    with executor_on(home, repo, None) as executor:
        [test] = executor.run(executor.head, None).having("failed")
        suite = executor.run(executor.head, {test: "test"})

    assert list(suite.results) == [test]
    assert secret not in repr(suite)


def test_output_that_was_not_built_is_no_failure(home, repo):
    repo.commit("Start", {".gitignore": "dist", "a.test.js": 'require("./dist/cart");'})
    repo.write({"dist/cart.js": ""})

    with executor_on(home, repo, None) as executor:
        [error] = executor.run(executor.head, None).results.values()

        assert "dist, which is not committed" in executor.runner.missing_dependency(error.stack)


def test_without_a_sandbox_a_linked_package_is_refused(home, repo):
    manifest = '{"dependencies": {"core": "*"}, "scripts": {"test": "node --test"}}'
    repo.commit("Start", {"package.json": manifest, "core/index.js": "", "a.test.js": HEAD})
    (repo.path / "node_modules").mkdir()
    (repo.path / "node_modules/core").symlink_to("../core")
    configure(home, '[sandbox]\nkind = "none"\n')

    with pytest.raises(CannotRunError, match="without a sandbox"):
        run_suite(home, repo, None)
