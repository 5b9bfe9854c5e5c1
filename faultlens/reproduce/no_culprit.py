"""Why a bisection names no culprit."""

import textwrap
from collections.abc import Mapping, Sequence

from faultlens.cases.bisection import Bisection, Step
from faultlens.cases.models import Case
from faultlens.cases.withheld import Lack, remedy
from faultlens.core.git.repository import Repository
from faultlens.core.text import count, quoted, short, some
from faultlens.execution.packages.installer import NotInstalledError
from faultlens.reproduce.boundary import Chain
from faultlens.reproduce.prober import Prober


class NoCulpritError(Exception):
    """Ends a bisection. Its text is the reason."""


def why_none_passes(
    repository: Repository,
    case: Case,
    commits: Sequence[str],
    chain: Chain,
    prober: Prober,
    inherited: Sequence[str],
) -> str:
    """Every commit had the `inherited` files from the user's checkout."""
    oldest = commits[chain.bad]
    named = short(case.subject.public(oldest))
    if not chain.has_budget():
        return f"no passing commit was found in {len(prober.steps)} steps; name one with --good"
    if chain.bad + 1 < len(commits):
        return (
            f"it fails as far back as {named}, and the commits tried before that "
            f"cannot be tested{_first_obstacle(prober.steps)}"
        )
    if oldest in repository.boundary:
        return (
            f"it fails as far back as this shallow clone goes ({named}); run `git fetch "
            "--unshallow`"
        )
    if repository.parents(oldest):
        return (
            f"it fails as far back as was searched ({count(chain.bad, 'commit')}); name a "
            "passing commit with --good"
        )
    everywhere = f"it fails in every commit tried, back to the first ({named})"
    if case.flake:
        return f"when provoked, {everywhere}, so it may always have been flaky"
    if inherited:
        everywhere += f", each with your own {some(list(map(quoted, inherited)))}"
    if chain.bad and prober.ran_its_own_tests(oldest):
        causes = "there, " * bool(inherited) + "an installed package, the date or this machine"
        return f"{everywhere}, so the cause may be {causes}"
    return f"{everywhere}, so it may never have passed here"


def with_what_to_grant(
    found: Bisection, case: Case, repository: Repository, unmet: Mapping[str, NotInstalledError]
) -> Bisection:
    """Where nothing is blamed, says why a commit lacked its own packages, and what would help."""
    if found.culprit or found.dependency:
        return found
    # The culprit of an incident is newer than its healthy release, so older packages are no help.
    healthy = case.incident and case.incident.last_healthy and case.incident.last_healthy.commit
    errors = (
        error
        for commit, error in unmet.items()
        if not healthy or commit == healthy or not repository.is_ancestor(commit, healthy)
    )
    first = min(errors, key=lambda error: not error.needs_grant, default=None)
    if not first:
        return found
    said = [found.reason, *[str(first)] * (str(first) not in found.reason)]
    lacks = [Lack(kind="install", name="install")] * first.needs_grant
    said += [f"to install it, {remedy(lacks, unattended=case.subject.unattended)}"] if lacks else []
    return found.model_copy(update={"reason": "; ".join(said), "withheld": lacks})


def _first_obstacle(steps: Sequence[Step]) -> str:
    skipped = [step.detail for step in steps if step.result == "skipped"]
    return f" ({textwrap.shorten(skipped[0], 200, placeholder=' ...')})" if skipped else ""
