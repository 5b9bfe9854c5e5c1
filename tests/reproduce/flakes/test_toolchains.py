"""Flakes of Node, Go and the JVM, with their real tools."""

import subprocess
from pathlib import Path

import pytest

from faultlens.execution.flakes.toolchains import prologue
from faultlens.reproduce.flakes.machine import racing_line
from support.tools import need

JEST = {
    "package.json": '{"scripts": {"test": "jest"}}',
    ".gitignore": "node_modules\n",
    "shop.js": """\
exports.seen = [];
exports.dice = () => {
  return Math.floor(Math.random() * 4);
};
""",
    "shop.test.js": """\
const shop = require("./shop");
test("rolls", () => expect(shop.dice()).toBeGreaterThan(0));
test("starts empty", () => expect(shop.seen).toEqual([]));
test("sees", () => void shop.seen.push(1));
""",
}
GO = {
    "go.mod": "module shop\n\ngo 1.22\n",
    "shop.go": """\
package shop

import "math/rand"

func Dice() int {
	return rand.Intn(4)
}
""",
    "shop_test.go": """\
package shop

import "testing"

func TestRolls(t *testing.T) {
	if Dice() == 0 {
		t.Fatal("rolled a zero")
	}
}
""",
}
RACE = """\
package shop

import "testing"

func TestCounts(t *testing.T) {
	counts, done := map[int]int{}, make(chan bool)
	count := func() {
		counts[0] = 1
		done <- true
	}
	go count()
	go count()
	_, _ = <-done, <-done
}
"""
DRAWS = """\
import java.util.*;
import java.util.concurrent.ThreadLocalRandom;

public class Draws {
    public static void main(String[] arguments) {
        System.out.println(new Random().nextLong());
        System.out.println(Math.random());
        System.out.println(ThreadLocalRandom.current().nextLong());
    }
}
"""


@pytest.fixture
def jest(repo):
    repo.commit("Start", JEST)
    (repo.path / "node_modules").symlink_to(Path(need("node/node_modules/jest")).parent)


@pytest.mark.slow("node")
@pytest.mark.long
def test_a_random_value_under_jest(hunt, typed, jest):
    flake = hunt("shop.test.js::rolls", None, failures=8, runs=8).flake
    assert (flake.cause, flake.path, flake.line) == ("random", "shop.js", 3)
    assert "Received:   0" in typed(flake.command).stdout


@pytest.mark.slow("node")
def test_an_order_under_jest(hunt, typed, jest):
    case = hunt("shop.test.js::starts empty", None, failures=2, passes=2, runs=1)
    assert (case.verdict, case.reproduction.polluters) == (
        "order_dependent",
        ["shop.test.js::sees"],
    )
    assert "1 failed" in typed(case.flake.command).stdout


@pytest.mark.slow("go")
def test_a_random_value_under_go(hunt, typed, repo):
    repo.commit("Start", GO)
    flake = hunt("shop::TestRolls", None, failures=8, runs=12).flake
    assert (flake.cause, flake.path, flake.line) == ("random", "shop.go", 6)
    assert "rolled a zero" in typed(flake.command).stdout


@pytest.mark.slow("go")
def test_the_line_of_a_race_is_that_of_the_access(typed, repo):
    repo.commit("Start", {"go.mod": GO["go.mod"], "shop_test.go": RACE})
    output = typed("faultlens provoke race go test").stdout
    assert racing_line(output, repo.path) == "shop_test.go:8"


@pytest.mark.slow("node")
@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("jest --randomize --seed 3", "Seed:        17"),
        ("vitest run --no-cache --globals --sequence.shuffle --sequence.seed=3", 'seed "17"'),
    ],
)
def test_a_seed_takes_the_place_of_the_commands_own(typed, jest, command, said):
    output = typed(f"NO_COLOR=1 faultlens provoke shuffle=17 node_modules/.bin/{command}").stdout
    assert said in output
    assert " passed" in output


@pytest.mark.slow("java")
def test_a_seed_decides_what_the_jvm_draws(tmp_path):
    (tmp_path / "Draws.java").write_text(DRAWS)
    subprocess.run(["javac", "Draws.java"], cwd=tmp_path, check=True)

    def drawn(seed):
        script = f"MAVEN_OPTS=; {prologue(tmp_path, {'random': seed})}java Draws"
        return subprocess.check_output(script, shell=True, cwd=tmp_path, text=True).split()

    first, again, other = map(drawn, "112")
    assert first == again
    assert len({*first, *other}) == 6
