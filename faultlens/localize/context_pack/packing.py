"""A context pack: what a reader or a model should see of a case, within a budget of tokens."""

import hashlib
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

from more_itertools import roundrobin

from faultlens.cases.context import Context
from faultlens.cases.models import Case
from faultlens.cases.report.markdown import fenced, literal
from faultlens.core.errors import FaultlensError
from faultlens.localize.context_pack.gathering import Gathering, Item
from faultlens.localize.context_pack.operators import OPERATORS
from faultlens.store import audit

# Tokenizers differ, so this is an estimate. For code and for English it errs on the high side.
_BYTES_PER_TOKEN = 3
# No one item may crowd out the others.
_LARGEST_SHARE = 1 / 3


@dataclass(frozen=True)
class Packed:
    operator: str
    title: str
    source: str
    text: str
    # The end of it was left out.
    is_cut: bool

    @property
    def hash(self) -> str:
        return hashlib.sha256(self.text.encode()).hexdigest()

    @property
    def markdown(self) -> str:
        cut = ", cut short" if self.is_cut else ""
        return (
            f"## {literal(self.title)}\n\n{literal(self.source)} (sha256 {self.hash[:12]}{cut})\n\n"
            f"{fenced(self.text)}\n\n"
        )

    @property
    def tokens(self) -> int:
        return tokens_in(self.markdown)


@dataclass(frozen=True)
class Pack:
    items: list[Packed]
    # For lack of room.
    left_out: int


def tokens_in(text: str) -> int:
    return math.ceil(len(text.encode()) / _BYTES_PER_TOKEN)


def context_pack(ctx: Context, case: Case, budget: int, names: Sequence[str] = ()) -> Pack:
    """The operators take turns, so each has its best item in before any has its second."""
    if unknown := [name for name in names if name not in OPERATORS]:
        raise FaultlensError(
            f"no operator is named {unknown[0]!r}; there are {', '.join(OPERATORS)}"
        )
    gathering = Gathering(ctx, case)
    offered = {
        name: [_packed(ctx, name, item, budget) for item in _new_items(gathering, name)]
        for name in dict.fromkeys(names or OPERATORS)
    }
    chosen, room = set(), budget
    for item in roundrobin(*offered.values()):
        if item.text and item.tokens <= room:
            chosen.add(item)
            room -= item.tokens
    everything = list(chain(*offered.values()))
    items = [item for item in everything if item in chosen]
    audit.record(
        ctx.store.home,
        "retrieval",
        {"result": "".join(item.markdown for item in items)},
        via="context",
        repo=case.subject.repo,
        case=case.id,
        items=len(items),
    )
    return Pack(items, len(everything) - len(chosen))


def _new_items(gathering: Gathering, name: str) -> Iterator[Item]:
    for item in OPERATORS[name](gathering):
        if item.text and not any(
            (item.source, item.text) == (known.source, known.text) for known in gathering.items
        ):
            gathering.items.append(item)
            yield item


def _packed(ctx: Context, operator: str, item: Item, budget: int) -> Packed:
    """Redacted whole and cut afterwards, since half a secret is not known for one."""
    title, source, text = (
        ctx.store.redactor.text(part.encode(errors="replace").decode())
        for part in (item.title, item.source, item.text)
    )
    most = int(budget * _LARGEST_SHARE * _BYTES_PER_TOKEN)
    start = text.encode()[:most].decode(errors="ignore")
    kept = text if start == text else start.rpartition("\n")[0] or start
    return Packed(operator, title, source, kept, kept != text)
