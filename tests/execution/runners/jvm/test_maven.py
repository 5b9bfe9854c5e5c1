"""Real Maven, offline in the sandbox. `fetch.sh` fills its cache."""

import shutil
import zipfile
from pathlib import Path

import pytest

from faultlens.core.errors import CannotRunError
from faultlens.store import bitmaps

pytestmark = pytest.mark.slow("java", "mvn", "bin/jvm-caches-filled")

PRICE, PRICE_TEST = "core/src/main/java/shop/Price.java", "core/src/test/java/shop/PriceTest.java"
TILL = "app/src/main/java/shop/Till.java"
REGRESSION = (PRICE, "/ 100", "/ 10")
DISCOUNT, FREE = "shop.PriceTest::discounts(int, int)[2]", "shop.PriceTest$Free::costsNothing"
TOTALS, LABELS = "shop.TillTest::totals[1]", "shop.PriceTest::labels"
FAILING = {DISCOUNT, FREE, TOTALS}


@pytest.fixture(scope="module")
def executor(shared_shop):
    return shared_shop.executor("mvn test")


@pytest.fixture(scope="module")
def broken(shared_shop, executor):
    return shared_shop.edited(executor, REGRESSION)


@pytest.fixture(scope="module")
def traced(executor, broken):
    return executor.run(broken, None, trace=True)


def test_every_module_runs_despite_failures(traced):
    assert traced.error is None
    assert set(traced.having("failed")) == FAILING
    assert (len(traced.having("passed")), traced.having("skipped")) == (
        5,
        ["shop.PriceTest::later"],
    )
    assert traced.results[DISCOUNT].signature.path == PRICE_TEST


def test_each_invocation_has_its_own_lines(traced, executor):
    lines = {test: result.lines.get(PRICE) for test, result in traced.results.items()}
    assert lines["shop.PriceTest::discounts(int, int)[1]"] == [5, 6]
    assert lines[DISCOUNT] == lines[FREE] == lines[TOTALS] == [5, 8]
    assert lines[LABELS] == [12]
    assert executor.runner.notes == []


def test_a_failing_test_is_followed_in_the_same_run(traced):
    visits = {visit.line: visit for visit in traced.results[TOTALS].visits if visit.path == TILL}
    in_order = sorted(visits, key=lambda line: visits[line].last_step)
    assert in_order == [5, 7, 6, 10, 17, 18, 11, 12]
    assert [line for line in in_order if visits[line].raised] == [10, 18]
    assert (visits[7].hits, visits[7].depth, visits[18].depth, visits[12].depth) == (2, 1, 2, 1)
    assert list(bitmaps.unpack(visits[18].statements)) == [20]
    assert {test for test, result in traced.results.items() if result.visits} == FAILING


def test_the_compiler_has_stack_enough_for_a_long_chain_of_calls(shared_shop, executor):
    chain = f'package shop;\nclass Chain {{ Object text = ""{".trim()" * 2000}; }}\n'
    version = shared_shop.edited(executor, (PRICE, "package shop;\n", chain))
    assert executor.run(version, {LABELS: "test"}).having("passed") == [LABELS]


def test_a_rerun_fails_alike(traced, executor, broken):
    again = executor.run(broken, dict.fromkeys(FAILING, "test"))
    assert {test: result.signature for test, result in again.results.items()} == {
        test: traced.results[test].signature for test in FAILING
    }


@pytest.fixture(scope="module")
def mended(shared_shop, executor, traced):
    """The tests that had failed, and a new class that cannot be set up."""
    closed = """class ClosedTest {
        @BeforeAll static void open() { throw new IllegalStateException(); }
        @Test void sells() {}
    }"""
    version = shared_shop.edited(executor, (PRICE_TEST, "class Pr", f"{closed} class Pr"))
    return executor.run(version, {**dict.fromkeys(FAILING, "test"), "shop.ClosedTest": "file"})


def test_another_version_is_compiled_afresh(mended):
    assert mended.passes(FAILING)


def test_a_class_that_cannot_be_set_up_is_selected_whole(mended):
    others = [result for test, result in mended.results.items() if test not in FAILING]
    assert [(result.test, result.scope, result.signature.function) for result in others] == [
        ("shop.ClosedTest", "file", "open")
    ]


def test_a_compile_error_stands_for_every_test(shared_shop, executor, traced):
    suite = executor.run(
        shared_shop.edited(executor, (PRICE, "return cents;", "return sense;")), None
    )
    error = suite.results["."]
    assert (list(suite.results), error.scope, error.path, error.line) == (["."], "file", PRICE, 6)
    assert error.signature.message == "cannot find symbol: variable sense"
    assert len(traced.members(error.test)) == len(traced.results)


def test_a_hang_and_an_exit_hide_no_other_test(shared_shop):
    executor = shared_shop.executor("cd core && mvn test", test_timeout_s=4.0)
    version = shared_shop.edited(
        executor,
        (PRICE, "if (percent == 0)", "while (percent == 10) {}\n if (percent == 0)"),
        ("pom.xml", "<argLine>", "<testFailureIgnore>false</testFailureIgnore><argLine>"),
        (PRICE, "return cents + ", "System.exit(3); return cents + "),
    )
    suite = executor.run(version, None)
    assert suite.error is None
    errors = {test: result.stack for test, result in suite.results.items() if result.failed}
    assert {test: stack.exceptions[0].type for test, stack in errors.items()} == {
        DISCOUNT: "TestTimeout",
        LABELS: "ProcessDied",
    }
    assert errors[DISCOUNT].exceptions[0].frames[0].path == PRICE
    assert suite.passes([FREE, "shop.PriceTest::discounts(int, int)[1]"])


def test_a_dependency_that_is_not_cached_is_no_failure(shared_shop, executor):
    suite = executor.run(shared_shop.edited(executor, ("core/pom.xml", "5.11.4", "5.0.999")), None)
    assert (suite.results, suite.runtime) == ({}, None)
    assert "not in ~/.m2/repository" in suite.error
    assert "junit-jupiter" in suite.error


@pytest.fixture(scope="module")
def other_home(tmp_path_factory):
    """Another user's, whose cache came through a mirror."""
    ours, home = Path.home() / ".m2/repository", tmp_path_factory.mktemp("user")
    wanted = ("org", "junit", "com", "commons-io", "commons-codec", "javax")
    for name in filter(lambda name: (ours / name).exists(), wanted):
        shutil.copytree(ours / name, home / ".m2/repository" / name)
    for record in home.rglob("_remote.repositories"):
        record.write_text(record.read_text().replace(">central=", ">company="))
    (home / ".m2/settings.xml").write_text("Maven would stop if it read this.")
    return home


@pytest.fixture
def cache(other_home, monkeypatch):
    monkeypatch.setenv("HOME", str(other_home))
    yield (cache := other_home / ".m2/repository")
    shutil.rmtree(cache / "example", ignore_errors=True)


def test_a_mirrored_cache_runs_a_module(shop, cache):
    executor = shop.executor(folder="app")
    assert executor.runner.command == "mvn -f ../pom.xml -pl app -am test"
    suite = executor.run(shop.edited(executor, REGRESSION), {TOTALS: "test"}, trace=True)
    assert (suite.having("failed"), suite.results[TOTALS].lines[PRICE]) == ([TOTALS], [5, 8])


def test_an_installed_copy_of_a_module_is_refused(shop, cache):
    executor = shop.executor("mvn test", folder="core")
    assert executor.run(executor.head, {}).is_empty
    for name, pom in (("shop", "pom.xml"), ("core", "core/pom.xml")):
        (installed := cache / "example/shop" / name / "1.0").mkdir(parents=True)
        shutil.copy(shop.repo.path / pom, installed / f"{name}-1.0.pom")
    with zipfile.ZipFile(installed / "core-1.0.jar", "w") as jar:
        jar.write(executor.clone.root / "core/target/classes/shop/Price.class", "shop/Price.class")
    executor = shop.executor("mvn test", folder="app")
    with pytest.raises(CannotRunError, match=r"load shop\.Price from .*core-1\.0\.jar"):
        executor.run(executor.head, None)


@pytest.mark.parametrize("edits", [[], [(PRICE, "package", " package")]], ids=["head", "patch"])
def test_modules_are_packaged_where_the_users_build_compiles_against_their_jars(shop, edits):
    late = "".join(
        f"<execution><id>default-{goal}</id><phase>prepare-package</phase></execution>"
        for goal in ("compile", "testCompile")
    )
    plugin = f"<artifactId>maven-compiler-plugin</artifactId><executions>{late}</executions>"
    build = f"<build><plugins><plugin>{plugin}</plugin></plugins></build></project>"
    shop.repo.edit("core/pom.xml", "</project>", build)
    shop.repo.commit("Compile late", {".gitignore": "target\n", "core/target/core-1.0.jar": ""})
    executor = shop.executor()
    suite = executor.run(shop.edited(executor, *edits), {TOTALS: "test"})
    assert suite.having("passed") == [TOTALS]
    assert executor.runner.command == "mvn package"
