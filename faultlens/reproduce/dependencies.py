"""Reasons to doubt a culprit: old commits that ran with packages or output other than their own.

A commit that was green in its day can fail for a later upgrade, and must not be blamed for it.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from faultlens.cases.context import Context
from faultlens.cases.models import Case
from faultlens.cases.ranking import SuspectCommit
from faultlens.core.decoding import decode
from faultlens.core.git.patches import changed_lines
from faultlens.core.text import short
from faultlens.execution.missing_modules import missing_modules
from faultlens.execution.packages.installed import Package
from faultlens.execution.packages.specifiers import admits, is_exact
from faultlens.reproduce.manifests import is_manifest, is_readable, may_pin
from faultlens.reproduce.own_packages import OwnPackages
from faultlens.reproduce.sandbox_check import SandboxCheck
from faultlens.reproduce.stale_output import stale_output

# A line with a version number, other than the project's own.
_VERSION = re.compile(r"""(?!\s*"?version"?\s*[:=]).*\d\.\d""")
_COMMITS_READ = 30


@dataclass(frozen=True)
class CulpritDoubt:
    """A reason not to blame the first commit that fails."""

    reason: str
    # The commit that changed the dependency, if one did.
    lead: SuspectCommit | None = None


class Dependencies:
    def __init__(
        self, ctx: Context, case: Case, check: SandboxCheck, packages: OwnPackages
    ) -> None:
        self._case, self._check, self._packages = case, check, packages
        self._executor = ctx.executor_for(case)
        self._git, self._head = self._executor.clone.git, case.subject.commit

    def doubt(self, good: str, bad: str) -> CulpritDoubt | None:
        """Why `bad` may fail here only for want of its own dependencies."""
        return next(self._doubts(good, bad), None)

    def change_after(self, failing: str) -> CulpritDoubt | None:
        """The last move to the installed version of a package that the test loads.

        It can explain why the commits before it fail only if one of them was seen to.
        """
        unmet, does_not_fit = failing in self._packages.unmet, self._packages.does_not_fit
        as_installed = [p for p in self._loaded if unmet or not does_not_fit(failing, p)]
        for commit in self._manifest_commits(f"{failing}..{self._head}"):
            for package in as_installed:
                if (lead := self._as_lead(commit, package)) and self._moves_to(commit, package):
                    reason = f"each ran with {package.name} {package.version}, as installed"
                    return CulpritDoubt(
                        f"{reason}, and {short(lead.commit)} {lead.reasons[0]}", lead
                    )
        return None

    def stale_since(self, failing: str) -> str | None:
        """Why the commits since then may all have run the same code."""
        changed = self._git.changed_paths(failing, self._head)
        return stale_output(self._executor, self._check, changed)

    def _doubts(self, good: str, bad: str) -> Iterator[CulpritDoubt]:
        yield from self._ran_without_its_own(good, bad)
        changed = self._git.changed_paths(good, self._head)
        is_missing = missing_modules(self._case.failures[0].headline)
        for path in filter(is_manifest, changed):
            is_seen = is_readable(path) and self._check.accesses.were_recorded
            # The breaking commit's own change may be just what was never installed.
            since = good if is_missing else bad
            diff = decode(self._git.run("diff-tree", "-p", "-U0", since, self._head, "--", path))
            has_versions = any(_VERSION.match(line.value) for line in changed_lines(diff))
            is_about_versions = is_missing or not is_readable(path) or has_versions
            # Tools also leave empty files of such names, to lock a folder with.
            has_changed = changed_lines(diff) or "\nBinary files " in diff
            if has_changed and is_about_versions and (is_missing or not is_seen):
                last = self._git.text("rev-list", "-1", self._head, "--", path)
                reason = f"it ran with what is installed now, and {path} has changed"
                yield CulpritDoubt(reason, self._suspect(last, f"changed {path}"))
        if stale := stale_output(self._executor, self._check, changed):
            yield CulpritDoubt(stale)

    def _ran_without_its_own(self, good: str, bad: str) -> Iterator[CulpritDoubt]:
        """Any commit from `good` on. With its own packages, a later one might have passed."""
        unmet = self._packages.unmet
        since = self._git.text("rev-list", self._head, f"^{bad}").split() if unmet else []
        for commit in (c for c in (bad, good, *since) if c in unmet):
            if self._packages.did_without(commit):
                continue
            who = {bad: "it", good: "its parent"}.get(
                commit, short(self._case.subject.public(commit))
            )
            reason = f"{who} ran with what is installed, and not with its own: {unmet[commit]}"
            unfit = [p for p in self._loaded if self._packages.does_not_fit(commit, p)]
            commits = self._manifest_commits(f"{commit}..{self._head}")
            leads = (self._as_lead(later, package) for later in commits for package in unfit)
            yield CulpritDoubt(reason, next(filter(None, leads), None))

    def _as_lead(self, commit: str, package: Package) -> SuspectCommit | None:
        removed, added = self._changed_specifiers(commit, package)
        if not removed:
            return None
        left = added or self._specifiers(commit, package)
        change = f"from {min(removed)} to {min(left, default='any version')}"
        return self._suspect(commit, f"changed {package.name} {change}")

    def _moves_to(self, commit: str, package: Package) -> bool:
        """Node installs several copies of a package, and a commit may have changed another."""
        _, added = self._changed_specifiers(commit, package)
        if not added:
            return not any(map(is_exact, self._specifiers(commit, package)))
        return any(admits(specifier, package.version) for specifier in added)

    def _changed_specifiers(self, commit: str, package: Package) -> tuple[set[str], set[str]]:
        """Those that the commit removed, and those that it added."""
        parent = self._git.text("rev-parse", f"{commit}^@").split()[:1]
        old, new = (self._specifiers(c, package).keys() for c in [*(parent or [commit]), commit])
        return old - new, new - old

    def _suspect(self, commit: str, reason: str) -> SuspectCommit:
        subject = self._git.describe(commit).subject
        public = self._case.subject.public(commit)
        return SuspectCommit(commit=public, subject=subject, score=1, reasons=[reason])

    def _specifiers(self, commit: str, package: Package) -> dict[str, str]:
        return self._packages.manifests.specifiers(commit, package.name, package.ecosystem)

    @property
    def _loaded(self) -> list[Package]:
        return self._packages.loaded

    def _manifest_commits(self, span: str) -> list[str]:
        paths = list(filter(may_pin, self._executor.clone.tree(self._head).entries))
        listing = ("rev-list", f"--max-count={_COMMITS_READ}", "--no-merges", span, "--", *paths)
        return self._git.text(*listing).split() if paths and self._loaded else []
