"""What a bisection with no culprit advises."""

from types import SimpleNamespace

import pytest

from faultlens.cases.bisection import Bisection
from faultlens.core.git.repository import Repository
from faultlens.execution.packages.installer import NotInstalledError
from faultlens.reproduce.no_culprit import with_what_to_grant


@pytest.mark.parametrize(("lacking", "is_advised"), [(0, False), (1, True), (2, True)])
def test_no_install_is_advised_for_commits_older_than_the_healthy_release(
    repo, lacking, is_advised
):
    commits = [repo.commit(subject) for subject in ("Old", "Healthy", "New")]
    incident = SimpleNamespace(last_healthy=SimpleNamespace(commit=commits[1]))
    case = SimpleNamespace(incident=incident, subject=SimpleNamespace(unattended=False))
    unmet = {commits[lacking]: NotInstalledError("it is in no local cache", needs_grant=True)}
    found = with_what_to_grant(Bisection(reason="none"), case, Repository(repo.path, "shop"), unmet)
    assert bool(found.withheld) == is_advised
