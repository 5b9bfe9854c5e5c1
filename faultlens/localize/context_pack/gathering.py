"""What the operators work on: a case, and the items that were gathered for it so far."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property

from faultlens.cases.context import Context
from faultlens.cases.models import Case
from faultlens.core.git.repository import Repository, Tree
from faultlens.core.source.symbols import outline
from faultlens.localize.index.building import Index, open_index

# Of a longer function, the lines around the one that matters.
_AROUND = 30


@dataclass(frozen=True)
class Place:
    path: str
    symbol: str
    first_line: int
    last_line: int


@dataclass(frozen=True)
class Item:
    title: str
    # Where to look it up: `PATH:FIRST-LAST@BLOB`, `commit:SHA`, `case:ID`, `run:ID` or `trace:ID`.
    source: str
    text: str
    # For code, which later operators may start from.
    place: Place | None = None


@dataclass
class Gathering:
    ctx: Context
    case: Case
    items: list[Item] = field(default_factory=list)

    @cached_property
    def repository(self) -> Repository:
        return self.ctx.repository(self.case.subject)

    @cached_property
    def tree(self) -> Tree:
        return self.repository.tree(self.case.subject.commit)

    @cached_property
    def index(self) -> Index:
        store, settings, subject = self.ctx.store, self.ctx.settings, self.case.subject
        return open_index(store, settings, self.repository, subject.commit, subject.uncommitted)

    @property
    def places(self) -> list[Place]:
        return list(dict.fromkeys(item.place for item in self.items if item.place))

    def code(self, path: str, line: int, why: str) -> list[Item]:
        """The symbol at a line, or nothing if there is none."""
        if not (symbol := outline(path, self.tree.read(path)).at(line)):
            return []
        first = max(symbol.first_line, min(line - _AROUND, symbol.last_line - 2 * _AROUND))
        last = min(symbol.last_line, first + 2 * _AROUND)
        source = f"{path}:{first}-{last}@{self.tree.entries[path].object_id}"
        text = "\n".join(self.tree.lines(path)[first - 1 : last])
        place = Place(path, symbol.name, symbol.first_line, symbol.last_line)
        return [Item(f"{symbol.name}, {why}", source, text, place)]


# Gives its items best first. It sees those of the operators before it.
Operator = Callable[[Gathering], Iterable[Item]]
