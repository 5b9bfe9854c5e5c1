"""Keeps a stranger's commit away from credentials.

Anyone who can open a pull request can put a commit into our mirror. Only those with write access
can put one on a branch or a tag, so git says whose a commit is, and no payload does.
"""

from pathlib import Path

from faultlens.core.errors import CannotRunError
from faultlens.core.git.command import Git
from faultlens.core.git.repository import Repository
from faultlens.core.settings import Settings
from faultlens.core.text import short
from faultlens.execution.sandboxes.job import Sandbox

_OWN_REFS = ("refs/heads", "refs/tags", "refs/remotes/origin")
# The trial merges that a forge itself makes of a pull request.
_MERGE_REFS = ("refs/pull/*/merge", "refs/merge-requests/*/merge", "refs/merge-requests/*/train")


def is_on_a_branch(repository: Repository, commit: str) -> bool:
    return bool(_refs(repository, f"--contains={commit}", "--count=1", *_OWN_REFS))


def is_from_fork(repository: Repository, commit: str) -> bool:
    if is_on_a_branch(repository, commit):
        return False
    parents = repository.parents(commit)
    if not parents[1:] or not all(is_on_a_branch(repository, parent) for parent in parents):
        return True
    # Its parents alone would not do: a stranger can make a merge that holds anything.
    is_trial = _refs(repository, f"--points-at={commit}", *_MERGE_REFS)
    # Merging again writes objects, so only a mirror is asked.
    return not is_trial and not (repository.is_bare and _adds_nothing(repository, commit))


def _adds_nothing(repository: Repository, merge: str) -> bool:
    """A forge moves its ref on to a new trial merge whenever either side has moved."""
    shown = repository.git.attempt("show", "--remerge-diff", "--format=", "--name-only", merge)
    return len(repository.parents(merge)) == 2 and not shown.returncode and not shown.stdout.strip()


def is_a_strangers(repository: Repository, commit: str, snapshots: Path) -> bool:
    """Whether a commit was fetched, and is neither checked out nor on a branch."""
    places = [own := Git(repository.root)]
    # The store has the user's snapshots as loose objects, and the commits of builds in packs.
    if not (snapshots / commit[:2] / commit[2:]).exists():
        places.append(own.using(GIT_OBJECT_DIRECTORY=str(snapshots)))
    is_fetched = any(git.attempt("cat-file", "-e", commit).returncode == 0 for git in places)
    head = None if repository.is_bare else repository.find("HEAD")
    is_checked_out = is_fetched and head and repository.is_ancestor(commit, head)
    return is_fetched and not is_checked_out and is_from_fork(repository, commit)


def refuse_exposure(
    repository: Repository, commit: str, sandbox: Sandbox, settings: Settings
) -> None:
    """Refuses a fork's commit in a mirror, unless there is nothing to take and no way out."""
    exposures = {
        "no sandbox": not sandbox.isolates,
        # It has the network, and what it installs is kept for other commits.
        "the set-up command (`tests.setup`)": settings.tests.setup,
        "the grants of `sandbox.allow`": settings.sandbox.allow,
        "the variables of `sandbox.pass_env`": settings.sandbox.pass_env,
    }
    exposed = [name for name, applies in exposures.items() if applies]
    if exposed and is_from_fork(repository, commit):
        raise CannotRunError(
            f"{short(commit)} is on no branch of {repository.name}, so it may be a fork's, and it "
            f"would run with {' and '.join(exposed)}; review it, and push it to a branch"
        )


def _refs(repository: Repository, *arguments: str) -> str:
    return repository.git.text("for-each-ref", "--format=%(refname)", *arguments)
