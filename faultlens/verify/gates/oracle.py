"""The patch may add tests, but may not change what an existing test checks or how it is run."""

import configparser
import shlex
import tomllib
from collections.abc import Iterator
from pathlib import PurePosixPath

from faultlens.code.roles import is_test_path
from faultlens.verify.python_tests import changed_doctests, weakenings
from faultlens.verify.trial import RejectedError, Trial
from faultlens.wording import some

_RUNNER_FILES = {
    "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml",
    "sitecustomize.py", "usercustomize.py",
}  # fmt: skip
_RUNNER_MODULES = {"pytest", "_pytest", "pluggy", "unittest", "doctest", "faultlens_collector"}


def oracle_intact(trial: Trial) -> str:
    clone, bench = trial.bench.clone, trial.bench
    before, after = clone.tree(bench.head.tree), clone.tree(trial.patched.tree)
    # Tests can stand in files of any name, so the runner's word counts beside the convention.
    results = bench.run(bench.head, None).results.values()
    folder = PurePosixPath(trial.case.subject.folder)
    holders = {r.path for r in results if r.scope == "test" and not r.is_doctest}
    documented = {result.path for result in results if result.is_doctest}
    commanded = {str(folder / word) for word in shlex.split(bench.runner.command)}
    if "make" in shlex.split(bench.runner.command):
        commanded.add(str(folder / "Makefile"))

    objections: list[str] = []
    for path in trial.changed:
        old, new = before.read(path), after.read(path)
        if is_test_path(path) or path in holders or (path in commanded and old is not None):
            found = _test_file(path, old, new)
        else:
            found = _product_file(path, old, new, has_doctests=path in documented)
        objections += (f"{path}: {objection}" for objection in found)
    if objections:
        raise RejectedError(some(objections))
    if added := list(filter(is_test_path, trial.changed)):
        return f"it only adds to the tests, in {some(added)}"
    return "it touches no test and no test configuration"


def _test_file(path: str, old: bytes | None, new: bytes | None) -> Iterator[str]:
    if new is None:
        yield "it is removed"
    elif path.endswith(("conftest.py", "__init__.py") if old is None else ".py"):
        yield from weakenings(old or b"", new)
    elif old is not None:
        yield "tests read or run this file, and it is changed"
    else:
        yield from _product_file(path, old, new, has_doctests=False)


def _product_file(
    path: str, old: bytes | None, new: bytes | None, *, has_doctests: bool
) -> Iterator[str]:
    file = PurePosixPath(path)
    if (
        file.name in _RUNNER_FILES
        or file.suffix == ".pth"
        or _pytest_settings(file, old) != _pytest_settings(file, new)
    ):
        yield "it changes how the tests are run"
    elif (
        old is None
        and path.removeprefix("src/").partition("/")[0].removesuffix(".py") in _RUNNER_MODULES
    ):
        yield "it would be imported in place of the test runner"
    elif has_doctests and changed_doctests(path, old or b"", new or b""):
        yield "a doctest is changed"


def _pytest_settings(file: PurePosixPath, content: bytes | None) -> object:
    text = (content or b"").decode("utf-8-sig", errors="replace")
    try:
        if file.name == "pyproject.toml":
            return tomllib.loads(text).get("tool", {}).get("pytest")
        if file.name in ("setup.cfg", "tox.ini"):
            parser = configparser.ConfigParser(interpolation=None, strict=False)
            parser.read_string(text)
            return [dict(parser[name]) for name in parser if "pytest" in name]
    except (tomllib.TOMLDecodeError, configparser.Error):
        return text
    return None
