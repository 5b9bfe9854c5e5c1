"""The channels, on cases as the gates leave them. test_service.py has the whole way."""

import base64
import gzip
import json

import pytest
from markdown_it import MarkdownIt

from faultlens.cases.bisection import Bisection
from faultlens.cases.context import Context
from faultlens.cases.models import Case, Failure, Subject
from faultlens.cases.repair import Patch
from faultlens.cases.reproduction import Reproduction
from faultlens.cases.verification import Attempt, Verification
from faultlens.core.settings.publishing import Publishing
from faultlens.core.stacks.models import Raised, Stack
from faultlens.ingest.intake import Delivery, ingest
from faultlens.localize.triage.service_triage import triage_unattended
from faultlens.service.publish.commit_status import CommitStatus, commit_status_of
from faultlens.service.publish.elsewhere import seen_elsewhere
from faultlens.service.publish.sending import publish
from faultlens.service.publish.texts import overview
from support.forge_routes import RefusedError
from support.forges import Server
from support.shop import FAILING, break_discount, idle

only_github = pytest.mark.parametrize("forge", ["github"], indirect=True)


@pytest.fixture
def ctx(home, forge):
    with Context(home) as ctx:
        yield ctx


@pytest.fixture
def broken(repo, forge):
    break_discount(repo)
    return repo.commit("Break it")


@pytest.fixture
def verified(ctx, repo, broken):
    """Stores a case at HEAD whose revert was verified."""

    def save(test=FAILING):
        commit = repo.git("rev-parse", "HEAD")
        ctx.registry.fetch("shop")
        diff = ctx.registry.named("shop").git.run("diff", broken, f"{broken}^").decode()
        attempt = Attempt(
            patch=Patch(diff=diff, source="revert", summary="Reverts it"),
            verification=Verification(passed=True, outcome="verified", gates=[]),
        )
        case = Case(
            id=commit[:16],
            subject=Subject(repo="shop", commit=commit, unattended=True),
            run_id="run",
            failures=[Failure(test=test, stack=Stack([Raised("AssertionError", test)]))],
            reproduction=Reproduction(outcome="reproduced", reason=f"{test} failed"),
            bisection=Bisection(reason="It began there", good=f"{broken}^", bad=broken),
            attempts=[attempt],
            closed=True,
        )
        ctx.cases.open(case)
        return commit

    return save


@pytest.fixture
def send(ctx):
    def run(commit, is_dry=False, **channels):
        standing = commit_status_of(ctx, "shop", commit)
        results = publish(ctx, standing, Publishing(**channels), is_dry=is_dry)
        return [(result.fate, result.what) for result in results]

    return run


def fates(results):
    return [fate for fate, _ in results]


def test_a_revert_of_a_pull_requests_own_change_is_only_a_comment(forge, repo, verified, send):
    pull = forge.open_pull(repo, "topic")
    # Anyone can write our mark, and their comment is not ours to edit.
    pull.comments += (
        {"id": n, "author": "stranger", "body": "<!-- faultlens comment --> hi"} for n in (1, 2, 3)
    )
    first = verified()
    [sent, withheld] = send(first, comment=True, pull_request=True)
    assert (sent[0], withheld[0]) == ("sent", "withheld") and "own change" in withheld[1]
    assert fates(send(first, comment=True)) == ["unchanged"]

    second = idle(repo)
    forge.push(repo, "topic")
    send(verified(), comment=True)
    # A late result for the older commit must not replace it.
    assert fates(send(first, comment=True)) == ["withheld"]
    assert [c["author"] for c in pull.comments] == ["stranger"] * 3 + [forge.user]
    assert second[:10] in pull.comments[3]["body"] and not forge.drafts


def test_a_branch_that_stays_red_gets_one_draft(forge, repo, broken, verified, send, sql):
    forge.push(repo, "main")
    assert fates(send(verified(), pull_request=True)) == ["sent"]
    tip = idle(repo)
    forge.push(repo, "main")
    assert fates(send(verified(), pull_request=True)) == ["unchanged"]
    [draft] = forge.drafts
    assert (draft.base, forge.git("rev-parse", "main")) == ("main", tip)
    assert forge.git("diff", f"{broken}^", draft.head) == ""
    assert sql("SELECT channel, pull_request FROM publications") == [("pull_request", draft.number)]


@only_github
def test_a_forks_commit_is_never_pushed(forge, repo, broken, verified, send):
    forge.push(repo, "main")
    idle(repo)
    forge.open_pull(repo, "main", from_fork=True)
    assert fates(send(verified(), pull_request=True)) == ["withheld"]
    assert forge.writes == []


@only_github
def test_a_dry_run_and_the_shadow_send_nothing(forge, repo, broken, verified, send, sql):
    forge.push(repo, "main")
    idle(repo)
    forge.open_pull(repo, "topic")
    commit, channels = verified(), {"comment": True, "pull_request": True, "code_scanning": True}
    assert fates(send(commit, is_dry=True, **channels)) == ["would_send"] * 3
    assert sql("FROM publications") == []
    assert fates(send(commit, shadow=True, **channels)) == ["shadowed"] * 3
    assert (forge.writes, sql("SELECT count(*) FROM publications WHERE shadow")) == ([], [(3,)])
    assert fates(send(commit, **channels)) == ["sent"] * 3

    [upload] = forge.sarifs
    [result] = json.loads(gzip.decompress(base64.b64decode(upload["sarif"])))["runs"][0]["results"]
    assert (upload["ref"], result["ruleId"]) == ("refs/pull/1/head", "verified-fix")
    assert result["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "prices.py"},
        "region": {"startLine": 10},
    }


@only_github
def test_a_tests_name_stays_text_everywhere(forge, repo, verified, send, monkeypatch):
    pull = forge.open_pull(repo, "topic")
    commit = verified("t.py::t[<!channel> <img src=x> @all [a](http://b.invalid) ``` | #1]")
    with Server() as slack:
        monkeypatch.setenv("HOOK", f"{slack.url}/hook")
        for expected in ("sent", "unchanged"):
            assert fates(send(commit, comment=True, slack_env="HOOK")) == [expected] * 2
    [message] = (json.loads(request.body) for request in slack.requests)
    assert "&lt;!channel&gt;" in message["text"] and "<" not in message["text"]
    parts = [
        p for block in MarkdownIt().parse(pull.comments[0]["body"]) for p in block.children or ()
    ]
    assert not {part.type for part in parts} & {"html_inline", "link_open", "image"}
    assert not any("@all" in part.content for part in parts if part.type == "text")


@only_github
def test_a_channel_that_fails_holds_up_no_other(forge, repo, verified, send):
    forge.open_pull(repo, "topic")
    results = send(verified(), comment=True, slack_env="NOT_SET")
    assert fates(results) == ["sent", "failed"] and "$NOT_SET" in results[1][1]


@only_github
def test_githubs_refusals_say_what_to_do(forge, repo, verified, send, monkeypatch):
    forge.push(repo, "main")
    forge.sarif_errors = ["the file is too large"]

    def refuse(*_):
        raise RefusedError(
            403, "GitHub Actions is not permitted to create or approve pull requests."
        )

    monkeypatch.setattr(forge, "add_draft", refuse)
    draft, upload = send(verified(), pull_request=True, code_scanning=True)
    assert "Allow GitHub Actions to create" in draft[1]
    assert f"{forge.url}/acme/shop/compare/main...faultlens/" in draft[1]
    assert upload == ("failed", "code_scanning: GitHub refused the SARIF: the file is too large")


@only_github
def test_a_pull_request_is_told_of_the_same_failure_on_main_and_of_a_flake(
    ctx, forge, repo, tmp_path
):
    def ran(commit, *, passed, error="no"):
        ending = "" if passed else f'<failure type="OSError" message="{error}"/>'
        case = f'<testcase classname="cart" name="adds">{ending}</testcase>'
        (file := tmp_path / "junit.xml").write_text(f"<testsuite>{case}</testsuite>")
        ctx.registry.fetch("shop")
        return ingest(ctx.store, Delivery([file], ctx.registry.named("shop"), commit)).run_id

    def told(error):
        repo.git("checkout", "-qB", "topic", base)
        commit = idle(repo)
        forge.push(repo, "topic")
        [case] = triage_unattended(ctx, ran(commit, passed=False, error=error))
        return " ".join(seen_elsewhere(ctx, case)), case

    ran(base := repo.git("rev-parse", "HEAD"), passed=False)
    assert f"fails in the same way on the default branch, at {base[:10]}" in told("no")[0]
    assert told("another error")[0] == ""

    repo.git("checkout", "-q", "main")
    fixed = idle(repo)
    forge.push(repo, "main")
    ran(fixed, passed=True)
    assert f"It passes there at {fixed[:10]}, which this branch lacks" in told("no")[0]

    ran(fixed, passed=False, error="now and then")
    said, case = told("yet another")
    assert said.startswith("`cart::adds` is a known flake")
    steady = Reproduction(outcome="reproduced", reason="it failed 10 of 10 times")
    assert seen_elsewhere(ctx, case.model_copy(update={"reproduction": steady})) == []
    standing = CommitStatus("shop", fixed, [case], [False], [], elsewhere={case.id: [said]})
    assert f"> {said}" in overview(standing)
