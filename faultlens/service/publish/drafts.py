"""A draft pull request for each verified patch."""

from collections.abc import Iterator
from functools import partial

from faultlens.cases.models import Case
from faultlens.core.hashing import digest
from faultlens.core.source.diff_size import hunks_of
from faultlens.core.text import short, some
from faultlens.execution.plans.files import as_yaml, redacted
from faultlens.repair.branch import commit_patch
from faultlens.reproduce.replay.planning import plan_of
from faultlens.service.forges.forge import MARKER, Pull
from faultlens.service.publish.branches import OURS, Branches
from faultlens.service.publish.commit_status import commit_status_of
from faultlens.service.publish.post import Post, PublishContext, Unpublished
from faultlens.service.publish.texts import description

_LONGEST_TITLE = 200


def pull_request(publishing: PublishContext) -> Iterator[Post | Unpublished]:
    ctx = publishing.ctx
    for case in publishing.standing.cases:
        if not (case.closed and case.verdict == "patch_verified"):
            continue
        branches = Branches(ctx.repository(case.subject), publishing.forge.connection)
        base = _base(publishing, branches, case)
        if isinstance(base, Unpublished):
            yield Unpublished(f"no pull request for case {case.id[:8]}: {base.why}")
            continue
        name = _branch_name(case, base)
        plan = as_yaml(redacted(plan_of(ctx, case)[0], ctx.store.redactor))
        body = f"{MARKER} case {case.id} -->\n{description(case, plan, publishing.link(case))}"
        send = partial(_send, publishing, branches, case, name, base, body)
        what = f"a draft pull request from {name} into {base}"
        yield Post(publishing.place("draft", name), what, body, send, case.id, is_final=True)


def _base(publishing: PublishContext, branches: Branches, case: Case) -> str | Unpublished:
    """The branch that the patch is proposed to, which must hold the commit it was verified on."""
    pull, commit = next(iter(publishing.pulls), None), case.subject.commit
    if pull and pull.from_fork:
        return Unpublished("the commit is a fork's")
    if pull and _undoes(branches, case, pull):
        return Unpublished("the patch reverts the pull request's own change")
    names = (
        [pull.branch]
        if pull
        else [publishing.forge.default_branch(), *publishing.standing.branches]
    )
    base = next((name for name in names if branches.holds(name, commit)), None)
    if not base:
        return Unpublished(f"{short(commit)}, on which it was verified, is not on {some(names)}")
    if base.startswith(OURS):
        return Unpublished("the branch is one that Faultlens made")
    tip = branches.tip(base)
    if tip and commit_status_of(publishing.ctx, case.subject.repo, tip).is_green:
        return Unpublished(f"{base} is green again")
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
    publishing: PublishContext, branches: Branches, case: Case, name: str, base: str, body: str
) -> Pull:
    ctx, forge = publishing.ctx, publishing.forge
    # One that was closed is somebody's answer, and is not opened again.
    if earlier := forge.pull_from(name):
        return earlier
    repository = ctx.repository(case.subject)
    branches.add(name, commit_patch(ctx.store.home, repository, case))
    # The change that a revert undoes may be deliberate, and the test outdated.
    is_revert = case.verified and case.verified.patch.source == "revert"
    verb = "Revert the change that broke" if is_revert else "Fix"
    title = " ".join(f"{verb} {some(case.tests, 1)}".split())[:_LONGEST_TITLE]
    return forge.open_draft(name, base, title, body)
