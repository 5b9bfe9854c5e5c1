"""Follows cases after their report: did the tests pass again, and did the patch land?"""

import time
import uuid
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from faultlens.cases.context import Context
from faultlens.cases.models import Case
from faultlens.core.errors import FaultlensError, GitError, InputError
from faultlens.core.git.repository import Repository
from faultlens.ingest.git_history.commits import nanoseconds
from faultlens.localize.search.past_fixes import verified_patches
from faultlens.service.outcomes.fate import Fate, PullRequestState, fate_of, trunk_of
from faultlens.store.batches import Manifest
from faultlens.store.locks import locked
from faultlens.store.problems import clear_problem, report_problem
from faultlens.store.rows import Row
from faultlens.store.rows.outcomes import PatchOutcome, Recovery

# After this long without a change to the case, its outcome stands as it is.
_FOLLOWED_NS = 90 * 86_400 * 10**9


@dataclass
class Followed:
    cases: int = 0
    changed: int = 0
    warnings: list[str] = field(default_factory=list)


def follow_outcomes(ctx: Context) -> Followed:
    store, followed = ctx.store, Followed()
    with locked(store.home.locks, "outcomes"):
        cases = ctx.cases.query("cases_to_follow", since_ns=time.time_ns() - _FOLLOWED_NS)
        follower = _Follower(ctx, cases)
        for name, members in groupby(cases, lambda case: case.subject.repo):
            try:
                ctx.registry.fetch(name)
                repository = ctx.registry.named(name)
                trunk = trunk_of(repository)
                for case in members:
                    followed.changed += follower.follow(repository, trunk, case)
                    followed.cases += 1
            except (FaultlensError, OSError) as error:
                said = f"{error}; the outcomes of {name} stay as they were"
                followed.warnings.append(store.redactor.text(said))
                # A case of the command line may be of a scratch checkout that is long gone.
                if name in ctx.registry.all():
                    report_problem(store, "outcomes", name, said)
            else:
                clear_problem(store, "outcomes", name)
    return followed


def follow_recoveries(ctx: Context, repository: Repository, cases: list[Case]) -> None:
    """Only whether the tests passed again, which is quick. It does not wait for a whole follow-up.

    Should one of the two overwrite the other's news, the next follow-up finds that again.
    """
    follower, trunk = _Follower(ctx, cases), trunk_of(repository)
    for case in cases:
        follower.follow(repository, trunk, case, patches=False)


class _Follower:
    def __init__(self, ctx: Context, cases: list[Case]) -> None:
        self._store, rows = ctx.store, ctx.store.warehouse.rows
        self._recoveries = {row["case_id"]: Recovery(**row) for row in rows("stored_recoveries")}
        self._outcomes: defaultdict[str, dict[str, PatchOutcome]] = defaultdict(dict)
        for row in rows("stored_outcomes"):
            self._outcomes[row["case_id"]][row["patch_id"]] = PatchOutcome(**row)
        self._proposals = {row.pop("case_id"): PullRequestState(**row) for row in rows("proposals")}
        asked = [(case.id, test) for case in cases for test in set(case.tests)]
        self._passes: defaultdict[str, list[dict[str, Any]]] = defaultdict(list)
        for row in rows("later_passes", cases=[a[0] for a in asked], tests=[a[1] for a in asked]):
            self._passes[row["case_id"]].append(row)

    def follow(
        self, repository: Repository, trunk: str | None, case: Case, *, patches: bool = True
    ) -> bool:
        """Returns whether anything has changed."""
        passes, known = self._passes_after(repository, trunk, case), self._recoveries.get(case.id)
        # It outlives the run that showed it, but not a failure there that was reported later.
        red = {row["commit_sha"] for row in self._passes[case.id] if not row["is_green"]}
        kept = known if known and known.green_commit not in red else None
        recovery = kept or next(iter(passes), None)
        green = [each.green_commit for each in (kept, *passes) if each]
        outcomes: dict[str, PatchOutcome] = {} if patches else self._outcomes[case.id]
        for patch_id, patch in verified_patches(case).items() if patches else ():
            # A pull request is opened for the first verified patch.
            proposal = None if outcomes else self._proposals.get(case.id)
            try:
                fate = fate_of(repository, trunk, case.subject, patch.diff, proposal, green)
            except (GitError, InputError) as error:
                fate = Fate("unknown", str(error))
            earlier = self._outcomes[case.id].get(patch_id)
            if earlier and earlier.landed_in and fate.outcome == "unknown":
                # That the clone has lost a commit undoes nothing that was seen.
                outcomes[patch_id] = earlier
            else:
                outcomes[patch_id] = _row(repository, case, patch_id, patch.source, fate)
        if (recovery, outcomes) == (known, self._outcomes[case.id]):
            return False
        rows: list[Row] = [*outcomes.values(), *filter(None, [recovery])]
        manifest = Manifest(uuid.uuid4().hex, f"outcome-{case.id}", "outcome", repo=repository.name)
        self._store.write(manifest, rows)
        return True

    def _passes_after(
        self, repository: Repository, trunk: str | None, case: Case
    ) -> list[Recovery]:
        """On a descendant, or in the same pull request. Another branch may never have been red."""
        if not (passes := [row for row in self._passes[case.id] if row["is_green"]]):
            return []
        base = case.subject.commit + "^" * case.subject.uncommitted
        tips = "".join(f"{row['commit_sha']}\n" for row in passes).encode()
        descendants = set()
        if found := repository.find(base):
            asked = ("rev-list", "--ignore-missing", "--ancestry-path", f"^{found}", "--stdin")
            descendants = set(repository.git.attempt(*asked, stdin=tips).stdout.decode().split())
        ahead = set()
        if descendants and found and trunk and repository.is_ancestor(found, trunk):
            # What is red on the default branch is not mended by a commit that has not reached it.
            asked = ("rev-list", "--ignore-missing", "--topo-order", f"^{trunk}", "--stdin")
            ahead = set(repository.git.attempt(*asked, stdin=tips).stdout.decode().split())
        return [
            Recovery(case.id, row["commit_sha"], row["red_ns"], row["green_ns"])
            for row in passes
            if row["is_same_request"]
            or row["commit_sha"] in (descendants if row["is_same_branch"] else descendants - ahead)
        ]


def _row(
    repository: Repository, case: Case, patch_id: str, source: str, fate: Fate
) -> PatchOutcome:
    when = fate.landed_in and repository.git.text("log", "-1", "--format=%ct", fate.landed_in, "--")
    return PatchOutcome(
        case_id=case.id,
        patch_id=patch_id,
        source=source,
        outcome=fate.outcome,
        detail=fate.detail,
        landed_in=fate.landed_in,
        landed_ns=nanoseconds(when) if when else None,
        reverted_in=fate.reverted_in,
    )
