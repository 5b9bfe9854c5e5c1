"""What else than a commit's own code may explain the results of a bisection."""

from contextlib import suppress

from faultlens.cases.context import Context
from faultlens.cases.models import Case
from faultlens.cases.ranking import SuspectCommit
from faultlens.cases.withheld import listed, remedy
from faultlens.core.errors import CannotRunError
from faultlens.core.text import short
from faultlens.execution.clone import Version
from faultlens.execution.plans.models import StandIn
from faultlens.execution.plans.replay_runner import runner_of
from faultlens.reproduce.clock import Clock
from faultlens.reproduce.confirming import Boundary
from faultlens.reproduce.dependencies import CulpritDoubt, Dependencies
from faultlens.reproduce.no_culprit import NoCulpritError
from faultlens.reproduce.own_packages import OwnPackages
from faultlens.reproduce.sandbox_check import SandboxCheck


class Doubts:
    def __init__(
        self, ctx: Context, case: Case, check: SandboxCheck, packages: OwnPackages
    ) -> None:
        self._ctx, self._case, self._check = ctx, case, check
        self._executor = ctx.executor_for(case)
        self._dependencies = Dependencies(ctx, case, check, packages)
        # The commits that the last doubt leaves to be looked at.
        self.leads: list[SuspectCommit] = []

    def refuse_if_not_its_own(self, found: Boundary) -> None:
        """The two commits must differ in the user's shell too, each with its own packages."""
        subject, lead = self._case.subject, self._case.targets[0].test
        if doubt := self._dependencies.doubt(found.good, found.bad) or self._of_the_date(
            found.good, found.prober.versions[found.bad]
        ):
            raise self.only_a_lead(found.bad, doubt)
        if release := self._healthy_with(found.bad):
            why = f"the request was inferred, and the healthy release {release} had that commit too"
            raise self.only_a_lead(found.bad, CulpritDoubt(why))
        if self._rivals_disagree(found):
            why = "another request that fails in the same way points at another commit"
            raise self.only_a_lead(found.bad, CulpritDoubt(why))
        for commit in () if self._case.replay else (found.good, found.bad):
            if lacks := self._check.cause([lead], found.prober.versions[commit]):
                raise NoCulpritError(
                    f"at {short(subject.public(commit))} it comes out otherwise with "
                    f"{listed(lacks)}; {remedy(lacks)}"
                )

    def why_all_fail(self, oldest: str) -> str | None:
        none_passes = "no commit that was tried passes, but"
        with suppress(CannotRunError):
            if (doubt := self._dependencies.change_after(oldest)) and doubt.lead:
                self.leads = [doubt.lead]
                return f"{none_passes} {doubt.reason}"
            if stale := self._dependencies.stale_since(oldest):
                return f"{none_passes} {stale}; build that in --test-command"
            if doubt := self._of_the_date(None, self._executor.clone.version(oldest)):
                return f"{none_passes} {doubt.reason}"
        given = self._case.replay.before if self._case.replay else []
        if any(isinstance(step, StandIn) and step.required for step in given):
            return "no commit that was tried copes with the other service's answer in the replay"
        return None

    def only_a_lead(self, commit: str, doubt: CulpritDoubt) -> NoCulpritError:
        subject, why = self._case.subject, ["the first commit to fail, here and now"]
        bad, described = subject.public(commit), self._ctx.repository(subject).git.describe(commit)
        first = SuspectCommit(commit=bad, subject=described.subject, score=1, reasons=why)
        leads = {c.commit: c for c in filter(None, [doubt.lead, first, doubt.lead])}.values()
        self.leads = [c.model_copy(update={"score": round(1 / len(leads), 2)}) for c in leads]
        return NoCulpritError(f"{short(bad)} is the first commit to fail, but {doubt.reason}")

    def _healthy_with(self, commit: str) -> str | None:
        """A made-up request may have hit an older fault than production's."""
        case = self._case
        healthy = case.incident and case.incident.last_healthy
        if not (case.replay and case.replay.inferred and healthy and healthy.commit):
            return None
        has_it = self._ctx.repository(case.subject).is_ancestor(commit, healthy.commit)
        return healthy.name if has_it else None

    def _rivals_disagree(self, found: Boundary) -> bool:
        """Production's request may have been any of those that were inferred."""
        if not (inferred := self._case.replay and self._case.replay.inferred):
            return False
        runner, versions = runner_of(self._executor), found.prober.versions
        return any(
            (runner.try_plan(versions[commit], runner.with_input(steps)).finding == "reproduced")
            != (commit == found.bad)
            for steps in inferred.rivals
            for commit in (found.good, found.bad)
        )

    def _of_the_date(self, good: str | None, bad: Version) -> CulpritDoubt | None:
        reason = Clock(self._ctx, self._case).doubt(good, bad)
        return CulpritDoubt(reason) if reason else None
