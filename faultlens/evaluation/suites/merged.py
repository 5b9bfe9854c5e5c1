"""The store's own cases whose fix was merged. The lines that it changed are the label."""

import dataclasses
from collections.abc import Iterator
from functools import cached_property

from faultlens.cases.models import Case
from faultlens.core.errors import FaultlensError
from faultlens.core.source.patch_match import changes_of
from faultlens.evaluation.bugs import Bug, BugListing, NotSetUpError
from faultlens.evaluation.suites.own_project import OwnProject
from faultlens.localize.search.past_fixes import PastFix, as_landed, landed_fixes
from faultlens.service.outcomes.following import follow_outcomes


class MergedFixes(OwnProject):
    name = "merged"

    def listings(self) -> Iterator[BugListing]:
        if not self._fixed:
            raise FaultlensError(
                f"no case of {self._subject.repo} has failing tests and a merged fix; "
                "`faultlens outcomes` shows what became of each patch"
            )
        return iter(self._fixed)

    def bug(self, listing: BugListing) -> Bug:
        case, fix = self._fixed[listing]
        if not (patch := as_landed(self._repository, self._ctx.store.redactor, case, fix)):
            raise NotSetUpError(f"its fix cannot be read from {fix.landed_in}")
        # The case's own commit, so that the ranking is judged on what it really had to go on.
        commit = case.subject.commit
        files = {p: c.after for p, c in changes_of(self._repository, commit, patch.diff).items()}
        checkout = self._repository.root / case.subject.folder
        return dataclasses.replace(self._bug(commit, {}, files), checkout=checkout)

    @cached_property
    def _fixed(self) -> dict[BugListing, tuple[Case, PastFix]]:
        ctx, fixed, seen = self._ctx, {}, set()
        follow_outcomes(ctx)
        for fix in landed_fixes(ctx.store.warehouse, self._subject.repo).values():
            case = ctx.cases.load(fix.case_id)
            # A fault that stood for ten commits had ten cases, and is one bug.
            key = (fix.landed_in, frozenset(case.tests))
            if case.tests and not case.replay and key not in seen:
                seen.add(key)
                fixed[self._listing(case.id)] = (case, fix)
        return fixed
