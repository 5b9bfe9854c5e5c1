"""Finds the Node packages whose ignored output the tests import, and the scripts that build it."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache, partial
from pathlib import PurePosixPath

from faultlens.core.git.repository import Tree
from faultlens.core.source.roles import is_prose
from faultlens.execution.builds.step import BuildStep
from faultlens.execution.runners.node.manifest import PackageJson, package_manager, packages_in
from faultlens.execution.workspace import Workspace

_CODE = re.compile(r"\.([cm]?[jt]sx?|vue|svelte)$")
# These name the output in order to write it, or use it as an outsider would.
_NOT_LOADED = re.compile(r"(^|/)(scripts|examples?|docs?|bench\w*)/|(\.config|gulpfile)\.\w+$")
_QUOTED = re.compile(r"""["'`]([\w@.][\w@./-]*)["'`]""")
_NEVER_BUILT = re.compile(r"(^|/)(node_modules|coverage|te?mp)$")
_ENDINGS = ("", ".js", ".ts", ".json")
_BUILDS = ("build", "compile", "prepare", "prepack")
_GENERATES = ("generate", "codegen", "gen")
_COMPILER = re.compile(r"(tsc|babel|swc|esbuild|rollup|tsup)\b[^;&|]*")


def node_steps(workspace: Workspace) -> list[BuildStep]:
    """The steps that the tests of the workspace's folder need, each after those that it needs."""
    return _Repository(workspace).steps()


class _Repository:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._head = workspace.clone.tree(workspace.project.commit)
        self._packages = packages_in(self._head)
        self._by_name = {package.name: folder for folder, package in self._packages.items()}
        self._tracked = {
            str(place) for path in map(PurePosixPath, self._head.entries) for place in path.parents
        }.union(self._head.entries)
        # By blob, so that each version costs only the files that differ.
        self._quoted: dict[str, set[str]] = {}
        self._uses = lru_cache(maxsize=2)(self._find_uses)

    def steps(self) -> list[BuildStep]:
        project = self._workspace.project
        if not self._packages:
            return []
        own = self._owner(project.folder) or project.folder
        below = [f for f in self._packages if PurePosixPath(f).is_relative_to(project.folder)]
        order = self._used_by(self._head, [own, *below])
        script = PackageJson.of(self._head, own).spelled_out(project.command or "npm test")
        loaded = {posixpath.join(own, word) for word in re.findall(r"[\w./-]+", script)}
        for file, place in self._references(self._head):
            if self._owner(file) in order and not _NOT_LOADED.search(file):
                entries = self._packages[place].entries if place in self._packages else ()
                loaded |= {place, *(posixpath.join(place, entry) for entry in entries)}

        outputs = defaultdict[tuple[str, str], list[str]](list)
        for output in sorted(set(filter(None, map(self._output_holding, loaded)))):
            if builder := self._builder(output):
                outputs[builder].append(output)
        # A script that is run with variables of its own may build something else.
        is_plain = not re.search(r"=\S* +(npm|pnpm|yarn)\b", script)
        return [
            BuildStep(
                folder,
                f"{package_manager(self._head, folder)} run {name}",
                tuple(outputs[folder, name]),
                partial(self._inputs, folder),
                recipe=self._packages[folder].spelled_out(f"npm run {name}"),
                script=name if is_plain else None,
            )
            for folder in dict.fromkeys([*order, *self._packages])
            for name in (*_GENERATES, *_BUILDS, "pretest")
            if (folder, name) in outputs
        ]

    def _owner(self, path: str) -> str | None:
        while path and path not in self._packages:
            path = posixpath.dirname(path)
        return path or ("." if "." in self._packages else None)

    def _references(self, tree: Tree) -> Iterator[tuple[str, str]]:
        """Each source file with each place in the repository that it may import."""
        files = {p: e.object_id for p, e in tree.entries.items() if _CODE.search(p)}
        tree.prefetch([path for path, blob in files.items() if blob not in self._quoted])
        for file, blob in files.items():
            if blob not in self._quoted:
                self._quoted[blob] = set(_QUOTED.findall(tree.text(file)))
            for text in self._quoted[blob]:
                name = "/".join(text.split("/")[: 1 + text.startswith("@")])
                if name in (".", ".."):
                    yield file, posixpath.normpath(posixpath.join(posixpath.dirname(file), text))
                elif folder := self._by_name.get(name):
                    yield file, folder
                    yield file, posixpath.normpath(folder + text.removeprefix(name))

    def _find_uses(self, tree: Tree) -> dict[str | None, set[str | None]]:
        """By its manifest, or by an import: in a workspace, a dependency often goes undeclared."""
        uses = defaultdict[str | None, set[str | None]](set)
        for folder, package in packages_in(tree).items():
            uses[folder].update(map(self._by_name.get, package.dependencies))
        for file, place in self._references(tree):
            uses[self._owner(file)].add(self._owner(place))
        return uses

    def _used_by(self, tree: Tree, folders: list[str]) -> list[str]:
        """These packages and all that they use, each after its dependencies."""
        uses, seen = self._uses(tree), set[str]()

        def visit(folder: str) -> Iterator[str]:
            if folder not in seen:
                seen.add(folder)
                for used in sorted(filter(None, uses[folder])):
                    yield from visit(used)
                yield folder

        return [used for folder in folders for used in visit(folder)]

    def _inputs(self, folder: str, tree: Tree) -> list[str]:
        """All but the root's prose, and the packages that it neither holds nor uses."""
        below = [f for f in self._packages if PurePosixPath(f).is_relative_to(folder)]
        used = {None, ".", *self._used_by(tree, below)}
        return [
            path
            for path in tree.entries
            if ("/" in path or not is_prose(path))
            and (self._owner(path) in used or not _CODE.search(path))
        ]

    def _output_holding(self, path: str) -> str | None:
        """The file or folder of code that the user has there, and that git does not."""
        place = PurePosixPath(posixpath.normpath(path))
        untracked = (
            str(p) for p in (*reversed(place.parents), place) if str(p) not in self._tracked
        )
        top = next(untracked, None)
        if not top or top.startswith(("/", "..")) or _NEVER_BUILT.search(top):
            return None
        for name in (top + ending for ending in _ENDINGS):
            found = self._workspace.files.mount_source / name
            files = found.rglob("*") if found.is_dir() else [found] * found.exists()
            if name not in self._tracked and any(_CODE.search(file.name) for file in files):
                return name
        return None

    def _builder(self, output: str) -> tuple[str, str] | None:
        """The nearest package at or above the output that has a script for it, and that script."""
        names = (*_GENERATES, *_BUILDS) if "gen" in output else (*_BUILDS, *_GENERATES)
        for folder in map(str, PurePosixPath(output).parents):
            scripts = self._packages.get(folder, PackageJson()).scripts
            if _COMPILER.fullmatch(scripts.get("pretest", "")):
                return folder, "pretest"
            if name := next(filter(scripts.__contains__, names), None):
                return folder, name
        return None
