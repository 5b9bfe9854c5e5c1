"""What is settled before a build starts, or read from its output."""

import pytest

from faultlens.core.errors import CannotRunError
from faultlens.core.git.repository import Repository
from faultlens.core.stacks.parse import read_failure
from faultlens.execution.runners.build_errors import compile_error
from faultlens.execution.runners.jvm import jvm_runner
from faultlens.execution.runners.jvm.command import with_program
from faultlens.execution.runners.jvm.selection import Pick, Selector

pytestmark = pytest.mark.slow("java", "mvn")

PRICE = "core/src/main/java/shop/Price.java"


@pytest.fixture
def tree(shared_shop):
    return Repository(shared_shop.repo.path, "shop").tree("HEAD")


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("mvn", "X"),
        ("./mvnw -B test | tee mvn", "X -B test | tee mvn"),
        ("cd a && TZ=UTC A='b c' /opt/bin/mvn test", "cd a && TZ=UTC A='b c' X test"),
        ("mvn compile; time mvn test", "X compile; time X test"),
        ("pytest -k mvn tests/mvn", "pytest -k mvn tests/mvn"),
        ("mvnd test", "mvnd test"),
    ],
)
def test_the_tool_is_found_only_where_it_is_run(command, expected):
    assert with_program(command, "mvn", "X") == expected


@pytest.mark.parametrize(
    ("test", "expected"),
    [
        ("shop.PriceTest::labels()", {Pick("shop.PriceTest", "labels")}),
        ("shop.PriceTest::discounts{int, int}[2]", {Pick("shop.PriceTest", "discounts")}),
        ("shop.PriceTest$Free::costsNothing", {Pick("shop.PriceTest$Free", "costsNothing")}),
        ("shop.PriceTest::[2] 10, 180", {Pick("shop.PriceTest")}),
        ("shop.PriceTest::Cheap", {Pick("shop.PriceTest")}),
        ("shop.PriceTest", {Pick("shop.PriceTest")}),
        ("Prices, in cents::labels", None),
        (".", None),
    ],
)
def test_a_name_picks_as_little_as_is_sure_to_hold_it(tree, test, expected):
    assert Selector(tree).picks([test]) == expected


def test_gradles_compile_errors_are_read_and_its_warnings_are_not(tree, shared_shop):
    output = (
        f"/ci/{PRICE}:2: warning: [deprecation] old\n"
        f"/ci/{PRICE}:6: error: cannot find symbol\n"
        "            return sense;\n                   ^\n  symbol:   variable sense\n"
        f"/ci/{PRICE}:12: error: ';' expected\n"
    )
    assert compile_error(output, tree, shared_shop.redactor).details.splitlines() == [
        f"{PRICE}:6: cannot find symbol: variable sense",
        f"{PRICE}:12: ';' expected",
    ]


def test_a_missing_symbol_belongs_to_its_own_error(tree, shared_shop):
    output = (
        f"[ERROR] /ci/{PRICE}:[2,1] package tax does not exist\n"
        f"[ERROR] /ci/{PRICE}:[6,9] cannot find symbol\n  symbol:   variable Rate\n"
    )
    assert compile_error(output, tree, shared_shop.redactor).details.splitlines() == [
        f"{PRICE}:2: package tax does not exist",
        f"{PRICE}:6: cannot find symbol: variable Rate",
    ]


def test_a_wrapper_runs_what_it_has_downloaded(shop, tmp_path, monkeypatch):
    settings = "distributionUrl=https\\://example.invalid/apache-maven-3.9.9-bin.zip\r\n"
    shop.repo.commit("Wrap", {"mvnw": "", ".mvn/wrapper/maven-wrapper.properties": settings})
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    assert "run `./mvnw --version` once" in shop.executor().runner.notes[0]

    program = tmp_path / "user/.m2/wrapper/dists/apache-maven-3.9.9/1a2b/bin/mvn"
    program.parent.mkdir(parents=True)
    program.write_text("#!/bin/sh\necho I am the download; exit 1\n")
    program.chmod(0o755)
    with pytest.raises(CannotRunError, match="I am the download"):
        shop.executor().check()


def test_other_commands_are_left_to_other_runners(shared_shop):
    workspace = shared_shop.executor("sh run.sh").workspace
    assert jvm_runner(workspace, shared_shop.redactor) is None


def test_a_test_that_needs_the_network_is_told_from_one_that_fails(shared_shop):
    lacks = shared_shop.executor().runner.missing_dependency
    offline = "example.invalid: Temporary failure in name resolution"
    assert "network" in lacks(read_failure(None, "java.net.UnknownHostException", offline))
    assert lacks(read_failure(None, "java.lang.AssertionError", "expected:<1>")) is None
