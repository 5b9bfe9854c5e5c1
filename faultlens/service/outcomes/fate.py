"""What became of one patch, from the default branch and what the forge said of its pull request."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from typing import Literal

from faultlens.cases.models import Subject
from faultlens.core.git.repository import Repository
from faultlens.core.source.patch_match import PatchMatch, PatchMatcher
from faultlens.core.text import short

PatchOutcome = Literal["merged", "edited", "reverted", "superseded", "closed", "open", "unknown"]
_TRUNKS = ("origin/HEAD", "origin/main", "origin/master", "main", "master", "trunk")


@dataclass(frozen=True)
class PullRequestState:
    """The pull request that Faultlens opened for the patch."""

    number: int
    state: str
    merge_commit: str | None = None


@dataclass(frozen=True)
class Fate:
    outcome: PatchOutcome
    detail: str
    landed_in: str | None = None
    reverted_in: str | None = None


def trunk_of(repository: Repository) -> str | None:
    """The tip of the default branch. What a checkout's HEAD is on says little about that."""
    names = ("HEAD",) if repository.is_bare else _TRUNKS
    return next(filter(None, map(repository.find, names)), None)


def fate_of(
    repository: Repository,
    trunk: str | None,
    subject: Subject,
    diff: str,
    proposal: PullRequestState | None,
    green: Sequence[str],
) -> Fate:
    """`green` holds the later commits at which the case's tests passed, the earliest first."""
    merge = None
    if proposal and proposal.state == "merged":
        if not (merge := repository.find(proposal.merge_commit or "")):
            return Fate("unknown", f"#{proposal.number} was merged, in a commit not yet fetched")
        if not trunk or not repository.is_ancestor(merge, trunk):
            # Into another branch, or into one that has not been fetched since.
            trunk = merge
    if not trunk:
        return Fate("unknown", "the repository has no origin/HEAD, main, master or trunk")
    base = repository.resolve(subject.commit + "^" * subject.uncommitted)
    git = repository.git
    if not (fork := git.attempt("merge-base", base, trunk).stdout.decode().strip()):
        return Fate("unknown", "the clone has no history that joins the case to the default branch")
    later = set(git.text("rev-list", "--ancestry-path", f"{fork}..{trunk}").split())
    own = git.text("rev-list", "--first-parent", "--reverse", f"{fork}..{trunk}").split()
    footprint = PatchMatcher(repository, subject.commit, diff)
    history = _History(
        repository,
        footprint.along([fork, *(commit for commit in own if commit in later)]),
        footprint.along([merge])[0] if merge else None,
        next((commit for commit in green if commit in later), None),
    )
    return history.landing() or history.without_landing(proposal, fork == base)


@dataclass(frozen=True)
class _History:
    repository: Repository
    # From where the case's commit last met the branch. There the fault may not exist yet, and the
    # lines may look patched only because they were never broken.
    outcomes: list[PatchMatch]
    merge: PatchMatch | None
    # The first commit of the branch at which the tests passed.
    green: str | None

    def landing(self) -> Fate | None:
        fate: Fate | None = None
        before = self.outcomes[0]
        for at in range(1, len(self.outcomes)):
            previous, seen = self.outcomes[at - 1 : at + 1]
            standing, where = fate.outcome if fate else None, short(seen.commit)
            if seen.state == "patched":
                if previous.state != "patched" and standing != "merged":
                    fate, before = (
                        Fate("merged", f"{where} has all its lines", seen.commit),
                        previous,
                    )
            elif fate and standing != "reverted":
                if seen.state == "faulty" or seen.blobs == before.blobs:
                    detail = f"{fate.detail}; {where} put the old lines back"
                    fate = Fate("reverted", detail, fate.landed_in, seen.commit)
            elif proof := self._proof_of_edit(at):
                detail = f"{where} changed its lines in another way, {proof}"
                fate, before = Fate("edited", detail, seen.commit), previous
        return fate

    def without_landing(self, proposal: PullRequestState | None, is_on_the_branch: bool) -> Fate:
        first, last = self.outcomes[0], self.outcomes[-1]
        if proposal and proposal.state == "merged":
            return Fate("unknown", f"#{proposal.number} was merged, but its lines cannot be found")
        if last.state == "faulty" and self.green:
            passed = short(self.green)
            return Fate("superseded", f"its lines are as they were, and the tests pass at {passed}")
        if proposal and proposal.state == "closed":
            return Fate("closed", f"#{proposal.number} was closed without a merge")
        if proposal:
            return Fate("open", f"#{proposal.number} is open")
        if last.state == "faulty":
            return Fate("open", "the lines that it changes are as they were")
        if not is_on_the_branch or first.state != "faulty":
            return Fate("unknown", "the faulty lines have not reached the default branch")
        if last.state == "gone":
            return Fate("unknown", "a file that it changes was moved or removed")
        return Fate("unknown", "its lines were changed, and no run shows that this fixed it")

    def _proof_of_edit(self, at: int) -> str | None:
        """That its lines were changed is not enough: a reformatting does that too."""
        seen, earlier = self.outcomes[at], {each.state for each in self.outcomes[:at]}
        if seen.state not in ("partly", "other"):
            return None
        if self.merge and seen.blobs == self.merge.blobs:
            return "as its pull request was merged"
        if "faulty" not in earlier or self.outcomes[at - 1].state == "patched":
            return None
        if seen.state == "partly":
            return "keeping some of them"
        if self.green and self._mending is seen:
            return f"and the tests pass at {short(self.green)}"
        return None

    @cached_property
    def _mending(self) -> PatchMatch | None:
        """The change that took the faulty lines away, if they were away when the tests passed."""
        past = [s for s in self.outcomes if self.repository.is_ancestor(s.commit, self.green or "")]
        since = list(takewhile(lambda seen: seen.state != "faulty", reversed(past)))
        return since[-1] if since else None
