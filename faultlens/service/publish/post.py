"""What a channel is given, and what it gives back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from faultlens.cases.context import Context
from faultlens.cases.models import Case
from faultlens.cases.report.links import report_url
from faultlens.core.hashing import digest
from faultlens.core.settings.publishing import Publishing
from faultlens.core.text import short, some
from faultlens.service.forges.forge import Forge, Pull
from faultlens.service.publish.awaited import Failures
from faultlens.service.publish.commit_status import CommitStatus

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
class Unpublished:
    why: str


class PublishContext:
    def __init__(
        self, ctx: Context, standing: CommitStatus, asked: Publishing, forge: Forge | None
    ) -> None:
        self.ctx, self.standing, self.asked, self._forge = ctx, standing, asked, forge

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
        job = [self.standing.job.name] if self.standing.job else []
        return digest(self.standing.repo, *parts, *job, length=32)

    def last_sent(self, place: str) -> str | None:
        return next((row["body"] for row in self._publications(place)), None)

    def why_not_green(self, place: str, red: Sequence[str] = ()) -> str | None:
        """For a commit that is not red. `red` has the commits that the place itself calls red."""
        standing = self.standing
        # Had this store seen that, the commit would be red here too, or its build run again.
        if standing.head in red and not standing.has_builds:
            return f"another run found {short(standing.head)} red"
        awaited = standing.awaited
        if not standing.has_job_passed:
            told = [*red, *(row["commit_sha"] for row in self._publications(place))]
            failures = Failures(self.ctx, standing.repo, standing.commits)
            found = failures.at(told)
            if not told or (red and not found and not self.last_sent(place)):
                return "this store did not see what was red; give --name and --status"
            awaited = awaited or failures.awaited(found)
        if standing.has_builds and not awaited:
            awaited = self.forge.unpassed_builds(standing.head)
        return f"it waits for {some(awaited)}" if awaited else None

    def _publications(self, place: str) -> list[dict[str, Any]]:
        warehouse = self.ctx.store.warehouse
        return warehouse.rows("publication_at", place=place, shadow=self.asked.shadow)

    def link(self, case: Case) -> str | None:
        return report_url(self.ctx.store.home, case.id) if self.asked.report_links else None
