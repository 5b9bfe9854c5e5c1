"""The things that can be found."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple
from urllib.parse import quote, unquote

EntryKind = Literal["symbol", "file", "hunk", "commit", "pull_request", "review", "case"]
# How an entry stands to a name. Two entries that mention one name are an edge apart.
EdgeKind = Literal[
    "in", "role", "defines", "calls", "imports", "key", "commit", "changes", "pull_request", "adds"
]


@dataclass(frozen=True, slots=True)
class IndexEntry:
    kind: EntryKind
    path: str | None
    symbol: str | None
    # The id of the blob, commit, comment or case that it comes from.
    source: str
    first_line: int | None = None
    last_line: int | None = None
    # When it was committed, in seconds.
    time: int | None = None
    # Those of `link`, separated by spaces.
    links: str = field(default="", compare=False)
    # Of what is not code: a commit's subject, or the first line of a comment or an error.
    summary: str | None = None

    @property
    def lines(self) -> tuple[int, int]:
        return self.first_line or 0, self.last_line or 0

    def linked(self, relation: EdgeKind) -> list[str]:
        prefix = f"{relation}:"
        links = self.links.split()
        return [unquote(link.removeprefix(prefix)) for link in links if link.startswith(prefix)]


class Passage(NamedTuple):
    """An entry with the terms that it is found by. Its text is never kept."""

    entry: IndexEntry
    title: str
    body: str


class Hit(NamedTuple):
    entry: IndexEntry
    score: float
    # In plain words, where there is more to say than that it matched.
    reason: str | None = None


def link(relation: EdgeKind, name: object) -> str:
    text = str(name)
    return f"{relation}:{text if text.isidentifier() else quote(text, errors='replace')}"
