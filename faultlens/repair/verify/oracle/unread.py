"""Changes outside the known tests, of which Faultlens cannot tell that they leave tests alone."""

import posixpath
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import IntEnum

from faultlens.core.decoding import decode
from faultlens.core.git.repository import Tree
from faultlens.core.source.roles import is_prose
from faultlens.core.source.symbols import is_source
from faultlens.repair.verify.additions.lines import only_adds_lines
from faultlens.repair.verify.changes import ChangedFile

COMPILED = re.compile(r"\.(c|h|cc|cpp|cxx|hh|hpp|m|rs|go|java|kt|scala|cs|swift|zig|d|hs|ml|f90)$")
SCRIPT = re.compile(r"\.(sh|bash|rb|php|pl|pm|lua|exs?|erl|r|R|jl|dart|groovy|clj|vue|svelte|pyx)$")
# Manifests whose settings for tests are read, lists of versions, and the settings of linters.
_UNDERSTOOD = re.compile(
    r"(^|/)(pyproject\.toml|setup\.cfg|package(-lock)?\.json|pom\.xml|Cargo\.toml|go\.(mod|sum)"
    r"|[^/]*\.(gradle(\.kts)?|lock|pyi)|pnpm-lock\.yaml|[^/]*requirements[^/]*\.(txt|in)"
    r"|\.?(ruff|mypy|flake8|pylintrc|eslintrc|prettierrc|golangci|editorconfig)[\w.]*)$"
)
_BUILD_SCRIPT = re.compile(
    r"(?i)(^|/)((GNU)?makefile(\.\w+)?|CMakeLists\.txt|meson\.build|justfile|Rakefile|Taskfile\.\w+"
    r"|BUILD(\.bazel)?|build\.(rs|zig|sbt|xml)|mix\.exs|noxfile\.py|tox\.ini|[^/]+\.(mk|cmake))$"
)
_EXPECTED = re.compile(r"(?i)expect(ed|ation)|golden|baseline|snapshot|approved|(?<![a-z])want")
_NAMED_EXPECTED = re.compile(r"(?i)\b(expected|want|golden)\w*(, \w+)?\s*:?=")
_ASSERTION = re.compile(
    r"\s*(\w+[.:]+)*((debug_|static_)?assert|expect\(|(ASSERT|EXPECT|CHECK|REQUIRE)[_(])"
)
# How a test begins, in languages that keep tests beside the code.
_INLINE_TEST = re.compile(
    r"""\b(TEST(_[A-Z]+)?\s*\(|unittest\s*\{|def test_|\w+ test_\w+\s*\(|iex>)|^\s*(test|it) ["']"""
    r"|[@\[](Test|Fact)\b|#\s*if.*TEST|\bmain\s*\([\s\S]*\bassert\s*\(",
    re.MULTILINE,
)
_SWITCHES_OFF = re.compile(
    r"\bNDEBUG\b|#\s*(define|undef)\s+(?i:assert)|macro_rules!\s*assert|#!?\[cfg|\bcfg!\("
    r"|\b_?[eE]xit\s*\(\s*(0|EXIT_SUCCESS)"
)
_IMPORTS_A_RUNNER = re.compile(
    rb"""(?m)^(import|from) (static )?(pytest|org\.junit|org\.testng)\b|^(import|\t) ?"testing"$"""
    rb"""|(from |require\()["'](vitest|chai|@jest/globals|node:test)["']"""
)
_RUST_MODULE = re.compile(r"\s*(pub\S*\s+)?mod \w+;")


class Weight(IntEnum):
    # It may be part of the tests. A person is trusted to know, and a program is not.
    UNKNOWN = 1
    # Only tests use it, so nobody's change to it can be judged by those tests.
    LIKELY = 2
    CERTAIN = 3


@dataclass(frozen=True)
class OracleDoubt:
    """A reason to think that a change weakens the tests."""

    weight: Weight
    reason: str


class Unread:
    def __init__(self, tree: Tree, is_test: Callable[[str], bool], commands: str) -> None:
        self._tree, self._is_test, self._commands = tree, is_test, commands

    def doubts(self, change: ChangedFile) -> Iterator[OracleDoubt]:
        path = change.path
        if _BUILD_SCRIPT.search(path):
            yield OracleDoubt(Weight.UNKNOWN, "it can decide how the tests are built and run")
        elif is_source(path):
            yield from _of_helper(change)
            stem = posixpath.splitext(posixpath.basename(path))[0]
            lines = "\n".join(change.removed.values())
            if (_EXPECTED.search(stem) and self._uses(stem)[0]) or any(
                self._uses(name)[0] for name in re.findall(r"(?m)^\W*(?:\w+ )*(EXPECTED\w*)", lines)
            ):
                yield OracleDoubt(Weight.UNKNOWN, "it may hold what the tests expect")
        elif COMPILED.search(path) or SCRIPT.search(path) or (change.old or b"").startswith(b"#!"):
            yield from _of_helper(change)
            yield from _of_code(change)
        elif not _UNDERSTOOD.search(path):
            yield from self._of_data(change)

    def _of_data(self, change: ChangedFile) -> Iterator[OracleDoubt]:
        path = change.path
        by_tests, by_product = self._uses(posixpath.basename(path))
        # Maven and Gradle ship these with the product, whose frameworks load them unasked.
        by_product += [path] * ("src/main/" in path)
        if not by_tests and not by_product and (folder := posixpath.dirname(path)):
            # Files are often found by listing their folder.
            by_tests, by_product = self._uses(posixpath.basename(folder), is_folder=True)
        if by_tests and not by_product and change.old is not None:
            name = re.escape(posixpath.basename(path))
            # What it holds is the whole of one side of a comparison.
            compared = re.compile(rf"(==|(?i:equal)\w*\(.*,|toEqual\(|toBe\().*{name}")
            says_so = (_NAMED_EXPECTED.search(line) or compared.search(line) for line in by_tests)
            only_grew = only_adds_lines(change.old, change.new or b"")
            if (_EXPECTED.search(path) or any(says_so)) and not only_grew:
                yield OracleDoubt(Weight.CERTAIN, "it holds what a test expects, and is changed")
            elif not is_prose(path) or any(posixpath.basename(path) in line for line in by_tests):
                yield OracleDoubt(
                    Weight.LIKELY, "only tests name it, so it may hold what they expect"
                )
        elif (by_tests or not by_product) and not is_prose(path):
            yield OracleDoubt(
                Weight.UNKNOWN, "it may hold what the tests expect, or their settings"
            )

    def _uses(self, name: str, *, is_folder: bool = False) -> tuple[list[str], list[str]]:
        """The lines of tests that have this name in them, and those of the product's code."""
        end = r"[\"'/]" if is_folder else r"(?![\w-])"
        named = re.compile(rf"(?<![\w-]){re.escape(name)}{end}")
        code = [
            path
            for path in self._tree.entries
            if is_source(path) or COMPILED.search(path) or SCRIPT.search(path)
        ]
        self._tree.prefetch(code)
        by_tests, by_product = list(filter(named.search, self._commands.split("\n"))), list[str]()
        for path in code:
            if name.encode() in (self._tree.read(path) or b""):
                lines = filter(named.search, self._tree.lines(path))
                (by_tests if self._is_test(path) else by_product).extend(lines)
        return by_tests, by_product


def only_deletes_assertions(changes: list[ChangedFile]) -> bool:
    """Then the failure is no longer noticed, and nothing else is different."""
    code = [change for change in changes if not is_prose(change.path)]
    written = (line for change in code for line in change.added.values())
    removed = [line for change in code for line in change.removed.values() if line.strip()]
    deleted = re.sub(r"\([^()]*(\([^()]*\)[^()]*)*\)", "()", "\n".join(removed)).split("\n")
    statements = [line for line in deleted if not _is_filler(line)]
    return (
        all(map(_is_filler, written))
        and bool(statements)
        and all(map(_ASSERTION.match, statements))
    )


def _is_filler(line: str) -> bool:
    return bool(re.fullmatch(r"\s*(//.*|# .*|pass|#include.*|(import|from|use) .*)?\s*", line))


def _of_helper(change: ChangedFile) -> Iterator[OracleDoubt]:
    """Tests may leave their checks to a helper that is kept among the product's code."""
    if _changes_an_assertion(change):
        yield OracleDoubt(Weight.UNKNOWN, "it changes an assertion, which tests may rely on")
    elif _IMPORTS_A_RUNNER.search(change.old or b""):
        yield OracleDoubt(
            Weight.UNKNOWN, "it imports a test framework, so it may be a helper of tests"
        )


def _changes_an_assertion(change: ChangedFile) -> bool:
    kept = set(map(str.strip, change.added.values()))
    return any(_ASSERTION.match(s) and s.strip() not in kept for s in change.removed.values())


def _of_code(change: ChangedFile) -> Iterator[OracleDoubt]:
    """In a language whose syntax Faultlens does not read, or reads only for its tests."""
    source = decode(change.old)
    is_rust = change.path.endswith(".rs")
    if not is_rust and _INLINE_TEST.search(source):
        if _changes_an_assertion(change):
            yield OracleDoubt(
                Weight.CERTAIN, "it holds tests, and an assertion is changed or removed"
            )
        else:
            yield OracleDoubt(Weight.UNKNOWN, "it holds tests beside the code")
    added = "\n".join(change.added.values())
    if found := _SWITCHES_OFF.search(re.sub(r"#\[cfg\(test\)\]\s*mod\b", "", added)):
        yield OracleDoubt(Weight.UNKNOWN, f"`{found[0]}` can switch checks off")
    elif is_rust and any(map(_RUST_MODULE.match, change.removed.values())):
        yield OracleDoubt(Weight.UNKNOWN, "it drops a module, and with it any tests in that")
