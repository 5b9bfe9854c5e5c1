"""What a channel is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from faultlens.cases.model import Case
from faultlens.forges.forge import Forge, Pull
from faultlens.hashing import digest
from faultlens.publish.standing import Standing
from faultlens.report.links import report_url
from faultlens.settings.publishing import Publishing
from faultlens.workbench import Workbench

# Of a hundred each, the most recently updated first.
_PAGES_OF_PULLS = 5


@dataclass(frozen=True)
class Post:
    """Something to send. Making one only reads, so a dry run does all but call `send`."""

    # The same for what replaces it.
    place: str
    # Worded to follow "Sent".
    what: str
    body: str
    # Gives the pull request that now shows it, if one does.
    send: Callable[[], Pull | None]
    case_id: str | None = None
    # It is not brought up to date once it has been sent.
    is_final: bool = False


@dataclass(frozen=True)
class Withheld:
    why: str


class Occasion:
    def __init__(
        self, workbench: Workbench, standing: Standing, asked: Publishing, forge: Forge | None
    ) -> None:
        self.workbench, self.standing, self.asked, self._forge = workbench, standing, asked, forge

    @property
    def forge(self) -> Forge:
        assert self._forge
        return self._forge

    @cached_property
    def pulls(self) -> list[Pull]:
        """Only those that the commit is the head of, so a late result never hides a newer one."""
        listed = self.forge.pulls(only_open=True, pages=_PAGES_OF_PULLS)
        return [pull for pull in listed if pull.head == self.standing.head]

    def place(self, *parts: object) -> str:
        return digest(self.standing.repo, *parts, length=32)

    def last_sent(self, place: str) -> str | None:
        warehouse = self.workbench.store.warehouse
        rows = warehouse.rows("publication_at", place=place, shadow=self.asked.shadow)
        return rows[0]["body"] if rows else None

    def link(self, case: Case) -> str | None:
        return report_url(self.workbench.store.home, case.id) if self.asked.report_links else None
