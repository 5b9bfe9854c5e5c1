"""One module, and so one build cache, for all of these."""

import os
import subprocess
from pathlib import Path

import pytest

from faultlens.core.home import Home
from faultlens.core.stacks.signature import TIMEOUT
from faultlens.execution.runners.go.command import GoTest, offline
from faultlens.execution.runners.go.events import Events
from faultlens.execution.runners.protocol import RunSpec
from support.executors import executor_on, outcomes
from support.projects import configure
from support.repos import Repo
from support.tools import need
from support.versions import changed

pytestmark = pytest.mark.slow

CART = """\
package cart

func Total(prices []int) int {
	if len(prices) == 0 {
		return 0
	}
	return prices[0] + prices[1]
}
"""
TESTS = """\
package cart

import "testing"

func TestEmpty(t *testing.T) { Total(nil) }

func TestWrong(t *testing.T) {
	if got := Total([]int{1, 2, 3}); got != 6 {
		t.Errorf("got %d, want 6", got)
	}
}

func TestSizes(t *testing.T) {
	t.Run("two (a|b)", func(t *testing.T) { Total([]int{1, 2}) })
	t.Run("one", func(t *testing.T) { Total([]int{1}) })
	t.Run("none", func(t *testing.T) { Total(nil) })
}

func TestLater(t *testing.T) { t.Skip() }
"""
PACKAGE = "example.com/shop/cart"


def package(name, body):
    return f'package {name}\nimport ("os"; "testing")\nvar _ = os.Exit\n{body}'


@pytest.fixture(scope="module")
def executor(tmp_path_factory):
    need("go")
    folder = tmp_path_factory.mktemp("go")
    repo, home = Repo(folder / "a project"), Home(folder / "home")
    repo.commit(
        "Start",
        {
            "server/go.mod": "module example.com/shop\n\ngo 1.21\n",
            "server/cart/cart.go": CART,
            "server/cart/cart_test.go": TESTS,
            # A file of the same name, which a test's message does not tell from the other.
            "server/old/cart_test.go": package("old", "func TestOld(t *testing.T) {}"),
        },
    )
    configure(home, "[tests]\nhang_timeout_s = 0.5\n")
    with executor_on(home, repo, command=None) as executor:
        yield executor


@pytest.fixture
def whole(executor):
    return executor.run(executor.head, None, trace=True)


def test_a_panic_does_not_hide_the_tests_after_it(whole):
    assert whole.error is None
    assert outcomes(whole) == {
        "TestEmpty": "passed",
        "TestWrong": "failed",
        "TestSizes": "failed",
        "TestSizes/two_(a|b)": "passed",
        "TestSizes/one": "failed",
        "TestSizes/none": "passed",
        "TestLater": "skipped",
        "TestOld": "passed",
    }
    signature = whole.results[f"{PACKAGE}::TestSizes/one"].signature
    assert (signature.type, signature.path) == ("panic", "server/cart/cart.go")


def test_a_failure_is_named_as_in_junit_and_placed_in_its_own_package(whole):
    result = whole.results[f"{PACKAGE}::TestWrong"]

    assert (result.classname, result.name) == (PACKAGE, "TestWrong")
    assert (result.path, result.line) == ("server/cart/cart_test.go", 7)
    assert (result.signature.path, result.signature.message) == (result.path, "got _, want _")


def test_each_test_has_its_own_lines(whole):
    def lines(name):
        return set(whole.results[f"{PACKAGE}::{name}"].lines["server/cart/cart.go"]) & {5, 7}

    assert lines("TestEmpty") == lines("TestSizes/none") == {5}
    assert lines("TestWrong") == lines("TestSizes/two_(a|b)") == {7}


def test_a_chosen_subtest_runs_alone_as_it_does_by_the_command_shown(executor):
    test = f"{PACKAGE}::TestSizes/two_(a|b)"

    suite = executor.run(executor.head, {test: "test"})
    typed = subprocess.run(
        executor.command_for([test]) + " -v",
        shell=True,
        cwd=executor.workspace.files.checkout,
        env={**os.environ, "GOCACHE": str(executor.workspace.files.exchange / "go-build")},
        capture_output=True,
        text=True,
    )

    assert outcomes(suite) == {"TestSizes": "passed", "TestSizes/two_(a|b)": "passed"}
    assert typed.stdout.count("--- PASS") == 2


def test_a_rerun_is_never_answered_from_the_test_cache(executor):
    counter = executor.workspace.files.exchange / "counter"
    body = f'func TestCount(t *testing.T) {{ os.MkdirTemp("{counter}", "") }}'
    version = changed(executor, {"server/old/cart_test.go": package("old", body)})
    counter.mkdir()

    for _ in range(2):
        executor.runner.run(version, RunSpec({"example.com/shop/old": "file"}))

    assert len(list(counter.iterdir())) == 2


def test_a_package_that_does_not_build_is_an_error_at_its_cause(executor, whole):
    version = changed(executor, {"server/cart/cart.go": CART.replace("return 0", "return zero")})

    suite = executor.run(version, None)

    assert outcomes(suite) == {PACKAGE: "errored", "TestOld": "passed"}
    [frame] = suite.results[PACKAGE].stack.exceptions[0].frames
    assert (suite.results[PACKAGE].scope, frame.path, frame.line) == (
        "file",
        "server/cart/cart.go",
        5,
    )
    assert executor.runner.missing_dependency(suite.results[PACKAGE].stack) is None
    assert len(whole.members(PACKAGE)) == 7


def test_a_module_that_is_not_downloaded_is_no_failure(executor):
    digest = "h1:" + "A" * 43 + "="
    version = changed(
        executor,
        {
            "server/go.mod": "module example.com/shop\ngo 1.21\nrequire example.com/tax v1.0.0\n",
            "server/go.sum": f"example.com/tax v1.0.0 {digest}\n"
            f"example.com/tax v1.0.0/go.mod {digest}\n",
            "server/cart/tax.go": 'package cart\nimport _ "example.com/tax"',
        },
    )

    suite = executor.run(version, {PACKAGE: "file"})

    assert "go mod download" in executor.runner.missing_dependency(suite.results[PACKAGE].stack)


def test_a_workspace_runs_the_modules_of_each_version_and_sees_lines_across_them(executor):
    test = """
        package till
        import ("testing"; "example.com/tax")
        func TestRate(t *testing.T) { if tax.Rate() != 20 { t.Fail() } }
    """
    files = {
        "server/go.work": 'go 1.21\nuse (\n\t./till // The shop.\n\t"../tax"\n)\n',
        "server/till/go.mod": "module example.com/till\ngo 1.21\n",
        "server/till/till_test.go": test,
        "tax/go.mod": "module example.com/tax\ngo 1.21\n",
        "tax/tax.go": "package tax\nfunc Rate() int { return 2 }\n",
    }

    [result] = executor.run(changed(executor, files), None, trace=True).results.values()

    assert (result.test, result.lines) == ("example.com/till::TestRate", {"tax/tax.go": [2]})


def test_an_attribute_does_not_end_a_test(executor):
    events = Events(executor.runner._redactor)
    for action in ("run", "attr", "artifacts"):
        events.follow(Path(), {"Action": action, "Package": "p", "Test": "TestA"})

    assert list(events.running()) == ["p::TestA"]


def test_what_go_env_has_saved_is_kept(executor, tmp_path, monkeypatch):
    (tmp_path / "env").write_text("GOFLAGS=-tags=fast\nGOMODCACHE=/modules\n")
    monkeypatch.setenv("GOENV", str(tmp_path / "env"))
    for name in ("GOFLAGS", "GOMODCACHE"):
        monkeypatch.delenv(name, raising=False)

    env, _ = offline(executor.workspace)

    assert (env["GOFLAGS"], env["GOMODCACHE"]) == ("-tags=fast -count=1", "/modules")


def test_a_hang_or_an_exit_does_not_hide_the_tests_after_it(executor):
    body = """
        func TestSpins(t *testing.T) { for {} }
        func TestExits(t *testing.T) { os.Exit(3) }
        func TestCrashes(t *testing.T) { go func() { panic("aside") }(); select {} }
        func TestLast(t *testing.T) {}
    """
    version = changed(executor, {"server/old/cart_test.go": package("old", body)})
    order = RunSpec({"example.com/shop/old": "file"}, hung=["example.com/shop/old::TestSpins"])

    suite = executor.runner.run(version, order)

    assert {r.name: r.signature and r.signature.type for r in suite.results.values()} == {
        "TestSpins": TIMEOUT,
        "TestExits": "ProcessDied",
        "TestCrashes": "panic",
        "TestLast": None,
    }
    assert suite.error is None


@pytest.mark.parametrize(
    ("command", "line"),
    [
        ("go test -v -failfast -count 3 -tags 'a b' -race ./x", "go test '-tags=a b' -race ./x"),
        ("CGO_ENABLED=0 gotestsum --junitfile r.xml -- -short ./...", "go test -short ./..."),
        ("go test -run 'A|B'", "go test '-run=A|B' ."),
        ("go generate && go test ./...", None),
        ("go test ./... -update", None),
        ("go test 'unclosed", None),
    ],
)
def test_only_a_plain_command_is_taken_apart(command, line):
    parsed = GoTest.parse(command)

    assert (parsed and parsed.line(parsed.packages)) == line
