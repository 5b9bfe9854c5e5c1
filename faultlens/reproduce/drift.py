"""Finds the installed package that makes a test fail with no commit to blame."""

from collections.abc import Mapping

from faultlens.cases.bisection import Bisection
from faultlens.cases.context import Context
from faultlens.cases.models import Case
from faultlens.cases.repair import Dependency
from faultlens.core.text import every_time, short, some
from faultlens.execution.packages.history import recorded_versions, untracked_locks
from faultlens.execution.packages.installer import NotInstalledError
from faultlens.reproduce.narrowing import Narrowing
from faultlens.reproduce.own_packages import OwnPackages, Wanted, counterpart


class Drift:
    def __init__(self, ctx: Context, case: Case, packages: OwnPackages, notes: list[str]) -> None:
        """It adds to `notes`."""
        self._ctx, self._packages, self._notes = ctx, packages, notes
        self._subject, self._executor = case.subject, ctx.executor_for(case)
        self._head = self._executor.head
        self._narrowing = Narrowing(ctx, case, packages, notes)

    def from_the_pins(self) -> Bisection:
        """For a test that passes with the versions that the tested commit asks for."""
        wanted = self._packages.wanted(self._head.tree)
        if found := self._narrowing.of_packages(self._head, wanted, {}):
            return self._blaming(found, "the project asks for")
        return Bisection(
            reason=f"it passes with the versions that the project asks for, but {_listed(wanted)}"
        )

    def since(self, run_id: str, commit: str) -> Bisection | None:
        """For a test that passed in that run, at a commit where it fails now."""
        then, wanted = recorded_versions(self._ctx.store.home, run_id), {}
        run = f"the green run of {short(self._subject.public(commit))}"
        try:
            for package in self._packages.loaded:
                if package.version not in then.of(package):
                    wanted[package] = counterpart(package, then.of(package), ())
            found = self._narrowing.of_packages(self._head, wanted, {}) or self._locked(then.locks)
            if found:
                return self._blaming(found, f"{run} had")
        except NotInstalledError as error:
            self._packages.unmet[commit] = error
        self._notes += [f"Unlike in {run}, {_listed(wanted)}."] * bool(wanted)
        return None

    def _locked(self, then: Mapping[str, str]) -> Dependency | None:
        """Compares the lock files that git does not have, as if they had been committed."""
        clone, now = self._executor.clone, untracked_locks(self._executor.workspace)
        if not (changed := [path for path in now if then.get(path, now[path]) != now[path]]):
            return None
        good, bad = (
            clone.with_contents(self._head, {path: texts[path].encode() for path in changed})
            for texts in (then, now)
        )
        # It raises if the old versions cannot be had.
        self._packages.run_with(good, {})
        return self._narrowing.of_commit(good, bad)

    def _blaming(self, found: Dependency, source: str) -> Bisection:
        times = every_time(self._ctx.settings.repeats.confirm)
        reason = (
            f"the same code fails with {found.name} {found.bad}, which is installed, and passes "
            f"{times} with {found.good}, which {source}"
        )
        return Bisection(reason=reason, dependency=found)


def _listed(wanted: Wanted) -> str:
    return some([f"{p.name} is {p.version} and not {old.lstrip('=')}" for p, old in wanted.items()])
