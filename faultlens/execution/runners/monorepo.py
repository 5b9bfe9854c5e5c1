"""Finds the folders of a monorepo whose tests are each run on their own."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from faultlens.core.git.repository import Tree
from faultlens.core.source.makefile import Makefile
from faultlens.core.source.packages import SHOWCASE, Package, Packages
from faultlens.execution.runners.node.manifest import PackageJson

# These make one suite of the packages below them, though they are no package's manifest.
_JOINS = {"go": ("go.work",), "jvm": ("settings.gradle", "settings.gradle.kts")}
_DELEGATES = re.compile(r"\bcd\b|\s-C\b|--(prefix|dir|cwd)\b")


def suite_folders(tree: Tree, top: str) -> list[str]:
    """The folders at or below `top` that between them run all its tests. Never empty."""
    packages, start = Packages(tree), PurePosixPath(top)
    within = [
        package
        for package in packages
        if (folder := PurePosixPath(package.folder)).is_relative_to(start)
        if not SHOWCASE.search(str(folder.relative_to(start)))
    ]
    folders = {
        folder
        for ecosystem in {package.ecosystem for package in within}
        for folder in _suites(tree, packages, Package(top, ecosystem), within)
    }
    makefile = Makefile.of(tree, top)
    recipe = "\n".join(makefile.commands([makefile.test_target])) if makefile.test_target else ""
    # Tests of a language that has no packages to go by.
    has_sources = any(path.endswith((".c", ".cc", ".cpp")) for path in tree.entries)
    if str(start / "CMakeLists.txt") in tree or (
        recipe and has_sources and not _DELEGATES.search(recipe)
    ):
        folders.add(top)
    return sorted(folders) or [top]


def languages_side_by_side(tree: Tree, folder: str) -> list[str]:
    """Those of a folder that has the tests of a Node front end beside those of its back end."""
    packages = Packages(tree)
    found = [
        package.ecosystem
        for package in packages
        if package.folder == folder and package in packages.around(folder, package.ecosystem)
        if packages.test_files(package)
    ]
    has_both = "node" in found and len(found) > 1 and PackageJson.of(tree, folder).has_test_script
    return found if has_both else []


def _suites(tree: Tree, packages: Packages, here: Package, within: list[Package]) -> Iterator[str]:
    below = [p for p in within if p.ecosystem == here.ecosystem and p != here]
    below = [package for package in below if here.holds(package.folder)]
    has_manifest = packages.around(here.folder, here.ecosystem)[:1] == [here]
    has_tests = bool(packages.test_files(here)) and (has_manifest or here.ecosystem == "python")
    joins = (str(PurePosixPath(here.folder, name)) for name in _JOINS.get(here.ecosystem, ()))
    runs_all = any(path in tree for path in joins)
    if here.ecosystem == "node":
        has_script = PackageJson.of(tree, here.folder).has_test_script
        has_tests |= has_script
        scripted = any(PackageJson.of(tree, p.folder).has_test_script for p in below)
        is_root = PackageJson.of(tree, here.folder).has_workspaces
        runs_all = has_script if is_root and scripted else has_manifest and not scripted
    elif here.ecosystem == "python":
        runs_all = has_tests
    elif here.ecosystem != "go":
        runs_all |= has_manifest
    if has_tests or (runs_all and any(map(packages.test_files, below))):
        yield here.folder
    for package in [] if runs_all else below:
        if not any(other != package and other.holds(package.folder) for other in below):
            yield from _suites(tree, packages, package, below)
