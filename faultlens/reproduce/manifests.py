"""What a commit's manifests and lock files say of the version of a package.

Formats differ in all but this: a version follows the package's name, on its line or in its block.
"""

import itertools
import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path

from faultlens.core.git.repository import Tree
from faultlens.core.source.roles import is_test_path
from faultlens.execution.packages.installed import Ecosystem, Package
from faultlens.execution.packages.specifiers import BOUND, admits, is_exact

# Go, Cargo, Maven and Gradle are not here: they build each commit with the versions that it names.
_PYTHON_OR_NODE = re.compile(
    r"(^|/)([^/]*(requirements|constraints)[^/]*\.(txt|in)|requirements/[^/]+\.(txt|in)"
    r"|pyproject\.toml|setup\.(py|cfg)|tox\.ini|Pipfile(\.lock)?|(uv|poetry|pdm|pixi)\.lock"
    r"|pylock[^/]*\.toml|(environment|conda-lock)[^/]*\.ya?ml|package(-lock)?\.json"
    r"|npm-shrinkwrap\.json|yarn\.lock|pnpm-(lock|workspace)\.yaml|bun\.lock)$"
)
# Of these, Faultlens cannot see which packages a run loads.
_OTHER = re.compile(
    r"(^|/)((?!Cargo\.)[^/]*\.lockb?|Gemfile|composer\.json|cpanfile|conanfile\.(txt|py)|vcpkg\.json"
    r"|\.(python|node|ruby|java)-version|\.nvmrc|\.tool-versions|\.?mise\.toml)$"
)
_UNRELATED = re.compile(r"(^|/)(docs?|examples?|samples?|benchmarks?|node_modules|\.github)[/_.-]")
# These pin one leg of a test matrix, and not what the project is developed with.
_VARIANT = re.compile(r"tox\.ini|(?<![a-z])(min|minimum|minimal|lowest|oldest)(?![a-z])")
_DEPENDENCIES = ("dependencies", "devDependencies", "optionalDependencies")
_SPECIFIER = rf"(?:{BOUND.pattern}(?:\s*,?\s*(?=[<>!=]))?)+|(?:git|https?|file)[+:][^\s\"']+"
_BLOCK_VERSION = re.compile(r"""\s*"?version"?\s*[:= ]\s*["']?(=*\d[\w.+-]*)""")
_END_OF_BLOCK = re.compile(r"\s*\}?,?\s*$")
_LONGEST_BLOCK = 300


def is_manifest(path: str) -> bool:
    is_ours = not _UNRELATED.search(path) and not ("fixtures/" in path and is_test_path(path))
    return is_ours and bool(_PYTHON_OR_NODE.search(path) or _OTHER.search(path))


def may_pin(path: str) -> bool:
    """A requirements file can include others, of any name."""
    is_list = path.endswith((".txt", ".in", ".pip")) and not is_test_path(path)
    return (is_manifest(path) and is_readable(path)) or (is_list and not _UNRELATED.search(path))


def is_readable(manifest: str) -> bool:
    return bool(_PYTHON_OR_NODE.search(manifest))


class Manifests:
    """Reads each file once, since a lock file is asked about hundreds of packages."""

    def __init__(self, trees: Callable[[str], Tree], installed_in: Path) -> None:
        self._trees, self._installed_in = trees, installed_in
        self._files = cache(self._files_of)
        self._read: dict[str, _File] = {}

    def specifiers(self, tree: str, package: str, ecosystem: Ecosystem) -> dict[str, str]:
        """Each specifier of the package's version, such as `==21.3`, with a file that has it."""
        return {
            found: path
            for path, file in self._files(tree, ecosystem).items()
            for found in file.stated(package, ecosystem)
        }

    def asked(self, tree: str, package: Package) -> list[str]:
        """The specifiers of which this installed copy must fit one. Pins overrule ranges."""
        stated = self.specifiers(tree, package.name, package.ecosystem)
        pins = [s for s, path in stated.items() if is_exact(s) and not _VARIANT.search(path)]
        # Node has several copies of a package, and the place of one says which it is.
        files = self._files(tree, "node") if package.ecosystem == "node" else {}
        for path, file in sorted(files.items()):
            top = (self._installed_in / path).parent.resolve()
            if not path.endswith(".json") or not package.folder.is_relative_to(self._installed_in):
                continue
            place = os.path.relpath(package.folder, top)
            if locked := file.at("packages", place, "version"):
                return [locked]
            if (top / "node_modules" / package.name).resolve() == package.folder:
                for direct in filter(None, (file.at(kind, package.name) for kind in _DEPENDENCIES)):
                    return [pin for pin in pins if admits(direct, pin.lstrip("="))] or [direct]
        return pins or list(stated)

    def _files_of(self, revision: str, ecosystem: Ecosystem) -> dict[str, "_File"]:
        tree = self._trees(revision)
        ids = {
            path: entry.object_id
            for path, entry in tree.entries.items()
            if may_pin(path) and _is_nodes(path) == (ecosystem == "node")
        }
        new = [path for path in ids if ids[path] not in self._read]
        tree.prefetch(new)
        for path in new:
            # PowerShell saves `pip freeze` as UTF-16.
            lines = [line.replace("\0", "").strip("\r\ufffd") for line in tree.lines(path)]
            self._read[ids[path]] = _File(lines if is_manifest(path) else _requirements(lines))
        return {path: self._read[object_id] for path, object_id in ids.items()}


class _File:
    def __init__(self, lines: list[str]) -> None:
        self._lines = [line.replace("node_modules/", " ") for line in lines]
        self._text = "\n".join(lines)
        self._lowered = [line.lower() for line in lines]
        self.stated = cache(self._stated)

    def at(self, *keys: str) -> str | None:
        """The text under these keys of a JSON document."""
        found = self._document
        for key in keys:
            found = found.get(key) if isinstance(found, dict) else None
        return found if isinstance(found, str) else None

    @cached_property
    def _document(self) -> object:
        with suppress(ValueError):
            return json.loads(self._text)
        return None

    def _stated(self, package: str, ecosystem: Ecosystem) -> list[str]:
        word = max(re.split(r"[-_.]+", package.lower()), key=len)
        if not (numbers := [n for n, line in enumerate(self._lowered) if word in line]):
            return []
        is_nodes = ecosystem == "node"
        spelling = re.escape(package) if is_nodes else re.sub(r"[-_.]+", "[-_.]", package)
        mention = re.compile(
            rf"""(?<![\w.@-])(?<!\w/){spelling}(?![\w./-]|\s+v?\d)(?:\[[^]]*\])?["']?\s*"""
            rf"""(?:(?:[:@]|=(?!=))\s*(?:\{{[^}}]*?version"?\s*[:=]\s*)?["']?(?:npm:)?)?\(?({_SPECIFIER})?""",
            re.IGNORECASE,
        )
        return list(_mentioned(self._lines, numbers, mention))


def _mentioned(lines: list[str], numbers: list[int], mention: re.Pattern[str]) -> Iterator[str]:
    for number in numbers:
        line = re.sub(r"(^|\s)#.*", "", lines[number])
        if not (found := mention.search(line)):
            continue
        if found[1]:
            yield "".join(found[1].split())
        if line.rstrip().endswith(("{", ":")) or line.startswith("name = "):
            block = lines[number + 1 : number + _LONGEST_BLOCK]
            block = list(itertools.takewhile(lambda text: not _END_OF_BLOCK.match(text), block))
            versions = filter(None, map(_BLOCK_VERSION.match, block))
            yield from (version[1] for version in itertools.islice(versions, 1))


def _requirements(lines: list[str]) -> list[str]:
    return [line for line in lines if re.match(r"[\w.-]+(\[[^]]*\])? ?[=<>~]=", line)]


def _is_nodes(manifest: str) -> bool:
    return bool(re.search(r"(^|/)(package|npm|yarn|pnpm|bun)[^/]*$", manifest))
