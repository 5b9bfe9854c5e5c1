"""How pytest's node ids appear in its JUnit reports.

A dot in `classname` may stand for `/`, `::` or itself, so an id cannot be read back from a report.
It is found by mapping the ids that could exist, and seeing which one fits.
"""

import re
from collections import defaultdict
from functools import cache, cached_property

from faultlens.core.git.repository import Tree
from faultlens.core.source.roles import is_test_path
from faultlens.ingest.xml_documents import spell_forbidden
from faultlens.store.rows.tests import TestRecord

_XDIST_GROUP = re.compile(r"@[^\]/:]*$")


def junit_names(node_id: str) -> tuple[str, str]:
    """The `classname` and `name` that pytest writes. The reverse mapping is ambiguous."""
    address, bracket, parameters = node_id.partition("[")
    file, *scopes = address.split("::")
    *classname, name = _dotted(file), *scopes
    return ".".join(classname), spell_forbidden(f"{name}{bracket}{parameters}")


def without_group(name: str) -> str:
    """xdist's `--dist loadgroup` appends `@group` to an id, and pytest cannot select by that."""
    return _XDIST_GROUP.sub("", name) if "@" in name else name


def scope_in(file: str, classname: str) -> str | None:
    """The start of the node ids that have this `classname`, if they can be in that file."""
    module = _dotted(file)
    if not f"{classname}.".startswith(f"{module}."):
        return None
    return file + classname.removeprefix(module).replace(".", "::")


class PytestScopes:
    """Finds the file and class behind a `classname` among the Python files of a commit."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._scope = cache(self._find)

    def node_id(self, record: TestRecord) -> str | None:
        """The node id of a record that has only the names of a JUnit report."""
        is_pytest, name = record.runner == "pytest", record.name or ""
        if is_pytest and record.scope == "file" and record.test_name == name:
            return self._scope(name, tests_only=False)
        if not record.classname or record.test_name != f"{record.classname}::{name}":
            return None
        # pytest's suite can be renamed, so any report counts where it looks like one of pytest's.
        if not is_pytest and not name.startswith("test"):
            return None
        scope = self._scope(record.classname, tests_only=not is_pytest)
        return scope and f"{scope}::{name}"

    def _find(self, classname: str, *, tests_only: bool) -> str | None:
        """Such as `tests/test_cart.py::TestTotal`. None unless exactly one fits."""
        parts = classname.split(".")
        fits = [
            (scope, path)
            for end in range(1, len(parts) + 1)
            for file, path in self._modules.get(".".join(parts[:end]), ())
            if (scope := scope_in(file, classname)) and (not tests_only or is_test_path(path))
        ]
        scopes = {scope for scope, _ in fits}
        if len(scopes) > 1:
            scopes = {scope for scope, path in fits if self._can_hold(path, scope)}
        return scopes.pop() if len(scopes) == 1 else None

    def _can_hold(self, path: str, scope: str) -> bool:
        classes = scope.split("::")[1:]
        return not classes or classes[0].encode() in (self._tree.read(path) or b"")

    @cached_property
    def _modules(self) -> dict[str, list[tuple[str, str]]]:
        """Ids start at pytest's root, which may be any folder, so each file has several names."""
        modules = defaultdict(list)
        for path in self._tree.entries:
            file = path if path.endswith(".py") else ""
            while file:
                modules[_dotted(file)].append((file, path))
                file = file.partition("/")[2]
        return modules


def _dotted(file: str) -> str:
    return file.replace("/", ".").removesuffix(".py")
