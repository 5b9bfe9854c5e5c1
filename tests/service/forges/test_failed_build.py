"""`investigate --ci`, from a checkout that lacks the commit that CI tested."""

import subprocess
import time

import pytest

from faultlens.cases.context import Context
from faultlens.cases.models import Case, Subject
from faultlens.core.errors import FaultlensError
from faultlens.core.settings.retention import Retention
from faultlens.repair.branch import add_branch
from faultlens.service.forges.failed_build import failed_build
from faultlens.service.forges.remotes import build_at, connections_of, logged_in
from faultlens.service.retention.pruning import prune
from faultlens.store.registry import Registry
from support.forges import TOKEN
from support.projects import PYTEST, configure
from support.repos import Repo
from support.serving import junit
from support.shop import break_discount, idle

PAGES = {"github": "actions/runs", "gitlab": "-/pipelines"}


@pytest.fixture
def checkout(forge, repo, tmp_path, monkeypatch):
    """On a branch whose merge with a later main has failed."""
    repo.git("checkout", "-qb", "topic")
    break_discount(repo)
    repo.commit("Break it")
    pull = forge.open_pull(repo, "topic")
    subprocess.run(
        ["git", "clone", "-qb", "topic", forge.bare, tmp_path / "mine", "--no-local"], check=True
    )
    mine = Repo(tmp_path / "mine")
    mine.git("remote", "set-url", "origin", forge.git_url)
    repo.git("checkout", "-q", "main")
    repo.commit("Move on", {"other.py": ""})
    forge.push(repo, "main")
    forge.trial_merge(repo, pull)
    subprocess.run(f"{PYTEST} --junitxml=../junit.xml", shell=True, cwd=repo.path, check=False)
    files = {"junit.xml": (tmp_path / "junit.xml").read_text()}
    mine.build = forge.finish_build(pull.head, passed=False, files=files, pull=pull)["number"]
    mine.url = f"{forge.url}/{forge.project}/{PAGES[forge.kind]}/{mine.build}"
    for name in ("GH_HOST", "GITLAB_HOST"):
        monkeypatch.setenv(name, forge.url)
    for name in ("GH_ENTERPRISE_TOKEN", "GITLAB_TOKEN"):
        monkeypatch.setenv(name, TOKEN)
    return mine


@pytest.mark.slow
@pytest.mark.parametrize("forge", ["github"], indirect=True)
def test_a_builds_url_leads_to_its_culprit_and_the_checkout_is_untouched(
    checkout, forge, home, cli
):
    configure(home)
    before = {path: path.read_bytes() for path in checkout.path.rglob("*") if path.is_file()}
    options = ("--test-command", PYTEST, "--until", "reproduce", "--json")
    [case] = cli("investigate", "--ci", checkout.url, *options, cwd=checkout.path).json["cases"]
    assert case["culprit"]["commit"] == forge.pulls[0].head
    assert {
        path: path.read_bytes() for path in checkout.path.rglob("*") if path.is_file()
    } == before


def test_the_latest_failure_with_tests_is_taken_and_no_strangers(
    checkout, forge, repo, home, tmp_path
):
    [pull] = forge.pulls
    forge.finish_build(pull.head, passed=False, name="lint", log="error: style\n", pull=pull)
    idle(repo)
    theirs = forge.open_pull(repo, "topic", from_fork=True)
    forge.trial_merge(repo, theirs)
    files = {"junit.xml": junit(["test_discount"])}
    number = forge.finish_build(theirs.head, passed=False, files=files, pull=theirs)["number"]
    Registry(home).add("mine", str(checkout.path), None, forge.connection())
    with Context(home, checkout=checkout.path) as ctx:
        asked = failed_build(
            ctx, checkout.path, checkout.url.replace(str(checkout.build), str(number)), tmp_path
        )
        # The stranger's commit is in the store by now.
        found = failed_build(ctx, checkout.path, None, tmp_path)
        assert ctx.is_a_forks(Subject(repo="mine", commit=theirs.head))
    assert (found.evidence.name, found.commit) == (f"build-{checkout.build}", pull.merge_commit)
    assert (found.is_a_forks, asked.is_a_forks) == (False, True)


@pytest.mark.parametrize("forge", ["github"], indirect=True)
def test_a_build_of_another_project_is_a_strangers(checkout, forge, repo, home, tmp_path):
    idle(repo)
    head = idle(repo)
    forge.push(repo, "theirs")
    number = forge.finish_build(head, passed=False, log="error: style\n")["number"]
    checkout.git("remote", "set-url", "origin", f"{forge.url}/mine/shop.git")
    url = checkout.url.replace(str(checkout.build), str(number))
    with Context(home, checkout=checkout.path) as ctx:
        found = failed_build(ctx, checkout.path, url, tmp_path)
        assert found.is_a_forks
        assert "names no failing test" in found.warnings[-1]
        with pytest.raises(FaultlensError, match="your token must read the builds of acme/shop"):
            failed_build(ctx, checkout.path, f"{url}0", tmp_path)
        # As `apply` does, with neither the commit nor its parents in the checkout.
        add_branch(ctx.registry.at(checkout.path), head, "fix")
    assert checkout.git("rev-parse", "fix") == head
    checkout.git("fsck")


@pytest.mark.parametrize(
    ("remote", "api"),
    [
        ("git@github.com:acme/shop.git", "https://api.github.com"),
        ("ssh://git@ssh.github.com:443/acme/shop.git", "https://api.github.com"),
        ("https://user@github.example:8443/acme/shop", "https://github.example:8443/api/v3"),
        ("ssh://git@gitlab.example:2222/acme/shop.git", "https://gitlab.example/api/v4"),
    ],
)
def test_a_token_goes_only_to_the_host_that_it_is_for(home, store, repo, monkeypatch, remote, api):
    repo.git("remote", "add", "origin", remote)
    monkeypatch.setattr("shutil.which", lambda _: None)
    for name in ("GH_HOST", "GITLAB_HOST"):
        monkeypatch.delenv(name, raising=False)
    for name in ("GH_TOKEN", "GITHUB_TOKEN", "GITLAB_TOKEN"):
        monkeypatch.setenv(name, TOKEN)
    [connection] = connections_of(repository := Registry(home).at(repo.path))
    assert (connection.api, connection.project) == (api, "acme/shop")
    if "github.com" in remote:
        assert logged_in(connection).token() == TOKEN
    else:
        with pytest.raises(FaultlensError, match=r"no token for .*_HOST="):
            logged_in(connection)
    with pytest.raises(FaultlensError, match="no remote of this repository is on other"):
        build_at("https://other.example/acme/shop/actions/runs/1", repository, None)


@pytest.mark.parametrize(
    ("host", "other"), [("github.com", "GH_ENTERPRISE_TOKEN"), ("github.example", "GH_TOKEN")]
)
def test_the_tokens_of_github_and_of_a_server_stay_apart(home, repo, monkeypatch, host, other):
    repo.git("remote", "add", "origin", f"https://{host}/acme/shop")
    monkeypatch.setattr("shutil.which", lambda _: None)
    for name in ("GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("GH_HOST", host)
    monkeypatch.setenv(other, TOKEN)
    with pytest.raises(FaultlensError, match="no token"):
        logged_in(*connections_of(Registry(home).at(repo.path)))


@pytest.mark.parametrize("forge", ["github"], indirect=True)
def test_a_fetched_commit_is_pruned_once_no_case_has_it(checkout, home, tmp_path):
    with Context(home, checkout=checkout.path) as ctx:
        commit = failed_build(ctx, checkout.path, checkout.url, tmp_path).commit
        repository = ctx.registry.at(checkout.path)
        subject = Subject(repo=repository.name, commit=commit)
        ctx.cases.open(Case(id="a" * 16, subject=subject, run_id="run", failures=[], closed=True))
        for limits, stays in ((Retention(workspaces_days=1), True), (Retention(days=1), False)):
            prune(ctx.store, limits, is_dry=False, now_s=time.time() + 10**7)
            assert bool(repository.find(commit)) == stays
    assert not list(home.snapshots.glob("pack/*"))
