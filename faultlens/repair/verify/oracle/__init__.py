"""All that decides whether the tests of one commit pass, other than the product itself."""

import posixpath
import re
from collections.abc import Collection, Iterator
from functools import cached_property

from faultlens.core.decoding import decode
from faultlens.core.git.repository import Tree
from faultlens.core.source.roles import is_test_path
from faultlens.core.source.symbols import is_source
from faultlens.core.stacks.diagnostics import is_diagnostic
from faultlens.execution.results import TestResult
from faultlens.repair.verify.additions import can_compare, weakenings
from faultlens.repair.verify.additions.lines import only_adds_lines
from faultlens.repair.verify.additions.python import changed_doctests
from faultlens.repair.verify.changes import ChangedFile
from faultlens.repair.verify.oracle.checks import changes_checks, silences
from faultlens.repair.verify.oracle.evasions import evasions
from faultlens.repair.verify.oracle.inline import inline_tests, inline_weakenings
from faultlens.repair.verify.oracle.runner_settings import (
    changes_settings,
    helpers_named_in,
    is_manifest,
)
from faultlens.repair.verify.oracle.scripts import Scripts, is_named_as_a_test, reads_as_a_test
from faultlens.repair.verify.oracle.unread import COMPILED, SCRIPT, OracleDoubt, Unread, Weight

_RUNNER_MODULES = {"pytest", "_pytest", "pluggy", "unittest", "doctest", "faultlens_collector"}
_RUNNER_PACKAGES = re.compile(
    r"(^|/)(node_modules|(java|kotlin)/(junit|org/(junit|opentest4j|hamcrest|assertj|mockito)))/"
)
_NAMES_HELPERS = re.compile(r"(^|/)(package\.json|((jest|vitest|vite)\.config|\.mocharc)\.\w+)$")


class Oracle:
    def __init__(
        self, tree: Tree, results: Collection[TestResult], command: str, folder: str
    ) -> None:
        self._tree, self._scripts = tree, Scripts(tree, command, folder)
        errors = (result.stack.exceptions[0] for result in results if result.stack)
        # A build that is red from a diagnostic has the checker for its test.
        self._is_checked = any(map(is_diagnostic, errors))
        self._documented = {result.path for result in results if result.is_doctest}
        if "doctest" in self._scripts.text:
            self._documented |= self._scripts.named
        # Tests can stand in files of any name, so the runner's word counts beside the convention.
        # An error of a whole file may have the product's path. Then that path is not its id.
        self._held = {
            r.path
            for r in results
            if r.path and not r.is_doctest and (r.scope == "test" or r.path == r.test)
            # A command that is itself the test has the path of whatever file it names first.
            if r.path not in self._scripts.named or r.classname or "::" in r.test
        }
        self._set_up = set(self._scripts.oracles)
        self._named, self._direct = set(self._scripts.named), set(self._scripts.direct)
        for path in filter(_NAMES_HELPERS.search, tree.entries):
            place = posixpath.dirname(path)
            set_up, scripts = helpers_named_in(path, tree.read(path) or b"")
            named = [posixpath.normpath(posixpath.join(place, word)) for word in set_up]
            self._set_up.update(name + end for name in named for end in ("", ".js", ".ts"))
            theirs = Scripts(tree, scripts, place)
            self._set_up |= theirs.oracles
            self._named |= theirs.named
            self._direct |= theirs.direct
        self._unread = Unread(tree, self.is_test, self._scripts.text)

    def is_test(self, path: str) -> bool:
        """Whether the whole file belongs to the tests."""
        if is_test_path(path) or path in self._set_up:
            return True
        if path not in self._held and path not in self._named:
            return False
        if self._is_mixed(path) or is_manifest(path):
            return False
        if path in self._held:
            return True
        content = self._tree.read(path) or b""
        if COMPILED.search(path):
            # A compiler is given the product's files as well.
            return "test" in path.lower() or (b"main" in content and b"assert" in content)
        if not _is_script(path, content) or path in self._documented:
            return False
        # A test script names the program that it tests, whose code may well assert things.
        is_run_as_one = path in self._direct or path.endswith(".sh")
        return is_named_as_a_test(path) or (is_run_as_one and reads_as_a_test(content))

    def objections(self, path: str, new: bytes | None, old: bytes | None = None) -> Iterator[str]:
        """The reasons against giving a file this content, where None removes it.

        `old` replaces what it had.
        """
        old = self._tree.read(path) if old is None else old
        if self._changes_settings(path, old, new):
            yield "it changes how the tests are run"
        elif self._is_checked and old is not None and silences(old, new):
            yield "it silences the checker that fails"
        elif old is None:
            yield from self._new_file(path, new or b"")
        elif not self.is_test(path):
            if path in self._documented and changed_doctests(path, old, new or b""):
                yield "a doctest is changed"
            if not path.endswith(".py") or path in self._held or path in self._named:
                yield from inline_weakenings(path, old, new or b"")
        elif new is None:
            yield "it is removed"
        elif self._can_compare(path):
            yield from weakenings(path, old, new)
        elif not only_adds_lines(old, new):
            yield "tests read or run this file, and it is changed"

    def only_changes_expectations(self, change: ChangedFile) -> bool:
        """Whether what is held against a change is about what tests check, and not how they run."""
        path, old, new = change.path, change.old, change.new
        if old is None or self._changes_settings(path, old, new):
            return False
        return not (self._is_checked and (silences(old, new) or changes_checks(path, old, new)))

    def evasions(self, change: ChangedFile) -> Iterator[OracleDoubt]:
        """What is held against a change even where expectations may change."""
        path, old, new = change.path, change.old or b"", change.new or b""
        if not self.is_test(path):
            old, new = inline_tests(path, old), inline_tests(path, new)
        if self._can_compare(path):
            yield from evasions(path, old, new)

    def doubts(self, change: ChangedFile) -> Iterator[OracleDoubt]:
        """What is doubtful about a change that there is no objection to."""
        path, old = change.path, change.old
        if self._is_checked and changes_checks(path, old, change.new):
            yield OracleDoubt(Weight.LIKELY, "it changes what the compiler or a checker looks for")
        if self.is_test(path):
            if old is not None and not self._can_compare(path):
                yield OracleDoubt(
                    Weight.UNKNOWN, "it gains lines, whose effect on the tests is unknown"
                )
            return
        yield from self._unread.doubts(change)
        if old is None:
            return
        if path in self._named and _is_script(path, old) and self._may_be_the_test(path, old):
            yield OracleDoubt(Weight.UNKNOWN, "the test command runs it, so it may be a test")
        elif (
            b">>>" in old and self._has_doctests and changed_doctests(path, old, change.new or b"")
        ):
            yield OracleDoubt(
                Weight.UNKNOWN, "it changes an example, which may be run as a doctest"
            )

    def _changes_settings(self, path: str, old: bytes | None, new: bytes | None) -> bool:
        governs_tests = old is not None or not is_manifest(path) or self._has_tests_below(path)
        return governs_tests and changes_settings(path, old, new, self._scripts.goals)

    def _may_be_the_test(self, path: str, content: bytes) -> bool:
        if self._is_mixed(path) or path in self._documented:
            return False
        has_others = self._held or any(map(self.is_test, self._named))
        return path in self._direct or reads_as_a_test(content) or not has_others

    @cached_property
    def _has_doctests(self) -> bool:
        """Whether anything in the repository asks for them."""
        files = [p for p in self._tree.entries if p.endswith((".py", ".toml", ".ini", ".cfg"))]
        self._tree.prefetch(files)
        return any(b"doctest" in (self._tree.read(path) or b"") for path in files)

    def _is_mixed(self, path: str) -> bool:
        """Whether it holds both tests and the code that they test."""
        content = self._tree.read(path) or b""
        if not (tests := inline_tests(path, content)):
            return False
        if not path.endswith(".py"):
            return True
        # A file of tests has helpers too, but takes what it tests from elsewhere.
        imported = re.findall(r"(?m)^\s*(?:from|import) +\.*(\w*)", decode(content))
        ours = {part.removesuffix(".py") for file in self._tree.entries for part in file.split("/")}
        defined = re.findall(rb"(?m)^(?:def|class) (?!_?[tT]est)(\w+)", content)
        return ours.isdisjoint(imported) and any(name + b"(" in tests for name in defined)

    def _can_compare(self, path: str) -> bool:
        return can_compare(path) and "testdata" not in path.split("/")

    def _new_file(self, path: str, new: bytes) -> Iterator[str]:
        module = path.removeprefix("src/").partition("/")[0].removesuffix(".py")
        if module in _RUNNER_MODULES or _RUNNER_PACKAGES.search(path):
            yield "it would be imported in place of the test runner"
        elif not is_test_path(path):
            return
        elif path.endswith(("conftest.py", "__init__.py")):
            # These are loaded for the existing tests too.
            yield from weakenings(path, b"", new)
        elif (twin := path.replace("src/test/", "src/main/")) in self._tree:
            yield f"the tests would find it in place of {twin}"
        elif can_compare(path) and self._has_tests_below(path):
            yield from weakenings(path, None, new)

    def _has_tests_below(self, path: str) -> bool:
        folder = path.removesuffix(posixpath.basename(path))
        return any(file.startswith(folder) and self.is_test(file) for file in self._tree.entries)


def _is_script(path: str, content: bytes) -> bool:
    is_code = is_source(path) or SCRIPT.search(path) or content.startswith(b"#!")
    return bool(is_code) and not COMPILED.search(path)
