"""Where a bisection should look first."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from faultlens.cases.models import UNCOMMITTED, Case
from faultlens.core.git.repository import Repository
from faultlens.core.source.roles import is_test_path
from faultlens.core.source.symbols import outline
from faultlens.ingest.git_history.line_history import LineRange, changes_to

# How likely each commit is to be the first that fails. Together at most 1.
Prior = Mapping[str, float]


def of_suspects(case: Case) -> Prior:
    return {
        case.subject.commit if suspect.commit == UNCOMMITTED else suspect.commit: suspect.score
        for suspect in (case.ranking.commits if case.ranking else ())
    }


def with_changes_to_the_test(prior: Prior, repository: Repository, case: Case, good: str) -> Prior:
    """A test that passed in an earlier form is as likely to be what changed as the product is."""
    tree = repository.tree(case.subject.commit)
    spans = [
        LineRange(frame.path, range(symbol.first_line, symbol.last_line + 1), ())
        for raised in case.failures[0].stack.exceptions
        for frame in raised.frames
        if frame.line and is_test_path(frame.path)
        if (symbol := outline(frame.path, tree.read(frame.path)).at(frame.line))
    ]
    changed = {change.commit for change in changes_to(repository, tree.revision, good, spans)}
    if not changed:
        return prior
    return {
        commit: (prior.get(commit, 0) + (commit in changed) / len(changed)) / 2
        for commit in {*prior, *changed}
    }


def weights_along(repository: Repository, commits: Sequence[str], prior: Prior) -> dict[int, float]:
    """The prior weight of each position in a chain of first parents.

    A branch counts for the merge that brought it in.
    """
    if not prior:
        return {}
    listing = repository.git.text("rev-list", "--parents", commits[0], f"^{commits[-1]}", "--")
    parents = {commit: rest for commit, *rest in map(str.split, listing.splitlines())}
    weights: defaultdict[int, float] = defaultdict(float)
    # Oldest first, so that each commit falls to the first of the chain that has it.
    for position in reversed(range(len(commits))):
        brought = [commits[position]]
        while brought:
            if (commit := brought.pop()) in parents:
                weights[position] += prior.get(commit, 0)
                brought += parents.pop(commit)
    return weights
