"""Narrows a change of many packages to the one whose old version makes the test pass."""

from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from functools import cache

from faultlens.cases.context import Context
from faultlens.cases.models import Case
from faultlens.cases.repair import Dependency
from faultlens.core.ddmin import minimize
from faultlens.core.text import some
from faultlens.execution.clone import Version
from faultlens.execution.packages.installer import NotInstalledError
from faultlens.reproduce import build_pins
from faultlens.reproduce.call_site import call_site
from faultlens.reproduce.own_packages import OwnPackages, Wanted
from faultlens.reproduce.test_outcomes import TestOutcome, outcome_of, selection, steady

# The failing version's files and packages, with those of these names taken back.
_TakeBack = Callable[[Collection[str]], tuple[Version, Wanted]]


class Narrowing:
    def __init__(self, ctx: Context, case: Case, packages: OwnPackages, notes: list[str]) -> None:
        """It adds to `notes`."""
        self._ctx, self._case, self._packages, self._notes = ctx, case, packages, notes
        self._executor = ctx.executor_for(case)

    def of_commit(self, good: Version, bad: Version) -> Dependency | None:
        """The package by which `bad` breaks the test, if it does so by one."""
        clone, packages = self._executor.clone, self._packages
        files = Version(bad.commit, bad.tree)
        try:
            new = packages.wanted(bad.tree)
            if found := self.of_packages(files, packages.wanted(good.tree), new):
                return found
        except NotInstalledError:
            # The commit was blamed without that version, which the tests therefore do not use.
            return None
        return self._narrow(
            build_pins.bumps(clone, good, bad),
            lambda names: (build_pins.taken_back(clone, good, files, names), new),
        )

    def of_packages(self, files: Version, old: Wanted, new: Wanted) -> Dependency | None:
        """The files fail with the `new` packages. Both sets are in place of the installed ones."""
        was, now = (self._packages.placed(files, wanted)[1] for wanted in (old, new))
        changed = [package for package in {*old, *new} if old.get(package) != new.get(package)]
        versions = {
            p.name: (was.get(p.name, p.version), now.get(p.name, p.version)) for p in changed
        }

        def take_back(names: Collection[str]) -> tuple[Version, Wanted]:
            kept = {package: spec for package, spec in new.items() if package.name not in names}
            return files, kept | {p: spec for p, spec in old.items() if p.name in names}

        return self._narrow({n: v for n, v in versions.items() if v[0] != v[1]}, take_back)

    def _narrow(
        self, bumps: Mapping[str, tuple[str, str]], take_back: _TakeBack
    ) -> Dependency | None:
        lead, executor = self._case.targets[0], self._executor

        @cache
        def passing(*names: str) -> Version | None:
            self._ctx.progress.doing(f"Trying the old version of {some(names)}")
            with suppress(NotInstalledError):
                version, suite = self._packages.run_with(*take_back(names))
                return version if outcome_of(suite, lead) == TestOutcome.PASSED else None
            return None

        if not bumps or not passing(*sorted(bumps)):
            return None
        names = minimize(sorted(bumps), lambda names: bool(passing(*names)))
        # An old version may bring the old one of what it needs, and that may be all that matters.
        brought = self._packages.placed(*take_back(names))[1].keys() & bumps.keys() - set(names)
        names = next(([name] for name in sorted(brought) if passing(name)), names)
        version, times = passing(*names), self._ctx.settings.repeats.confirm
        runs = executor.runs(version, selection(self._case.targets)) if version else ()
        if not version or not steady(runs, [lead], TestOutcome.PASSED, times):
            return None
        moves = {name: bumps[name] for name in names}
        # One Maven property can set the version of a family, which then has no single member.
        moves |= build_pins.bumps(executor.clone, version, take_back(())[0])
        if len(moves) > 1:
            olds = some([f"{name} {old}" for name, (old, _) in sorted(moves.items())], 6)
            self._notes.append(f"It passes with {olds} together; no single one was shown to do.")
            return None
        [(name, (old, new))] = moves.items()
        call = call_site(executor, self._case, name, self._packages.loaded)
        return Dependency(name=name, good=old, bad=new, call=call)
