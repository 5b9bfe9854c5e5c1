"""The changes of a working tree since a case's commit, as a patch."""

from collections.abc import Callable

from faultlens.cases.context import Context
from faultlens.cases.models import Case
from faultlens.core.errors import FaultlensError
from faultlens.core.text import short
from faultlens.execution.clone import without_quoted_headers
from faultlens.execution.snapshot import snapshot


def working_tree_changes(ctx: Context, case: Case, warn: Callable[[str], object]) -> bytes:
    """Later commits, edits and new files alike. `warn` is told of the files that stay out."""
    subject, repository = case.subject, ctx.repository(case.subject)
    entry = ctx.registry.all().get(subject.repo)
    if repository.is_bare or (entry and entry.mirrored):
        raise FaultlensError(f"{subject.repo} has no working tree; give --patch FILE")
    now = snapshot(repository, ctx.store.home, warn=lambda why: warn(ctx.store.redactor.text(why)))
    diff = repository.git.run("diff-tree", "-p", "--binary", "-M", subject.commit, now)
    if not diff:
        since = "it was investigated" if subject.uncommitted else short(subject.commit)
        raise FaultlensError(
            f"nothing has changed in {repository.root} since {since}; "
            "make the fix there, or give --patch FILE"
        )
    return without_quoted_headers(diff)
