"""The packages of a repository, and which of them a change can affect."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import PurePosixPath

from faultlens.core.git.repository import Tree
from faultlens.core.source.roles import is_prose, is_test_path

_MANIFESTS = {
    "python": ("pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "manage.py"),
    "node": ("package.json",),
    "go": ("go.mod",),
    "jvm": ("pom.xml", "build.gradle", "build.gradle.kts"),
    "rust": ("Cargo.toml",),
}
_SUFFIXES = {
    "python": ".py",
    "node": ".js .jsx .mjs .cjs .ts .tsx .mts .cts .vue .svelte",
    "go": ".go",
    "jvm": ".java .kt .groovy .scala",
    "rust": ".rs",
}
_BY_MANIFEST = {name: kind for kind, names in _MANIFESTS.items() for name in names}
_BY_SUFFIX = {suffix: kind for kind, listed in _SUFFIXES.items() for suffix in listed.split()}
# Where a manifest states the name that others depend on it by.
_NAME = re.compile(
    r"""^\s*(?:name\s*=\s*["']?|module\s+)([\w@./-]+)|"name"\s*:\s*"([^"]+)"|<artifactId>([^<]+)""",
    re.MULTILINE,
)
_PARENT = re.compile(r"<parent>.*?</parent>", re.DOTALL)
_HOLDS_TESTS = re.compile(
    r"(^|/)(test[^/]*\.py|[^/]*_test\.(py|go)|([^/]*[._-])?(test|spec)\.[cm]?[jt]sx?"
    r"|(test|__tests__)/[^/]+\.[cm]?[jt]sx?|(Test\w*|\w*(Tests?|TestCase|Spec))\.(java|kt|groovy|scala))$"
)
_RUST_TEST = re.compile(r"#\[[\w:]*test\b")
_RELATIVE_IMPORT = re.compile(r"""["'](\.\.?/[^"'\n]*)["']""")
# These use the project as an outsider would, often with an environment of their own.
SHOWCASE = re.compile(r"(^|/)(examples?|samples?|demos?|docs?|benchmarks?|templates?)(/|$)")
_FOREIGN = re.compile(r"(^|/)(node_modules|_?vendor|third[-_]party|testdata|fixtures)/")


@dataclass(frozen=True, order=True)
class Package:
    """A folder with a manifest. Code that is below none belongs to one at the root."""

    folder: str
    ecosystem: str

    def holds(self, path: str) -> bool:
        return PurePosixPath(path).is_relative_to(self.folder)

    def __str__(self) -> str:
        return f"the root's {self.ecosystem} code" if self.folder == "." else self.folder


class Packages:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._nearest = cache(lambda at, kind: [*self.around(at, kind), Package(".", kind)][0])
        self._manifests: defaultdict[Package, list[str]] = defaultdict(list)
        for path in tree.entries:
            kind = _BY_MANIFEST.get(posixpath.basename(path))
            if kind and not is_test_path(path) and not _FOREIGN.search(path):
                self._manifests[Package(posixpath.dirname(path) or ".", kind)].append(path)

    def __iter__(self) -> Iterator[Package]:
        return iter(self._files)

    def owner(self, path: str) -> Package | None:
        """The package that holds a source file or a manifest. None for any other file."""
        folder, name = posixpath.split(path)
        kind = _BY_MANIFEST.get(name) or _BY_SUFFIX.get(posixpath.splitext(name)[1])
        return self._nearest(folder, kind) if kind else None

    def around(self, folder: str, ecosystem: str) -> list[Package]:
        """The packages in a folder and above it, the nearest first."""
        start = PurePosixPath(folder)
        places = (Package(str(place), ecosystem) for place in (start, *start.parents))
        return [package for package in places if package in self._manifests]

    def edited(self, paths: Iterable[str]) -> set[Package]:
        found: set[Package] = set()
        for path in paths:
            found.update([owner] if (owner := self.owner(path)) else self._readers(path))
        return found

    def affected(self, paths: Collection[str]) -> list[Package]:
        """The packages that are edited, then those that depend on one, directly or not."""
        found = sorted(self.edited(paths))
        used = sorted(self.edited(path for path in paths if not is_test_path(path)))
        for package in used:
            used += [p for p in self._files if p not in used and self._uses(p, package)]
        return list(dict.fromkeys([*found, *used]))

    def test_files(self, package: Package) -> list[str]:
        files = self._files.get(package, [])
        if package.ecosystem == "rust":
            return [path for path, source in self._read(files) if _RUST_TEST.search(source)]
        return [path for path in files if is_test_path(path) and _HOLDS_TESTS.search(path)]

    @cached_property
    def _files(self) -> dict[Package, list[str]]:
        found = defaultdict(list)
        for path in self._tree.entries:
            if not _FOREIGN.search(path) and (package := self.owner(path)):
                found[package].append(path)
        return dict(sorted(found.items()))

    def _readers(self, path: str) -> list[Package]:
        """Of a file that is not code: the packages that name it, and else those nearest to it."""
        if is_prose(path):
            return []
        around = [package for package in self._files if package.holds(path)]
        depth = max((len(PurePosixPath(package.folder).parts) for package in around), default=0)
        nearest = [p for p in around if len(PurePosixPath(p.folder).parts) == depth]
        name = posixpath.basename(path)
        naming = [
            package
            for package, files in self._files.items()
            if any(name in source for _, source in self._read(files))
        ]
        return naming if set(naming) & set(nearest) else [*naming, *nearest]

    def _uses(self, user: Package, used: Package) -> bool:
        """By its manifest, or by an import: in a workspace, a dependency often goes undeclared."""
        if user.ecosystem != used.ecosystem:
            return False
        if user.ecosystem == "jvm" and used.holds(user.folder):
            # A module inherits from the build above it.
            return True
        names = [re.sub(r"\\?[-_]", "[-_]", re.escape(name)) for name in self._names(used)]
        named = re.compile(rf"(?<![\w-])({'|'.join(names) or '(?!)'})(?![\w-])", re.IGNORECASE)
        if any(named.search(source) for _, source in self._read(self._manifests.get(user, []))):
            return True
        sources = self._read(self._files[user])
        if user.ecosystem == "python":
            modules = "|".join(map(re.escape, self._modules(used))) or "(?!)"
            imported = re.compile(rf"^\s*(from|import)\s[\w\s,.]*?\b({modules})\b", re.MULTILINE)
            return any(imported.search(source) for _, source in sources)
        quoted = re.compile(rf"""["']({"|".join(names) or "(?!)"})["'/]""")
        return user.ecosystem in ("node", "go") and any(
            quoted.search(source) or used in self._imported_by_path(path, source)
            for path, source in sources
        )

    def _names(self, package: Package) -> Iterator[str]:
        for _, source in self._read(self._manifests.get(package, [])):
            if found := _NAME.search(_PARENT.sub("", source)):
                yield found[1] or found[2] or found[3]
        if package.ecosystem == "jvm" and package.folder != ".":
            # Gradle knows a project by its folder.
            yield posixpath.basename(package.folder)

    def _modules(self, package: Package) -> set[str]:
        """The top-level names that a Python package is imported by."""
        files = (path for path in self._files.get(package, []) if not is_test_path(path))
        inside = (re.sub(r"^(src|lib)/", "", posixpath.relpath(p, package.folder)) for p in files)
        return {path.partition("/")[0].removesuffix(".py") for path in inside} - {"setup"}

    def _imported_by_path(self, path: str, source: str) -> Iterator[Package | None]:
        for target in _RELATIVE_IMPORT.findall(source):
            place = posixpath.normpath(posixpath.join(posixpath.dirname(path), target))
            yield self.owner(f"{place}/index.js")

    def _read(self, paths: list[str]) -> Iterator[tuple[str, str]]:
        self._tree.prefetch(paths)
        return ((path, self._tree.text(path)) for path in paths)
