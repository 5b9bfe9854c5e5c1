"""Finds the project's line through which a failing test reaches a package."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from faultlens.cases.models import Case
from faultlens.cases.repair import CallSite
from faultlens.core.errors import CannotRunError
from faultlens.core.git.repository import Tree
from faultlens.core.source.roles import is_test_path
from faultlens.execution.executor import TestExecutor
from faultlens.execution.packages.installed import Package
from faultlens.reproduce.imports import any_module, imported_names, without_imports
from faultlens.reproduce.test_outcomes import selection


def call_site(
    executor: TestExecutor, case: Case, name: str, loaded: Sequence[Package]
) -> CallSite | None:
    """The line from which the error came, or else the first that ran and uses what it imports."""
    tree = executor.clone.tree(executor.head.tree)
    for modules in _ways_in(name, loaded):
        for path, line in _callers(executor, case, tree, modules):
            if source := "".join(tree.lines(path)[line - 1 : line]).strip():
                return CallSite(path=path, line=line, source=source)
    return None


def _ways_in(name: str, loaded: Sequence[Package]) -> Iterator[set[str]]:
    """The names that it is imported by, then those of packages that need it."""
    names = {name}
    # Maven's group is mostly the Java package, and Rust spells a crate with underscores.
    modules = {name.partition(":")[0], name.replace("-", "_")}
    while True:
        modules |= {module for p in loaded if p.name in names for module in p.modules}
        yield set(modules)
        if not (users := {p.name for p in loaded if p.needs & names} - names):
            return
        names |= users


def _callers(
    executor: TestExecutor, case: Case, tree: Tree, modules: set[str]
) -> Iterator[tuple[str, int]]:
    for raised in case.failures[0].stack.exceptions:
        has_been_inside = False
        for frame in raised.frames:
            if frame.in_repo and frame.line and has_been_inside:
                yield frame.path, frame.line
            where = f"{frame.path} {frame.function}"
            has_been_inside |= not frame.in_repo and bool(any_module(modules).search(where))
    ran: dict[str, list[int]] = {}
    with suppress(CannotRunError):
        traced = executor.run(executor.head, selection(case.targets), trace=True)
        ran = next((result.lines for result in traced.results.values() if result.lines), {})
    suspects = [suspect.path for suspect in (case.ranking.suspects if case.ranking else ())]
    for path in sorted(dict.fromkeys([*suspects, *ran]), key=is_test_path):
        text = tree.text(path)
        uses = any_module({*modules, *imported_names(text, modules)} - {"*"})
        for number, line in enumerate(without_imports(text).split("\n"), 1):
            is_comment = line.lstrip().startswith(("#", "//", "*", "/*"))
            if uses.search(line) and not is_comment and (not ran or number in ran.get(path, ())):
                yield path, number
