"""Runs each commit with the versions of packages that its own manifests name."""

import dataclasses
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from functools import cached_property, partial, reduce
from operator import or_
from pathlib import Path

from faultlens.cases.context import Context
from faultlens.cases.models import Case
from faultlens.core.errors import CannotRunError
from faultlens.execution.clone import Version
from faultlens.execution.missing_modules import missing_modules
from faultlens.execution.packages.downloads import BUILD_TOOLS, downloaded
from faultlens.execution.packages.installed import (
    Ecosystem,
    Package,
    normal_name,
    on_this_machine,
    site_folders,
)
from faultlens.execution.packages.installer import Installer, NotInstalledError
from faultlens.execution.packages.node import NodePackages
from faultlens.execution.packages.overlay import Overlay
from faultlens.execution.packages.python import PythonPackages
from faultlens.execution.packages.specifiers import admits, before_a_raise, is_exact, release
from faultlens.execution.results import RunResult
from faultlens.reproduce.go_modules import builds_alike, with_todays_modules
from faultlens.reproduce.loaded_packages import loaded_packages, started_by
from faultlens.reproduce.manifests import Manifests
from faultlens.reproduce.package_use import PackageUse
from faultlens.reproduce.sandbox_check import SandboxCheck
from faultlens.reproduce.test_outcomes import selection

# Specifiers of versions to run with in place of the installed ones.
Wanted = Mapping[Package, str]
# A package that is put in may show that another is missing.
_ROUNDS = 8


class OwnPackages:
    """Of Python and Node packages, only those that the failing tests load are ever replaced."""

    def __init__(
        self, ctx: Context, case: Case, check: SandboxCheck, *, with_runner: bool = False
    ) -> None:
        self._executor, self._check, self._with_runner = ctx.executor_for(case), check, with_runner
        self._tests = selection(case.targets)
        self._installer = Installer(
            self._executor.workspace,
            ctx.store.home,
            ctx.store.redactor,
            ctx.progress.doing,
            unattended=case.subject.unattended,
        )
        self._ecosystems: dict[Ecosystem, PythonPackages | NodePackages] = {
            "python": PythonPackages(self._installer),
            "node": NodePackages(self._installer),
        }
        self.manifests = Manifests(
            self._executor.clone.tree, self._executor.workspace.files.mount_source
        )
        # By build tool, the latest download. Nearby commits mostly need no other.
        self._downloads: dict[str, Overlay] = {}
        self._paths = [failure.path for failure in case.failures if failure.path]
        self._uses: dict[str, PackageUse | None] = {}
        # By commit, why it could not run with its own.
        self.unmet: dict[str, NotInstalledError] = {}

    @cached_property
    def loaded(self) -> list[Package]:
        return self._loaded(with_runner=self._with_runner)

    @cached_property
    def left_as_installed(self) -> list[Package]:
        """The test runner's packages, unless those are replaced too."""
        return [p for p in self._loaded(with_runner=True) if p not in self.loaded]

    def _loaded(self, *, with_runner: bool) -> list[Package]:
        workspace, sources = self._executor.workspace, self._check.sources
        opened = (on_this_machine(workspace, path) for path in self._check.opened)
        top = workspace.files.mount_source
        loaded = loaded_packages(opened, top, sources, with_runner=with_runner)
        return [*loaded, *(package for package in self._compilers if package not in loaded)]

    @cached_property
    def _compilers(self) -> list[Package]:
        """The packages that make the build output which the tests run."""
        workspace, builder = self._executor.workspace, self._executor.builder
        recipes = " ".join(f"{step.command} {step.recipe}" for step in builder.steps)
        asked = map(Path, builder.accesses.got("read", "run"))
        opened = (on_this_machine(workspace, path) for path in asked)
        return started_by(recipes, loaded_packages(opened, workspace.files.mount_source, []))

    @cached_property
    def head(self) -> Version:
        """The tested commit with its own packages, from which the installed ones may differ."""
        files = self._executor.head
        with suppress(NotInstalledError):
            if not self.wanted(files.tree):
                return files
        return self.run(files)[0]

    def run(self, files: Version) -> tuple[Version, RunResult]:
        """Runs the tests with the version's own packages, or else with the installed ones."""
        self.unmet.pop(files.commit, None)
        try:
            return self.run_with(files, self.wanted(files.tree))
        except NotInstalledError as error:
            self.unmet[files.commit] = error
            installed = self._as_installed(files)
            return installed, self._attempt(installed)

    def may_matter(self, package: Package, commit: str) -> bool:
        """Whether the failing tests, at this commit, do more with a package than load it."""
        if commit not in self._uses:
            self._uses[commit] = self._use_at(self._executor.clone.version(commit))
        use = self._uses[commit]
        return not use or use.may_matter(package, self.loaded)

    def did_without(self, commit: str) -> bool:
        """Whether all that an `unmet` commit lacked is of no concern to the failing tests."""
        executor, own = self._executor, self._executor.clone.version(commit)
        if (installed := self._as_installed(own)) != own:
            accesses = executor.given(()).recorded(self._tests, installed)
            then, now = map(executor.clone.tree, (own.tree, executor.head.tree))
            return accesses.were_recorded and builds_alike(then, now, accesses.got("read"))
        unfit = [package for package in self.loaded if self.does_not_fit(commit, package)]
        return bool(unfit) and not any(self.may_matter(package, commit) for package in unfit)

    def _asked(self, tree: str, package: Package) -> list[str]:
        then, now = (self.manifests.asked(t, package) for t in (tree, self._executor.head.tree))
        return before_a_raise(then, now, "," if package.ecosystem == "python" else " ")

    def _as_installed(self, files: Version) -> Version:
        """Go builds nothing with other modules than its go.mod names."""
        is_go = any(test_path.endswith("_test.go") for test_path in self._paths)
        executor = self._executor
        return with_todays_modules(executor.clone, files, executor.head) if is_go else files

    def _use_at(self, version: Version) -> PackageUse | None:
        """None where it is not known what the tests ran."""
        executor, ran = self._executor, defaultdict[str, set[int]](set)
        with suppress(CannotRunError):
            results = executor.run(version, self._tests, trace=True).results.values()
            for path, lines in (pair for result in results for pair in result.lines.items()):
                ran[path].update(lines)
            if results and all(result.lines and result.scope == "test" for result in results):
                return PackageUse(executor.clone.tree(version.tree), self._check.loaded, ran)
        return None

    def run_with(self, files: Version, wanted: Wanted) -> tuple[Version, RunResult]:
        """Runs the tests with these, and with what a run shows the version to name and lack."""
        wanted, tree = dict(wanted), self._executor.clone.tree(files.tree)
        # Any test may say that it "failed to download" something.
        tools = [tool for tool in BUILD_TOOLS if tool.manifests_in(tree)]
        for _ in range(_ROUNDS):
            overlay = reduce(or_, self._downloads.values(), self.placed(files, wanted)[0])
            version = dataclasses.replace(files, overlay=overlay)
            suite = self._attempt(version)
            said = "\n".join(suite.complaints)
            if tool := next((t for t in tools if re.search(t.not_downloaded, said)), None):
                self._downloads[tool.programs[0]] = downloaded(self._installer, tool, files)
                tools.remove(tool)
            elif removed := dict(self._removed(files.tree, said)).items() - wanted.items():
                wanted.update(removed)
            else:
                break
        return version, suite

    def wanted(self, tree: str) -> dict[Package, str]:
        """The loaded packages of which these files ask for another version than the installed."""
        asked, today = self._asked, self._executor.head.tree
        return {
            package: counterpart(package, asked(tree, package), asked(today, package))
            for package in self.loaded
            if self.does_not_fit(tree, package)
        }

    def does_not_fit(self, tree: str, package: Package) -> bool:
        asked = self._asked(tree, package)
        return bool(asked) and not any(admits(specifier, package.version) for specifier in asked)

    def pins_anew(self, then: str, later: str) -> bool:
        """Whether the later files reject an installed version that the earlier ones left open."""
        asked = self.manifests.asked
        loose = (p for p in self.loaded if not any(map(is_exact, asked(then, p))))
        return any(self.does_not_fit(later, p) and not self.does_not_fit(then, p) for p in loose)

    def placed(self, files: Version, wanted: Wanted) -> tuple[Overlay, dict[str, str]]:
        """What shows a run these packages, and the version of each package that it shows."""
        for package, specifier in wanted.items():
            if not package.is_from_registry:
                raise NotInstalledError(f"{package.name} {specifier} comes from no registry")
        overlay, versions = Overlay(), dict[str, str]()
        for name, ecosystem in self._ecosystems.items():
            if its := {p: specifier for p, specifier in wanted.items() if p.ecosystem == name}:
                pins: Callable[[str], list[str]] = partial(self._pins, files.tree, name)
                more, taken = ecosystem.overlay(its, pins)
                overlay, versions = overlay | more, versions | taken
        return overlay, versions

    def _pins(self, tree: str, ecosystem: Ecosystem, name: str) -> list[str]:
        stated = self.manifests.specifiers(tree, name, ecosystem)
        return sorted(filter(is_exact, stated), key=lambda s: release(s.lstrip("=")), reverse=True)

    def _removed(self, tree: str, said: str) -> Iterator[tuple[Package, str]]:
        """The packages that a run missed, which these files ask for and today's do not."""
        workspace, stated = self._executor.workspace, self.manifests.specifiers
        for (module,) in missing_modules(said):
            ecosystem: Ecosystem = "python" if "No module named" in said else "node"
            name = normal_name(module) if ecosystem == "python" else module
            then = self._pins(tree, ecosystem, name) or sorted(stated(tree, name, ecosystem))
            if not then or stated(self._executor.head.tree, name, ecosystem):
                continue
            # Node looks above the checkout too, and there a new folder can be mounted.
            beside = [workspace.files.checkout.parent / "node_modules" / name]
            for folder in (site_folders(workspace) if ecosystem == "python" else beside)[:1]:
                yield Package(ecosystem, name, "", folder), then[0]

    def _attempt(self, version: Version) -> RunResult:
        try:
            return self._executor.run(version, self._tests)
        except CannotRunError as error:
            return RunResult({}, str(error))


def counterpart(package: Package, then: Collection[str], today: Collection[str]) -> str:
    """Of the versions that there were, the one that the installed copy has taken the place of.

    A lock file may hold several: for each Python, or for each Node package that needs it.
    """
    gone = [specifier for specifier in then if specifier not in today] or list(then)
    alike = [s for s in gone if release(s.lstrip("="))[:1] == release(package.version)[:1]]
    if len(alike or gone) > 1:
        choices = " or ".join(sorted(then))
        raise NotInstalledError(f"it is unclear whether it ran with {package.name} {choices}")
    return (alike or gone)[0]
