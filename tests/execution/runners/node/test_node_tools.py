"""One project, run for real by Jest, Vitest, Mocha and node:test."""

import json
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

from faultlens.core.home import Home
from faultlens.core.stacks.signature import TIMEOUT
from faultlens.execution.runners.protocol import RunSpec
from faultlens.execution.runners.reports import read_reports
from support.executors import executor_on, outcomes
from support.projects import configure
from support.repos import Repo
from support.tools import need
from support.versions import changed

pytestmark = pytest.mark.slow

CART = """\
function total(items) {
  if (items.length === 0) {
    return 0;
  }
  // Prices are in cents.
  return items.reduce((sum, item) => sum + item.price.cents, 0);
}

function label(count) {
  return count + " item";
}
"""
TESTS = """
describe("cart", () => {
  it("is free when empty", () => assert.equal(total([]), 0));
  it("takes a gift (100%)", () => assert.equal(total([{}]), 0));
  it.skip("is shared", () => {});
});
describe("label", () => {
  it("is plural", () => {
    assert.equal(label(2), "2 items");
  });
  it("is free when empty", () => assert.ok(label(1)));
});
"""
REQUIRES = 'const assert = require("assert/strict"), { total, label } = require("../src/cart");'
IMPORTS = 'import assert from "assert/strict"; import { total, label } from "../src/cart.js";'
TOOLS = {
    "jest": SimpleNamespace(
        # It sets NODE_OPTIONS, would stop at the first failure, and would fail on coverage.
        script="eslint . && NODE_OPTIONS=--no-warnings jest --bail --coverage",
        junit="JEST_JUNIT_OUTPUT_FILE=junit.xml npx jest --reporters=jest-junit",
        head=REQUIRES,
        exports="module.exports = { total, label };",
        files={},
    ),
    "vitest": SimpleNamespace(
        script="vitest --bail 1 --coverage --reporter verbose",
        junit="npx vitest run --no-cache --reporter=junit --outputFile=junit.xml",
        head=f'import {{ describe, it }} from "vitest"; {IMPORTS}',
        exports="export { total, label };",
        files={"vitest.config.mjs": "export default { test: {} };"},
    ),
    "mocha": SimpleNamespace(
        script="mocha --bail --parallel",
        junit="npx mocha --reporter xunit --reporter-option output=junit.xml",
        head=REQUIRES,
        exports="module.exports = { total, label };",
        files={},
    ),
    "node": SimpleNamespace(
        script="node --test",
        junit="node --test --test-reporter=junit --test-reporter-destination=junit.xml",
        head=f'import {{ describe, it }} from "node:test"; {IMPORTS}',
        exports="export { total, label };",
        files={},
    ),
}
FILE = "test/cart.test.js"
GIFT, PLURAL = f"{FILE}::cart::takes a gift (100%)", f"{FILE}::label::is plural"
EMPTY = f"{FILE}::cart::is free when empty"


@pytest.fixture(scope="module", params=TOOLS)
def project(request, tmp_path_factory):
    name, tool, folder = request.param, TOOLS[request.param], tmp_path_factory.mktemp("node")
    repo, home = Repo(folder / "a project"), Home(folder / "home")
    (repo.path / "node_modules").symlink_to(Path(need("node/node_modules/jest")).parent)
    kind = "commonjs" if tool.head == REQUIRES else "module"
    repo.write({"tools/eslint": "#!/usr/bin/env node\nprocess.exit(+!!process.env.UNTIDY);"})
    (repo.path / "tools/eslint").chmod(0o755)
    script = tool.script.replace("eslint", "tools/eslint")
    manifest = f'{{"type": "{kind}", "scripts": {{"test": "{script}"}}, '
    repo.commit(
        "Start",
        {
            ".gitignore": "node_modules\njunit.xml\n",
            "package.json": manifest + '"dependencies": {"left-pad": "1"}}',
            "src/cart.js": CART + tool.exports,
            FILE: tool.head + TESTS,
            "test/other.test.js": tool.head + '\nit("stands alone", () => {});',
            **tool.files,
        },
    )
    configure(home, "[tests]\nhang_timeout_s = 0.5\n")
    with executor_on(home, repo, command=None) as executor:
        yield SimpleNamespace(name=name, tool=tool, repo=repo, executor=executor)


def traced(project):
    return project.executor.run(project.executor.head, None, trace=True)


def test_a_linter_counts_in_the_whole_suite_and_is_left_out_of_reruns(project):
    # The executor has chosen its runner before the linter fails.
    traced(project)
    executor = project.executor.with_env({"UNTIDY": "1"})
    assert bool(executor.run(executor.head, None).error) == ("eslint" in project.tool.script)
    assert GIFT in executor.run(executor.head, {GIFT: "test"}).results


def test_every_test_runs_despite_failures(project):
    suite = traced(project)

    assert suite.error is None
    assert suite.runtime.startswith("Node ")
    assert {test: result.outcome for test, result in suite.results.items()} == {
        EMPTY: "passed",
        GIFT: "failed",
        f"{FILE}::cart::is shared": "skipped",
        PLURAL: "failed",
        f"{FILE}::label::is free when empty": "passed",
        "test/other.test.js::stands alone": "passed",
    }
    signature = suite.results[GIFT].signature
    assert (signature.type, signature.path) == ("TypeError", "src/cart.js")
    assert project.repo.git("status", "--short") == ""


def test_each_test_has_its_own_lines(project):
    results = traced(project).results

    assert results[EMPTY].lines["src/cart.js"] == [1, 2, 3]
    assert results[GIFT].lines["src/cart.js"] == [1, 2, 6]
    assert results[PLURAL].lines["src/cart.js"] == [9, 10]


def test_namesakes_stay_apart_and_a_subprocess_counts_for_its_test(project):
    spawn = 'process.getBuiltinModule("child_process").execFileSync(process.execPath, ["cli.cjs"])'
    tests = f'it("runs", () => {{}}); it("runs", () => {{ {spawn}; }}); it("runs", () => {{}});'
    if project.tool.head == REQUIRES:
        tests = tests.replace("process.getBuiltinModule", "require")
    cli = "if (process.argv[2])\n  console.log(1);\nprocess.exit(1);\n"
    version = changed(project.executor, {FILE: project.tool.head + tests, "cli.cjs": cli})

    suite = project.executor.run(version, {FILE: "file"}, trace=True)

    assert outcomes(suite) == {"runs": "passed", "runs #2": "failed", "runs #3": "passed"}
    lines = [result.lines.get("cli.cjs") for result in suite.results.values()]
    assert lines == [None, [1, 3], None]


@pytest.mark.parametrize("project", ["mocha"], indirect=True)
def test_a_broken_suite_or_hook_hides_no_other_test(project):
    files = {
        "test/a.test.js": 'describe("broken", () => null.x);',
        FILE: """
            describe("cart", () => { beforeEach(() => null.y); it("adds", () => {}); });
            let tries = 0;
            it("settles", function () { this.retries(1); if (!tries++) null.z; });
        """,
    }

    suite = project.executor.run(changed(project.executor, files), None)

    assert suite.error is None
    assert {test: (result.outcome, result.scope) for test, result in suite.results.items()} == {
        "test/a.test.js": ("errored", "file"),
        f"{FILE}::cart": ("errored", "file"),
        f"{FILE}::settles": ("flaky", "test"),
        "test/other.test.js::stands alone": ("passed", "test"),
    }


def test_a_chosen_test_runs_alone_on_the_version_asked_for(project):
    # Of the same length, so that only the content tells the two apart.
    mended = changed(
        project.executor,
        {"src/cart.js": CART.replace(' + " item"', '+ " items"') + project.tool.exports},
    )
    chosen = dict.fromkeys([PLURAL, EMPTY], "test")
    traced(project)

    suite = project.executor.run(mended, chosen)

    assert suite.having("passed") == list(suite.results) == [EMPTY, PLURAL]


def test_names_and_signatures_are_those_of_the_tools_junit_report(project, store):
    subprocess.run(project.tool.junit, shell=True, cwd=project.repo.path, capture_output=True)
    tree = project.executor.clone.tree(project.executor.head.tree)
    reported = read_reports([project.repo.path / "junit.xml"], tree, store.redactor).values()

    def failures(results):
        return {(r.classname, r.name): r.signature for r in results if r.failed}

    assert len(failures(reported)) == 2
    assert failures(traced(project).results.values()) == failures(reported)


def test_a_file_that_does_not_load_is_an_error_at_its_cause(project):
    version = changed(
        project.executor,
        {
            "src/cart.js": CART.replace("return 0;", "return 0 +;"),
            "test/pad.test.js": 'require("left-pad");'
            if project.tool.head == REQUIRES
            else 'import "left-pad";',
        },
    )

    suite = project.executor.run(version, dict.fromkeys([FILE, "test/pad.test.js"], "file"))

    broken, lacking = suite.results[FILE], suite.results["test/pad.test.js"]
    frame = broken.stack.exceptions[0].frames[0]
    assert (broken.scope, frame.path, frame.line) == ("file", "src/cart.js", 3)
    assert len(traced(project).members(FILE)) == 5
    assert project.executor.runner.missing_dependency(broken.stack) is None
    assert "left-pad is required" in project.executor.runner.missing_dependency(lacking.stack)


def test_a_hang_or_a_death_does_not_hide_the_tests_after_it(project):
    tests = """
        it("spins", () => { for (;;); });
        it("dies", () => { process.kill(process.pid, "SIGKILL"); });
        it("comes last", () => {});
    """
    version = changed(project.executor, {FILE: project.tool.head + tests})

    suite = project.executor.runner.run(version, RunSpec({FILE: "file"}, hung=[f"{FILE}::spins"]))

    assert outcomes(suite) == {"spins": "errored", "dies": "errored", "comes last": "passed"}
    assert suite.results[f"{FILE}::spins"].signature.type == TIMEOUT
    assert suite.results[f"{FILE}::dies"].signature.type == "ProcessDied"
    assert suite.error is None


@pytest.mark.parametrize("project", ["vitest"], indirect=True)
def test_typescript_lines_are_those_of_the_source(project):
    source = """\
interface Rate {
  percent: number;
}

export function tax(cents: number, rate?: Rate): number {
  if (rate) {
    return cents * rate.percent;
  }
  throw new RangeError("no rate");
}
"""
    test = 'import { it } from "vitest"; import { tax } from "./tax"; it("taxes", () => tax(1));'
    version = changed(project.executor, {"src/tax.ts": source, "src/tax.test.ts": test})

    [result] = project.executor.run(
        version, {"src/tax.test.ts": "file"}, trace=True
    ).results.values()

    assert result.lines["src/tax.ts"] == [5, 6, 9]
    assert result.stack.exceptions[0].frames[0].line == 9


def test_a_failure_does_not_keep_the_rest_of_a_script_from_running(project):
    tool = "node --test" if project.name == "node" else project.name
    manifest = json.loads((project.repo.path / "package.json").read_text())
    manifest["scripts"]["test"] = f"{tool} {FILE} && {tool} test/other.test.js"

    suite = project.executor.run(
        changed(project.executor, {"package.json": json.dumps(manifest)}), None
    )

    assert outcomes(suite)["is plural"] == "failed"
    assert outcomes(suite)["stands alone"] == "passed"


@pytest.mark.parametrize("project", ["vitest"], indirect=True)
def test_a_rejection_that_nothing_awaits_is_an_error_of_its_file(project):
    test = """it("forgets", async () => {
      Promise.reject(new RangeError("late"));
      await new Promise((resolve) => setTimeout(resolve));
    });"""
    version = changed(project.executor, {FILE: project.tool.head + test})

    suite = project.executor.run(version, {FILE: "file"})

    assert outcomes(suite) == {"forgets": "passed", FILE: "errored"}
    assert suite.results[FILE].signature.type == "RangeError"
