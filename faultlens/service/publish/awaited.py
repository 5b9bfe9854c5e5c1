"""The builds and tests that were red before a commit, and that must pass for it to be green."""

from collections.abc import Collection, Sequence
from typing import Any

from faultlens.cases.context import Context
from faultlens.core.git.repository import Repository
from faultlens.service.outcomes.fate import trunk_of
from faultlens.store.rows.runs import OWN_JOB

# How far back a failure counts. Without a bound, a workflow that was deleted while it was red
# would be awaited for ever.
_ANCESTORS = 50


class Failures:
    """Earlier failures, as they stand at a commit. A trial merge comes with its head."""

    def __init__(self, ctx: Context, repo: str, commits: Sequence[str]) -> None:
        self._warehouse, self._commits = ctx.store.warehouse, list(commits)
        self._repository = ctx.registry.named(repo)

    def of_ancestors(self) -> list[dict[str, Any]]:
        """A branch that was red answers for its own failures, and not for the trunk's nightly."""
        trunk = trunk_of(self._repository)
        own = self.at(self._ancestors(f"^{trunk}")) if trunk else []
        return own or self.at(self._ancestors(f"--max-count={_ANCESTORS}"))

    def at(self, earlier: Collection[str]) -> list[dict[str, Any]]:
        if not (others := sorted(set(earlier) - set(self._commits))):
            return []
        asked = {"repo": self._repository.name, "commits": self._commits, "earlier": others}
        return self._warehouse.rows("earlier_failures", **asked, own_job=OWN_JOB)

    def awaited(self, failures: list[dict[str, Any]]) -> list[str]:
        """The names of those that have neither passed nor been removed from the project."""
        waiting = {(f["what"], f["test"], f["commit_sha"]) for f in failures if not f["has_passed"]}
        return sorted({what for what, test, then in waiting if not self._is_removed(test, then)})

    def _is_removed(self, test: str | None, then: str) -> bool:
        name = (test or "").partition("[")[0]
        return (
            bool(name)
            and _mentions(self._repository, self._commits[0], name) is False
            and _mentions(self._repository, then, name) is True
        )

    def _ancestors(self, bound: str) -> list[str]:
        listed = self._repository.git.text(
            "rev-list", "--ignore-missing", bound, *self._commits, "--"
        )
        return listed.split()


def _mentions(repository: Repository, commit: str, text: str) -> bool | None:
    """None if the commit cannot be read."""
    status = repository.git.attempt("grep", "-qwF", "-e", text, commit, "--").returncode
    return {0: True, 1: False}.get(status)
