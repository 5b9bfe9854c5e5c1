"""The installed Python and Node packages that a run loaded on the project's behalf."""

import importlib.metadata
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from faultlens.execution.packages.installed import Package, normal_name, package_json

_IN_PYTHON = re.compile(r"(.*/(?:site|dist)-packages)/(\w+)(?:/.*)?(?:\.[\w-]+)?\.(?:pyc?|so)")
# A package may be all data. Its package.json is also read by whatever only looks for another.
_IN_NODE = re.compile(
    r"(.*/node_modules/(?:@[^/]+/)?[^/.][^/]*)/.*(?:\.(?:[cm]?[jt]s|node|wasm)|(?<!/package)\.json)"
)
_YARNS_ARCHIVE = re.compile(r".*-npm-\d[^/]*\.zip")
_IMPORT = re.compile(r"""\b(?:import|from|require\()\s*["']?((?:@[\w.-]+/)?\w[\w-]*)""")
# What follows it are names within the module, which may be those of packages too.
_FROM = re.compile(r"(?m)^(\s*from [\w.]+) import\b")
_RUNNERS = {"pytest", "pytest-cov", "pytest-xdist", "jest", "vitest", "mocha", "jest-cli"}
# These load a module of theirs whenever Python starts.
_AT_START = {"setuptools", "coverage", "virtualenv"}


def loaded_packages(
    files: Iterable[Path], checkout: Path, sources: list[str], *, with_runner: bool = False
) -> list[Package]:
    """The packages that a run loaded. The runner's own are many, and seldom matter."""
    paths = list(map(str, files))
    packages = {*_of_python(paths), *_of_node(paths, checkout)}
    imported = {name for text in sources for name in _IMPORT.findall(_FROM.sub(r"\1", text))}
    named = {package.name for package in packages if package.modules & imported}
    named = named | _RUNNERS if with_runner else named - _RUNNERS
    runners = _with_needs(_RUNNERS | _AT_START, packages) - _with_needs(named, packages)
    return sorted((p for p in packages if p.name not in runners), key=lambda p: (p.name, p.folder))


def started_by(recipes: str, packages: list[Package]) -> list[Package]:
    """Less the Node packages whose programs the recipes do not name: a bundler loads hundreds."""
    words = set(re.findall(r"[\w-]+", recipes))

    def is_named(package: Package) -> bool:
        programs = (package_json(package.folder) or {}).get("bin")
        return not words.isdisjoint(programs if isinstance(programs, dict) else [package.name])

    return [package for package in packages if package.ecosystem != "node" or is_named(package)]


def _of_python(paths: Iterable[str]) -> Iterator[Package]:
    loaded = {found.groups() for found in map(_IN_PYTHON.fullmatch, paths) if found}
    for folder in {folder for folder, _ in loaded}:
        for installed in importlib.metadata.distributions(path=[folder]):
            listing = installed.read_text("RECORD") or installed.read_text("top_level.txt") or ""
            modules = frozenset(re.findall(r"(?m)^\w+(?=/|\.py,|\.[\w.-]*so,|$)", listing))
            # What is installed as editable comes from the commit under test.
            is_editable = '"editable"' in (installed.read_text("direct_url.json") or "")
            is_loaded = any((folder, name) in loaded for name in modules)
            if is_loaded and not is_editable and installed.metadata["Name"]:
                needs = (re.split(r"[^\w.-]", need)[0] for need in installed.requires or ())
                name = normal_name(installed.metadata["Name"])
                yield Package(
                    "python",
                    name,
                    installed.version,
                    Path(folder),
                    modules,
                    frozenset(map(normal_name, needs)),
                    is_from_registry=not installed.read_text("direct_url.json"),
                )


def _of_node(paths: list[str], checkout: Path) -> Iterator[Package]:
    inside = (_IN_NODE.fullmatch(path) for path in paths if path.startswith(f"{checkout}/"))
    linked = {Path(found[1]).resolve() for found in inside if found}
    # A link that leads out of `node_modules` leads to a package of the project's own.
    folders = {folder for folder in linked if "node_modules" in folder.parts}
    for folder in folders | set(map(Path, filter(_YARNS_ARCHIVE.fullmatch, paths))):
        if about := package_json(folder):
            name, kinds = about["name"], ("dependencies", "optionalDependencies")
            needs = frozenset(need for kind in kinds for need in about.get(kind) or ())
            yield Package("node", name, about["version"], folder, frozenset([name]), needs)


def _with_needs(names: set[str], packages: set[Package]) -> set[str]:
    while more := {need for p in packages if p.name in names for need in p.needs} - names:
        names = names | more
    return names
