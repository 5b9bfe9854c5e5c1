"""What a Python project's files say about how it is imported and tested."""

import re
import sys
from collections import defaultdict
from pathlib import PurePosixPath

from faultlens.core.git.repository import Tree
from faultlens.core.source.roles import is_test_path

PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini", "manage.py")
_REQUIREMENTS = re.compile(
    r"(^|/)(tox\.ini|noxfile\.py|pyproject\.toml|setup\.(py|cfg)|Pipfile|environment\.ya?ml|[^/]*requirements[^/]*\.(txt|in)"
    r"|requirements/[^/]+\.(txt|in))$"
)
# Python imports the last two before the project's folder is on its path.
_NEVER_THE_PROJECTS = {
    "__main__", "__init__", *sys.stdlib_module_names, "sitecustomize", "usercustomize",
}  # fmt: skip
# How setuptools, Poetry, Hatch, uv and maturin are told where the packages are.
_SOURCE_FOLDER = re.compile(
    r"""(?:\b(?:where|from|sources|python-source|module-root)\s*=|package[-_]dir\s*=[\s{"':=]*)"""
    r"""[\s\["']*(\w[\w/-]*)|\bpackages\s*=\s*\[\s*["']([\w/-]+)/\w+["']"""
)
_PYTEST_SECTION = re.compile(rb"^\[(tool[.:])?pytest", re.MULTILINE)
_NEEDS_PYTEST = re.compile(rb"^(import pytest|from pytest |def test|async def test)", re.MULTILINE)


def importable(tree: Tree) -> dict[str, dict[str, set[str]]]:
    """Top-level name, to folder that it can be imported from, to its files under that folder."""
    files = [PurePosixPath(path) for path in tree.entries if not is_test_path(path)]
    projects = {PurePosixPath(), *(file.parent for file in files if file.name in PROJECT_FILES)}
    roots = {project / inner for project in projects for inner in ("", "src", "lib")}
    for file in (file for file in files if file.name in PROJECT_FILES):
        named = _SOURCE_FOLDER.findall(tree.text(str(file)))
        roots |= {file.parent / (one or other) for one, other in named}
    roots = {root for root in roots if str(root / "__init__.py") not in tree}
    found: defaultdict[str, dict[str, set[str]]] = defaultdict(dict)
    for file in files:
        root = next((parent for parent in file.parents if parent in roots), None)
        if file.suffix == ".py" and root is not None:
            inside = file.relative_to(root)
            name = inside.parts[0].removesuffix(".py")
            if name.isidentifier() and name not in _NEVER_THE_PROJECTS:
                found[name].setdefault(str(root), set()).add(str(inside))
    return dict(found)


def is_for_djangos_runner(tree: Tree, folder: str) -> bool:
    """Whether it has a manage.py, and nothing that would set Django up for pytest."""
    base = PurePosixPath(folder)
    names = ("pytest.ini", "pytest.toml", "pyproject.toml", "setup.cfg", "tox.ini")
    settings = (str(place / name) for place in (base, *base.parents) for name in names)
    return (
        str(base / "manage.py") in tree
        and "django" in tree.text(str(base / "manage.py")).lower()
        and not any(PurePosixPath(path).name == "conftest.py" for path in tree.entries)
        and not any(_PYTEST_SECTION.search(tree.read(path) or b"") for path in settings)
    )


def unittest_arguments(tree: Tree, folder: str) -> list[str] | None:
    """How to run the tests without pytest. None if they are written for it."""
    base = PurePosixPath(folder)
    if str(base / "manage.py") in tree:
        return ["manage.py", "test"]
    tests = [
        path
        for path in tree.entries
        if PurePosixPath(path).match("test*.py") and PurePosixPath(path).is_relative_to(base)
    ]
    tree.prefetch(tests)
    if any(_NEEDS_PYTEST.search(tree.read(path) or b"") for path in tests):
        return None
    # Discovery does not enter a folder that is not a package.
    for name in ("tests", "test"):
        inside = any(PurePosixPath(path).parent == base / name for path in tests)
        if inside and str(base / name / "__init__.py") not in tree:
            return ["-m", "unittest", "discover", "-s", name]
    return ["-m", "unittest", "discover"]


def declaring_file(tree: Tree, module: str) -> str | None:
    """The file in which the project asks for a package of about this name."""
    spelling = re.sub(r"[-_.]+", "[-_.]", re.sub(r"[^\w.-]", "", module))
    pattern = re.compile(rf"(?im)(^|[\"'\s])(py|python-)?{spelling}\s*($|[\"'=<>~!\[;,])".encode())
    listings = filter(_REQUIREMENTS.search, tree.entries)
    return next((path for path in listings if pattern.search(tree.read(path) or b"")), None)
