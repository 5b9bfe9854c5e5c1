"""Projects with a regression below later commits, one for each language."""

import random
import subprocess
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from generated import commit_all

COMMITS, BREAKING = 40, 13
_MODULES, _FUNCTIONS = 12, 10
_RED_BUILDS = tomllib.loads(
    Path(__file__).with_name("red_builds").joinpath("projects.toml").read_text()
)


@dataclass(frozen=True)
class Language:
    """How to write a made-up project. `{m}` is a module's number, and `{f}` a function's."""

    name: str
    command: str
    # Of the test that the fault makes fail.
    one_test: str
    fixed: dict[str, str]
    # Each a path, what the file begins with, the text for one function, and what it ends with.
    source: tuple[str, str, str, str]
    tests: tuple[str, str, str, str]

    def write(self, folder: Path) -> list[Path]:
        """Returns the source files."""
        files = dict(self.fixed)
        for path, head, each, tail in (self.source, self.tests):
            for m in range(_MODULES):
                functions = (each.format(m=m, f=f, limit=50 + f) for f in range(_FUNCTIONS))
                files[path.format(m=m)] = "".join([head.format(m=m), *functions, tail])
        for path, text in files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(text)
        return [folder / self.source[0].format(m=m) for m in range(_MODULES)]

    def add_function(self, file: Path, number: int) -> None:
        _, _, each, tail = self.source
        function = each.format(m=0, f=100 + number, limit=number)
        file.write_text(file.read_text().removesuffix(tail) + function + tail)


# Each test waits 20 ms, which stands for the work of a real one.
NODE = Language(
    "Node",
    "npm test",
    "node --test --test-name-pattern='^fee3$' test/part0.test.js",
    {"package.json": '{"name": "shop", "scripts": {"test": "node --test"}}\n'},
    (
        "src/part{m}.js",
        "",
        "exports.fee{f} = function fee{f}(total) {{\n  return total >= {limit} ? 0 : 5;\n}};\n",
        "",
    ),
    (
        "test/part{m}.test.js",
        'const assert = require("node:assert");\nconst {{ test }} = require("node:test");\n'
        'const {{ setTimeout }} = require("node:timers/promises");\n'
        'const part = require("../src/part{m}");\n',
        'test("fee{f}", async () => {{\n  await setTimeout(20);\n'
        "  assert.strictEqual(part.fee{f}(1), 5);\n"
        "  assert.strictEqual(part.fee{f}({limit}), 0);\n}});\n",
        "",
    ),
)
GO = Language(
    "Go",
    "go test -count=1 ./...",
    "go test -count=1 -run '^TestFee3$' ./part0",
    {"go.mod": "module example.com/shop\n\ngo 1.20\n"},
    (
        "part{m}/part.go",
        "package part{m}\n",
        "\nfunc Fee{f}(total int) int {{\n\tif total >= {limit} {{\n\t\treturn 0\n\t}}\n"
        "\treturn 5\n}}\n",
        "",
    ),
    (
        "part{m}/part_test.go",
        'package part{m}\n\nimport (\n\t"testing"\n\t"time"\n)\n',
        "\nfunc TestFee{f}(t *testing.T) {{\n\ttime.Sleep(20 * time.Millisecond)\n"
        "\tif Fee{f}(1) != 5 || Fee{f}({limit}) != 0 {{\n"
        '\t\tt.Fatalf("got %d", Fee{f}({limit}))\n\t}}\n}}\n',
        "",
    ),
)
MAVEN = Language(
    "Maven",
    "mvn --batch-mode test",
    "mvn --batch-mode test -Dtest=Part0Test#fee3",
    {"pom.xml": _RED_BUILDS["maven"]["files"]["pom.xml"], ".gitignore": "target/\n"},
    (
        "src/main/java/shop/Part{m}.java",
        "package shop;\n\nclass Part{m} {{\n",
        "  static int fee{f}(int total) {{\n    return total >= {limit} ? 0 : 5;\n  }}\n",
        "}\n",
    ),
    (
        "src/test/java/shop/Part{m}Test.java",
        "package shop;\n\nimport static org.junit.jupiter.api.Assertions.assertEquals;\n\n"
        "import org.junit.jupiter.api.Test;\n\npublic class Part{m}Test {{\n",
        "  @Test\n  public void fee{f}() throws Exception {{\n    Thread.sleep(20);\n"
        "    assertEquals(5, Part{m}.fee{f}(1));\n"
        "    assertEquals(0, Part{m}.fee{f}({limit}));\n  }}\n",
        "}\n",
    ),
)
LANGUAGES = (NODE, GO, MAVEN)


def write_made_up(language: Language, folder: Path) -> None:
    sources = language.write(folder)

    def damage() -> None:
        sources[0].write_text(sources[0].read_text().replace(">= 53", "> 53"))

    add_history(folder, sources, language.add_function, damage)


def add_history(
    folder: Path,
    sources: list[Path],
    add_function: Callable[[Path, int], object],
    damage: Callable[[], object],
) -> None:
    """Three commits in four add a function to one of the sources, and the others edit a note."""
    chance = random.Random(0)
    commit_all(folder)
    subprocess.run(["git", "tag", "good"], cwd=folder, check=True)
    for number in range(1, COMMITS + 1):
        if number == BREAKING:
            damage()
        elif number % 4:
            add_function(chance.choice(sources), number)
        else:
            (folder / "NOTES.md").write_text(f"Note {number}\n")
        commit_all(folder)
