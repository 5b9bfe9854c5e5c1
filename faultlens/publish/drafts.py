"""A draft pull request for each verified patch."""

from collections.abc import Iterator
from functools import partial

from faultlens.branching import commit_patch
from faultlens.cases.model import Case
from faultlens.forges.forge import MARKER, Pull
from faultlens.hashing import digest
from faultlens.patch.sizes import hunks_of
from faultlens.plans.files import as_yaml, redacted
from faultlens.publish.branches import OURS, Branches
from faultlens.publish.post import Occasion, Post, Withheld
from faultlens.publish.standing import standing_of
from faultlens.publish.texts import description
from faultlens.replay.planning import plan_of
from faultlens.wording import short, some

_LONGEST_TITLE = 200


def pull_request(occasion: Occasion) -> Iterator[Post | Withheld]:
    workbench = occasion.workbench
    for case in occasion.standing.cases:
        if not (case.closed and case.verdict == "patch_verified"):
            continue
        branches = Branches(workbench.repository(case.subject), occasion.forge.connection)
        base = _base(occasion, branches, case)
        if isinstance(base, Withheld):
            yield Withheld(f"no pull request for case {case.id[:8]}: {base.why}")
            continue
        name = _branch_name(case, base)
        plan = as_yaml(redacted(plan_of(workbench, case)[0], workbench.store.redactor))
        body = f"{MARKER} case {case.id} -->\n{description(case, plan, occasion.link(case))}"
        send = partial(_send, occasion, branches, case, name, base, body)
        what = f"a draft pull request from {name} into {base}"
        yield Post(occasion.place("draft", name), what, body, send, case.id, is_final=True)


def _base(occasion: Occasion, branches: Branches, case: Case) -> str | Withheld:
    """The branch that the patch is proposed to, which must hold the commit it was verified on."""
    pull, commit = next(iter(occasion.pulls), None), case.subject.commit
    if pull and pull.from_fork:
        return Withheld("the commit is a fork's")
    if pull and _undoes(branches, case, pull):
        return Withheld("the patch reverts the pull request's own change")
    names = (
        [pull.branch] if pull else [occasion.forge.default_branch(), *occasion.standing.branches]
    )
    base = next((name for name in names if branches.holds(name, commit)), None)
    if not base:
        return Withheld(f"{short(commit)}, on which it was verified, is not on {some(names)}")
    if base.startswith(OURS):
        return Withheld("the branch is one that Faultlens made")
    tip = branches.tip(base)
    if tip and standing_of(occasion.workbench, case.subject.repo, tip).is_green:
        return Withheld(f"{base} is green again")
    return base


def _undoes(branches: Branches, case: Case, pull: Pull) -> bool:
    assert case.verified
    bad = case.bisection and case.bisection.bad
    is_inherited = bad and branches.holds(pull.base_branch, bad)
    return case.verified.patch.source == "revert" and not is_inherited


def _branch_name(case: Case, base: str) -> str:
    """By the change and not the case, so a branch that stays red for ten commits gets one draft."""
    assert case.verified
    edits = [(hunk.path, hunk.old, hunk.new) for hunk in hunks_of(case.verified.patch.diff)]
    culprit = case.culprit and case.culprit.commit
    return OURS + digest(base, culprit, edits or case.verified.patch.diff, length=10)


def _send(
    occasion: Occasion, branches: Branches, case: Case, name: str, base: str, body: str
) -> Pull:
    workbench, forge = occasion.workbench, occasion.forge
    # One that was closed is somebody's answer, and is not opened again.
    if earlier := forge.pull_from(name):
        return earlier
    repository = workbench.repository(case.subject)
    branches.add(name, commit_patch(workbench.store.home, repository, case))
    # The change that a revert undoes may be deliberate, and the test outdated.
    is_revert = case.verified and case.verified.patch.source == "revert"
    verb = "Revert the change that broke" if is_revert else "Fix"
    title = " ".join(f"{verb} {some(case.tests, 1)}".split())[:_LONGEST_TITLE]
    return forge.open_draft(name, base, title, body)
