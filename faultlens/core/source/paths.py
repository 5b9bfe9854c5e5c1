"""Matches a path as some tool reported it to a file of the commit.

A wrong match blames the wrong file, so whatever is in doubt stays unmatched.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from urllib.parse import unquote

_GO_LIBRARY = (
    "(?:archive|bufio|bytes|compress|container|context|crypto|database|embed|encoding|errors|flag"
    "|fmt|hash|html|image|internal|io|iter|log|maps|math|mime|net|os|path|reflect|regexp|runtime"
    "|slices|sort|strconv|strings|sync|syscall|testing|text|time|unicode)/"
)
# Where other people's code lives. It is the repository's only if that very folder is committed.
_FOREIGN = re.compile(
    r"(?:^|/)(node_modules/|node:|bower_components/|vendor/|gems/|pkg/mod/|[^/]+@v\d[^/]*/"
    r"|\.cargo/|rustc/|usr/include/|lib(?:64)?/(?:python|pypy)\d[^/]*/|python\d+\.zip/"
    r"|(?i:python|\w*conda)[^/]*/(?:[^/]+/){0,2}Lib/"
    rf"|(?:go|go-?1[\d.]*|golang|x64|arm64|libexec)/src/{_GO_LIBRARY})"
)
_INSTALLED = re.compile(r"(?:^|.*/)(?:site|dist)-packages/(?:[^/]+\.egg/)?(.+)")
_GITHUB_CHECKOUT = re.compile(r"/(?:home/runner/work|Users/runner/work|__w|a)/([^/]+)/\1/(.+)")
_URL = re.compile(r"[a-z][a-z+-]+://[^/]*([^?#]*)")


class PathMatcher:
    def __init__(self, paths: Iterable[str]) -> None:
        self._paths = frozenset(paths)
        self._known: dict[str, list[str]] = {}

    def match(self, reported: str) -> str | None:
        """The one file that shares the longest suffix; None if there is none, or several."""
        found = self.candidates(reported)
        return found[0] if len(found) == 1 else None

    def candidates(self, reported: str) -> list[str]:
        """The files that fit equally well."""
        if reported not in self._known:
            self._known[reported] = self._search(_normal(reported))
        return self._known[reported]

    def _search(self, path: str) -> list[str]:
        checkout = _GITHUB_CHECKOUT.match(path)
        if (exact := checkout[2] if checkout else path) in self._paths:
            return [exact]
        if installed := _INSTALLED.match(path):
            return self._installed_from(installed[1])
        foreign = _FOREIGN.search(path)
        shortest = len(path) - foreign.start(1) if foreign else 0
        for suffix in _suffixes(path.lstrip("/")):
            if len(suffix) >= shortest and suffix in self._by_suffix:
                return self._sharing(path, suffix) or self._whole_file(path, shortest)
        return []

    def _sharing(self, path: str, suffix: str) -> list[str]:
        """The files that end in `suffix`, where that says enough and is not a whole path."""
        if suffix in self._paths:
            return []
        files = self._by_suffix[suffix]
        if suffix == path:
            return files
        # A folder of the repository was mounted or imported under another name. That cannot be
        # so where the name is that of a folder beside it.
        if "/" not in suffix or not _has_own_root(path):
            return []
        parent = posixpath.basename(path.removesuffix(f"/{suffix}"))
        return [
            file
            for file in files
            if posixpath.join(posixpath.dirname(file.removesuffix(f"/{suffix}")), parent)
            not in self._folders
        ]

    def _whole_file(self, path: str, shortest: int) -> list[str]:
        """The longest path of the repository that `path` ends in."""
        for suffix in _suffixes(path.lstrip("/")):
            if suffix in self._paths and len(suffix) >= shortest:
                # `requests/utils.py` is not the repository's `utils.py`.
                return [suffix] if "/" in suffix or _has_own_root(path) else []
        return []

    def _installed_from(self, module: str) -> list[str]:
        """The project may be installed itself. Its file then has the same import path."""
        if module in self._paths:
            return [module]
        roots = {file: file.removesuffix(module) for file in self._by_suffix.get(module, ())}
        return [
            file
            for file, root in roots.items()
            if f"{root}__init__.py" not in self._paths and ("/" in module or root == "src/")
        ]

    @cached_property
    def _by_suffix(self) -> dict[str, list[str]]:
        files = defaultdict(list)
        for path in sorted(self._paths):
            for suffix in _suffixes(path):
                files[suffix].append(path)
        return files

    @cached_property
    def _folders(self) -> set[str]:
        folders = set()
        for path in self._paths:
            while (path := path.rpartition("/")[0]) and path not in folders:
                folders.add(path)
        return folders


def _normal(reported: str) -> str:
    path = reported.replace("\\", "/")
    if url := _URL.match(path):
        path = unquote(url[1])
    path = posixpath.normpath(re.sub(r"^/*[A-Za-z]:/", "/", path))
    return re.sub(r"^(\.\./)+", "", path)


def _has_own_root(path: str) -> bool:
    """Whether the path starts with a place that the repository knows nothing of."""
    is_import_path = path.endswith(".go") and not re.match(_GO_LIBRARY, path)
    return path.startswith("/") or is_import_path


def _suffixes(path: str) -> Iterable[str]:
    """Longest first."""
    while path:
        yield path
        path = path.partition("/")[2]
