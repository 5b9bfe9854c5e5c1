"""Hunts tests that are known to be flaky, as `faultlens flaky` does, and sums up what it found."""

import time
from collections.abc import Sequence
from dataclasses import replace

from pydantic import Field

from faultlens import investigation
from faultlens.cases.base import FrozenModel
from faultlens.cases.context import Context
from faultlens.cases.flake import Flake
from faultlens.cases.models import Case, Subject
from faultlens.cases.reproduction import Reproduction
from faultlens.core.atomic_write import write_file
from faultlens.core.errors import CannotRunError, GitError
from faultlens.core.scratch import Scratch
from faultlens.evaluation.bugs import Bug, NotSetUpError
from faultlens.evaluation.environments import Environments
from faultlens.evaluation.intervals import Rate, rate
from faultlens.evaluation.mirrors import Mirrors, commit_in
from faultlens.evaluation.records import Records
from faultlens.evaluation.referee import registration
from faultlens.evaluation.staging import build_reference, stage
from faultlens.evaluation.suites.idoft import ListedTest
from faultlens.execution.plans.models import Plan
from faultlens.reproduce.flakes.on_request import hunt_test

_REPO = "project"


class Hunted(FrozenModel):
    bug: str
    project: str
    test: str
    kinds: list[str]
    not_set_up: str | None = None
    outcome: str | None = None
    reason: str | None = None
    flake: Flake | None = None
    polluters: list[str] = Field(default=[])
    # Whether the plain reruns had both a pass and a failure.
    is_shown_by_reruns: bool = False
    seconds: float = 0

    @property
    def is_forced(self) -> bool:
        return bool(self.flake and self.flake.command)

    @property
    def depends_on_order(self) -> bool:
        return any(kind.startswith("OD") for kind in self.kinds)


class HuntSummary(FrozenModel):
    tests: int
    not_set_up: int
    projects: int
    # Each is None where it would be of no test.
    forced: Rate | None
    forced_of_other_kinds: Rate | None
    with_a_line: Rate | None
    shown_by_reruns: Rate | None


class FlakyEvaluation:
    """Its results are files, since they have nothing in common with those of a bug."""

    def __init__(
        self, ctx: Context, name: str, mirrors: Mirrors, environments: Environments
    ) -> None:
        self._ctx, self._mirrors, self._environments = ctx, mirrors, environments
        self._records = Records(ctx.store, name)

    def result(self, listed: ListedTest, *, again: bool) -> Hunted:
        """One that was stored stands, unless it could not be set up."""
        file = self._records.bug_folder(listed.listing.id).folder / "hunted.json"
        stored = file.exists() and not again and Hunted.model_validate_json(file.read_bytes())
        if stored and stored.test == listed.test and not stored.not_set_up:
            return stored
        listing, began = listed.listing, time.monotonic()
        blank = Hunted(
            bug=listing.id, project=listing.project, test=listed.test, kinds=listed.kinds
        )
        try:
            found, flake = self._hunt(listed)
        except (NotSetUpError, CannotRunError, GitError) as error:
            return blank.model_copy(update={"not_set_up": str(error)})
        alone = found.tallies[0]
        result = blank.model_copy(
            update={
                **found.model_dump(include={"outcome", "reason", "polluters"}),
                "flake": flake,
                "is_shown_by_reruns": 0 < alone.passed < alone.runs,
                "seconds": round(time.monotonic() - began, 1),
            }
        )
        write_file(file, result.model_dump_json().encode())
        return result

    def _hunt(self, listed: ListedTest) -> tuple[Reproduction, Flake | None]:
        listing, home = listed.listing, self._ctx.store.home
        mirror = self._mirrors.of(f"{listed.owner}__{listing.project}", listing.project)
        # The dataset has pytest's ids, whatever runner the project would be found to use.
        commit = commit_in(mirror, listed.commit)
        bug = Bug(mirror.root, commit, {}, {}, command="python -m pytest")
        environment = self._environments.of(listing, bug)
        bug = replace(bug, changes=environment.contents())
        folder, variables = self._records.bug_folder(listing.id), environment.variables
        folder.clear(home)
        with Scratch() as scratch, folder.ctx(environment.settings) as ctx:
            reference = build_reference(bug, {}, 1, home.snapshots, scratch / "reference")
            ctx.registry.put(_REPO, registration(bug, stage(reference, folder.folder) / ".git"))
            subject = Subject(
                repo=_REPO,
                commit=reference.buggy,
                command=environment.command_for(bug),
                plan=Plan(faultlens_plan=1, variables=variables) if variables else None,
            )
            found = hunt_test(ctx, subject, listed.test)
            if not isinstance(found, Case):
                if found.outcome == "inconclusive":
                    raise NotSetUpError(found.reason)
                return found, found.flake
            if found.flake and not found.flake.path and found.is_shown:
                found = investigation.find_divergence(ctx, found)
            assert found.reproduction
            return found.reproduction, found.flake


def summarize(results: Sequence[Hunted]) -> HuntSummary:
    ran = [result for result in results if not result.not_set_up]

    def share(hits: list[bool]) -> Rate | None:
        return rate(hits) if hits else None

    return HuntSummary(
        tests=len(ran),
        not_set_up=len(results) - len(ran),
        projects=len({result.project for result in ran}),
        forced=share([result.is_forced for result in ran]),
        forced_of_other_kinds=share([r.is_forced for r in ran if not r.depends_on_order]),
        with_a_line=share([bool(r.flake.path) for r in ran if r.flake and r.is_forced]),
        shown_by_reruns=share([result.is_shown_by_reruns for result in ran]),
    )
