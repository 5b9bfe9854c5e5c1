"""Finds the installed package that makes a test fail with no commit to blame."""

from faultlens.cases.context import Context
from faultlens.cases.models import Bisection, Case
from faultlens.core.text import every_time, short, some
from faultlens.execution.packages.history import recorded_versions
from faultlens.execution.packages.installer import NotInstalledError
from faultlens.reproduce.narrowing import Narrowing
from faultlens.reproduce.own_packages import OwnPackages, Wanted, counterpart


class Drift:
    def __init__(self, ctx: Context, case: Case, packages: OwnPackages, notes: list[str]) -> None:
        """It adds to `notes`."""
        self._ctx, self._packages, self._notes = ctx, packages, notes
        self._subject, self._head = case.subject, ctx.executor_for(case).head
        self._narrowing = Narrowing(ctx, case, packages, notes)

    def from_the_pins(self) -> Bisection:
        """For a test that passes with the versions that the tested commit asks for."""
        wanted = self._packages.wanted(self._head.tree)
        unnamed = f"it passes with the versions that the project asks for, but {_listed(wanted)}"
        return self._proved(wanted, "the project asks for") or Bisection(reason=unnamed)

    def since(self, run_id: str, commit: str) -> Bisection | None:
        """For a test that passed in that run, at a commit where it fails now."""
        then, wanted = recorded_versions(self._ctx.store.home, run_id), {}
        run = f"the green run of {short(self._subject.public(commit))}"
        try:
            for package in self._packages.loaded:
                versions = then.get(package.ecosystem, {}).get(package.name, [package.version])
                if package.version not in versions:
                    wanted[package] = counterpart(package, versions, ())
            if found := self._proved(wanted, f"{run} had"):
                return found
        except NotInstalledError as error:
            self._packages.unmet[commit] = error
        self._notes += [f"Unlike in {run}, {_listed(wanted)}."] * bool(wanted)
        return None

    def _proved(self, old: Wanted, source: str) -> Bisection | None:
        if not (found := self._narrowing.of_packages(self._head, old, {})):
            return None
        times = every_time(self._ctx.settings.repeats.confirm)
        reason = (
            f"the same code fails with {found.name} {found.bad}, which is installed, and passes "
            f"{times} with {found.good}, which {source}"
        )
        return Bisection(reason=reason, dependency=found)


def _listed(wanted: Wanted) -> str:
    return some([f"{p.name} is {p.version} and not {old.lstrip('=')}" for p, old in wanted.items()])
