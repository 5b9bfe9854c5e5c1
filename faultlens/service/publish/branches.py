"""The branches of a project as its forge has them now."""

from faultlens.core.errors import FaultlensError
from faultlens.core.git.repository import Repository
from faultlens.store.integrations import Connection

OURS = "faultlens/"


class Branches:
    def __init__(self, repository: Repository, connection: Connection) -> None:
        self._repository, self._url = repository, connection.git_url
        # A repository's own git may reach no network, lest a partial clone fetch by itself.
        login = connection.git_variables()
        self._git = repository.git.using(GIT_ALLOW_PROTOCOL="http:https", **login)

    def tip(self, branch: str) -> str | None:
        ref = f"refs/heads/{branch}"
        listed = self._git.text("ls-remote", "--heads", "--", self._url, ref).splitlines()
        return next((line.split()[0] for line in listed if line.endswith(f"\t{ref}")), None)

    def holds(self, branch: str, commit: str) -> bool:
        """False, too, if that cannot be seen from this clone."""
        if not (tip := self.tip(branch)):
            return False
        # A checkout of the user's is never fetched into, and may lag behind.
        known = self._repository.find(tip) or self._repository.find(f"refs/remotes/origin/{branch}")
        return bool(known and self._repository.is_ancestor(commit, known))

    def add(self, name: str, commit: str) -> None:
        """The only push that Faultlens makes: of a new branch, under its own prefix."""
        assert name.startswith(OURS)
        if (tip := self.tip(name)) and tip != commit:
            raise FaultlensError(f"the branch {name} exists, and holds something else")
        options = ("--quiet", "--no-follow-tags", "--recurse-submodules=no")
        self._git.run("push", *options, "--", self._url, f"{commit}:refs/heads/{name}")
