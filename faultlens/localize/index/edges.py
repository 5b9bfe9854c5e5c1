"""The edges among frames, symbols, files, hunks, commits and pull requests."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, cached_property

from faultlens.core.source.symbols import is_source
from faultlens.localize.index.blobs import PRODUCT, parts, placed_link
from faultlens.localize.index.building import Index
from faultlens.localize.index.commits import HUNK, MESSAGE, mark_of
from faultlens.localize.index.entries import IndexEntry, link

# A name with more definitions or uses than this says nothing of any one of them.
MOST_NAMESAKES = 50
_MOST_PER_FILE = 5000
_CLASS = "(class|interface|enum|record|namespace)"
# Room for decorators and annotations.
_HEAD_LINES = 10


class Edges:
    def __init__(self, index: Index) -> None:
        self.index = index
        self._text = cache(index.tree.lines)
        self._symbols: dict[str, list[IndexEntry]] = {}
        self._imports: dict[str, set[str]] = {}
        self._lines: dict[str, dict[str, int]] = {}

    def file(self, path: str) -> IndexEntry | None:
        return next(iter(self.index.files.having(link("in", path), limit=1)), None)

    def symbols_in(self, path: str) -> list[IndexEntry]:
        if path not in self._symbols:
            found = self.index.symbols.having(link("in", path), limit=_MOST_PER_FILE)
            self._symbols[path] = sorted(found, key=lambda entry: entry.lines)
        return self._symbols[path]

    def symbol_at(self, path: str, line: int) -> IndexEntry | None:
        """Where a frame points. A file that the index leaves out is parsed for this."""
        symbols = self.symbols_in(path) or self._unindexed(path)
        around = (entry for entry in symbols if entry.lines[0] <= line <= entry.lines[1])
        return min(around, key=lambda entry: entry.lines[1] - entry.lines[0], default=None)

    def members(self, symbol: IndexEntry) -> list[IndexEntry]:
        """The members of a class. A function has none, whatever it defines within."""
        path, name = symbol.path or "", symbol.symbol or ""
        first, last = symbol.lines
        head = "\n".join(self._text(path)[first - 1 : min(last, first + _HEAD_LINES)])
        if not re.search(rf"\b{_CLASS} {re.escape(name.rpartition('.')[2])}\b", head):
            return []
        return [e for e in self.symbols_in(path) if (e.symbol or "").rpartition(".")[0] == name]

    def namesakes(self, *links: str) -> list[IndexEntry]:
        """The symbols that have all these links, or none if there are too many to mean much."""
        symbols = self.index.symbols
        few = 0 < symbols.count(*links) <= MOST_NAMESAKES
        return symbols.having(*links, limit=MOST_NAMESAKES) if few else []

    def callees(self, caller: IndexEntry) -> Iterator[tuple[str, list[IndexEntry]]]:
        """Each name that it calls, with what that may be: its own, imported, or the only one."""
        path = caller.path or ""
        for name in caller.linked("calls"):
            found = self.namesakes(link("defines", name), PRODUCT)
            if len(found) > 1:
                own = [entry for entry in found if entry.path == path]
                found = own or [e for e in found if e.path in self.imported(path)]
            if found:
                yield name, found

    def callers(self, callee: IndexEntry) -> list[IndexEntry]:
        """Where its name has other definitions, only the callers that can see this one."""
        path, found = callee.path or "", list[IndexEntry]()
        for name in callee.linked("defines"):
            is_unique = self.index.symbols.count(link("defines", name)) == 1
            found += (
                caller
                for caller in self.namesakes(link("calls", name))
                if is_unique or caller.path == path or path in self.imported(caller.path or "")
            )
        return found

    def imported(self, path: str) -> set[str]:
        if path not in self._imports:
            file = self.file(path)
            modules = file.linked("imports") if file else []
            self._imports[path] = {p for module in modules for p in self.modules(module, path)}
        return self._imports[path]

    def modules(self, name: str, importer: str = "") -> list[str]:
        """The files that `a/b` or `./b` may stand for."""
        if importer.endswith(".go"):
            tails = (name.split("/", cut)[-1] for cut in range(name.count("/") + 1))
            return next(filter(None, (self._by_module.get(f"/{tail}/") for tail in tails)), [])
        if name.startswith("."):
            whole = posixpath.normpath(posixpath.join(posixpath.dirname(importer), name))
            name = f"/{posixpath.splitext(whole)[0] if is_source(whole) else whole}"
        return self._by_module.get(name, [])

    def settings(self, key: str) -> list[IndexEntry]:
        """The configuration files that set a key."""
        return self.index.files.having(link("key", key), limit=MOST_NAMESAKES)

    def landing(self, hunk: IndexEntry) -> IndexEntry | None:
        """The symbol that now holds what a hunk added, if that is still there, and only once."""
        path = hunk.path or ""
        lines = (self._marks(path).get(mark) for mark in hunk.linked("adds"))
        return next((self.symbol_at(path, line) for line in lines if line), None)

    def hunks(self, symbol: IndexEntry) -> list[IndexEntry]:
        """The hunks whose lines a symbol still has, the newest first."""
        found = self.index.history.having(link("in", symbol.path), limit=_MOST_PER_FILE)
        return [hunk for hunk in found if self.landing(hunk) == symbol]

    def hunks_of(self, sha: str) -> list[IndexEntry]:
        return self.index.history.having(link("commit", sha), HUNK, limit=_MOST_PER_FILE)

    def last_change(self, path: str) -> IndexEntry | None:
        return next(iter(self.index.history.having(link("changes", path), limit=1)), None)

    def pull_request(self, sha: str) -> str | None:
        """The number of the one that brought a commit in: by its message, or by a merge's."""
        git, commit = self.index.repository.git, self.index.commit
        later = git.text("rev-list", "--ancestry-path", "--merges", "--parents", f"{sha}..{commit}")
        merges = [line.split() for line in reversed(later.splitlines())][:MOST_NAMESAKES]
        for merge, *parents in [[sha], *merges]:
            for entry in self.index.history.having(link("commit", merge), MESSAGE, limit=1):
                for number in entry.linked("pull_request"):
                    is_older = parents and self.index.repository.is_ancestor(sha, parents[0])
                    return None if is_older else number
        return None

    def _unindexed(self, path: str) -> list[IndexEntry]:
        tree = self.index.tree
        if not is_source(path) or not (content := tree.read(path)):
            return []
        blob, links = tree.entries[path].object_id, placed_link(path)
        return [
            IndexEntry("symbol", path, s.name, blob, s.first_line, s.last_line, links=links)
            for s in parts(path, content)
        ]

    def _marks(self, path: str) -> dict[str, int]:
        """Each line's number by its mark, and 0 for a line that is repeated."""
        if path not in self._lines:
            marks = self._lines[path] = {}
            for number, line in enumerate(self._text(path), 1):
                mark = mark_of(line)
                marks[mark] = 0 if mark in marks else number
        return self._lines[path]

    @cached_property
    def _by_module(self) -> dict[str, list[str]]:
        """Each source file under its path without a suffix, `/a/b`, and the tails `a/b` and `b`."""
        found = defaultdict(list)
        for path in self.index.tree.entries:
            module, _, suffix = path.rpartition(".")
            folder, _, stem = module.rpartition("/")
            if suffix == "go":
                found[f"/{folder}/"].append(path)
            elif is_source(f"name.{suffix}"):
                module = folder if stem in ("__init__", "index") else module
                found[f"/{module}"].append(path)
                for cut in range(module.count("/") + 1):
                    found[module.split("/", cut)[-1]].append(path)
        return dict(found)
