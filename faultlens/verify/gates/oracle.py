"""The patch may add tests, but may not change what an existing test checks or how it is run."""

import posixpath
import re
from collections.abc import Collection, Iterator

from faultlens.code.roles import is_test_path
from faultlens.execution.results import Result
from faultlens.git.repository import Tree
from faultlens.verify.additions import can_compare, weakenings
from faultlens.verify.additions.python import changed_doctests
from faultlens.verify.objections import RejectedError
from faultlens.verify.runner_settings import helpers_named_in, is_manifest, settings_in
from faultlens.verify.trial import Trial
from faultlens.wording import some

_RUNNER_MODULES = {"pytest", "_pytest", "pluggy", "unittest", "doctest", "faultlens_collector"}
_RUNNER_PACKAGES = re.compile(
    r"(^|/)(node_modules|(java|kotlin)/(junit|org/(junit|opentest4j|hamcrest|assertj|mockito)))/"
)
_NAMES_HELPERS = re.compile(r"(^|/)(package\.json|(jest|vitest|vite)\.config\.\w+)$")


def oracle_intact(trial: Trial) -> str:
    bench = trial.bench
    oracle = Oracle(
        bench.clone.tree(bench.head.tree),
        bench.run(bench.head, None).results.values(),
        bench.runner.command,
        trial.case.subject.folder,
    )
    lent = tuple(f"{path}/" for path in bench.workspace.files.lent)
    if covering := [path for path in trial.changed if f"{path}/".startswith(lent)]:
        raise RejectedError(f"{some(covering)}: it would replace the installed environment")
    after = bench.clone.tree(trial.patched.tree)
    if objections := [
        f"{path}: {objection}"
        for path in trial.changed
        for objection in oracle.objections(path, after.read(path))
    ]:
        raise RejectedError(some(objections))
    if added := list(filter(oracle.is_test, trial.changed)):
        return f"it only adds to the tests, in {some(added)}"
    return "it touches no test and no test configuration"


class Oracle:
    """All that decides whether the tests of one commit pass, other than the product itself."""

    def __init__(self, tree: Tree, results: Collection[Result], command: str, folder: str) -> None:
        self._tree = tree
        self._documented = {result.path for result in results if result.is_doctest}
        # Tests can stand in files of any name, so the runner's word counts beside the convention.
        # An error of a whole file may have the product's path. Then that path is not its id.
        held = {
            r.path for r in results if not r.is_doctest and (r.scope == "test" or r.path == r.test)
        }
        words = _words(command)
        named = [(folder, word) for word in [*words, *["Makefile"] * ("make" in words)]]
        for path in filter(_NAMES_HELPERS.search, tree.entries):
            helpers = helpers_named_in(path, tree.read(path) or b"")
            named += ((posixpath.dirname(path), word) for word in helpers)
        run = {posixpath.normpath(posixpath.join(*place)) for place in named} - self._documented
        # `mvn -f pom.xml` runs a manifest, of which only the settings for tests are protected.
        self._tests = held | {path for path in run if path in tree and not is_manifest(path)}

    def is_test(self, path: str) -> bool:
        return is_test_path(path) or path in self._tests

    def objections(self, path: str, new: bytes | None) -> Iterator[str]:
        """To giving a file this content. None removes it."""
        old = self._tree.read(path)
        governs_tests = old is not None or not is_manifest(path) or self._has_tests_below(path)
        if governs_tests and settings_in(path, old) != settings_in(path, new):
            yield "it changes how the tests are run"
        elif old is None:
            yield from self._new_file(path, new or b"")
        elif not self.is_test(path):
            if path in self._documented and changed_doctests(path, old, new or b""):
                yield "a doctest is changed"
        elif new is None:
            yield "it is removed"
        elif can_compare(path) and "testdata" not in path.split("/"):
            yield from weakenings(path, old, new)
        else:
            yield "tests read or run this file, and it is changed"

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


def _words(command: str) -> list[str]:
    """Quoted text counts both whole and word by word. Unlike `shlex`, this takes any text."""
    quoted = re.findall(r"""(["'])(.*?)\1""", command)
    words = re.findall(r"""(?:\\.|[^\s"';&|()<>])+""", command)
    return [*(text for _, text in quoted), *(word.replace("\\ ", " ") for word in words)]
