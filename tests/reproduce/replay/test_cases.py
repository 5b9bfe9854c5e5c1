"""Errors from production, from the evidence to the verdict."""

import subprocess

import pytest

from faultlens.cases.context import Context
from faultlens.cases.report.as_json import case_json
from faultlens.cases.report.markdown import markdown
from faultlens.core.errors import CannotRunError
from faultlens.execution.plans.models import Expect, Plan, Request, Start
from faultlens.investigation import find_culprit, minimize_request, rerun
from faultlens.repair.attempts import submit_patch
from faultlens_pipelines.cli import demo
from support.projects import FEW_REPEATS, configure, investigate
from support.repos import Repo
from support.services import (
    BAD,
    GOOD,
    KEEP_BODIES,
    MESSAGE,
    PACKAGE,
    SERVER,
    cases_from,
    sentry_event,
)

pytestmark = pytest.mark.slow("node")

ORDER = {"currency": "eur", "sale": True, "note": "by noon"}
# One that no request brings, and the one that the order does.
MESSAGES = "The printer is on fire", MESSAGE


@pytest.fixture
def shop(home, repo):
    repo.commit("Start", {"server.js": SERVER, "price.js": GOOD, "package.json": PACKAGE})
    repo.commit("Add sales", {"price.js": BAD})
    configure(home, FEW_REPEATS + KEEP_BODIES)


@pytest.fixture
def case_of(shop, home, repo, tmp_path):
    def run(plan=None, **event):
        file = sentry_event(tmp_path / "event.json", **{"data": ORDER, **event})
        with cases_from(home, repo, file, plan=plan) as (ctx, [case]):
            return rerun(ctx, case)

    return run


def test_an_event_becomes_a_culprit_a_small_request_a_test_and_a_patch(shop, home, repo, tmp_path):
    evidence = [sentry_event(tmp_path / "event.json", data=ORDER)]
    [case] = investigate(home, repo.path, command=None, evidence=evidence).cases
    assert (case.verdict, case.culprit.subject) == ("patch_verified", "Add sales")
    replay = case_json(case, home.root)["replay"]
    # `{}` fails the same way, but on the good commit too.
    assert replay["minimal"]["request"]["body"] == {"currency": "eur", "sale": True}
    test = replay["minimal"]["test"]
    assert test["passes_with_patch"]
    assert test["source"] in markdown(case)
    assert "no tests of its own" in said_by("full_suite", case.verified.verification)

    repo.git("apply", stdin=test["diff"].encode())
    ran = subprocess.run(["node", "--test"], cwd=repo.path, capture_output=True, text=True)
    assert ran.returncode == 1
    assert "answered 500" in ran.stdout

    def verify(old, new):
        repo.edit("price.js", old, new)
        diff = repo.git("diff").encode() + b"\n"
        repo.git("checkout", "price.js")
        with Context(home, checkout=repo.path) as ctx:
            later = submit_patch(ctx, ctx.cases.load(case.id), diff, "fix.diff")
        return later.attempts[-1].verification

    assert "HTTP 200" in said_by("passes_after", verify("undefined", '"usd"'))
    wrong = verify("undefined", "0")
    assert wrong.outcome == "rejected"
    assert "HTTP 500: TypeError" in wrong.stopped_at.detail


def said_by(name, verification):
    return next(gate.detail for gate in verification.gates if gate.name == name)


def test_a_failure_for_another_reason_is_not_reproduced(case_of):
    case = case_of(message="Cannot read properties of null (reading 'id')")
    assert case.verdict == "not_reproduced"
    assert "reading 'toUpperCase'" in case.reproduction.reason


def test_what_redaction_removed_is_named(case_of):
    case = case_of(headers={"Authorization": "Bearer " + "k3Jx9" * 6})
    assert case.verdict == "not_reproduced"
    assert "(HTTP 401). Redaction removed the header authorization" in case.reproduction.reason


def test_a_secret_in_a_plan_is_used_and_not_kept(case_of, home, repo):
    token = "k3Jx9" * 6
    request = Request(request="POST /price", headers={"authorization": token}, body=ORDER)
    steps = [Start(start="node server.js"), request]
    case = case_of(Plan(faultlens_plan=1, steps=steps, expect=Expect(status=500)), data=None)
    assert case.verdict == "reproduced"
    assert token not in case.model_dump_json()
    with Context(home) as later, pytest.raises(CannotRunError, match="give --plan"):
        later.executor_for(case)


def test_a_service_that_does_not_start_is_inconclusive(case_of, repo):
    repo.commit("Need a queue", {"server.js": 'throw new Error("no queue");'})
    case = case_of()
    assert case.verdict == "inconclusive"
    assert "no queue" in case.reproduction.reason


def test_a_blanket_handler_without_its_database_is_not_called_reproduced(home, tmp_path):
    example = demo.build("orders", tmp_path / "orders")
    (tmp_path / "orders" / "faultlens.toml").write_text(KEEP_BODIES)
    # So that no version reaches for a database: each fails as it would without one.
    (tmp_path / "orders" / "orders" / "database.py").write_text("query = None\n")
    folder = Repo(tmp_path / "orders")
    folder.git("checkout", "-q", "--orphan", "alone")
    folder.commit("Take orders")
    configure(home)
    with cases_from(home, folder, example.folder / "service.jsonl") as (ctx, [case]):
        case = find_culprit(ctx, rerun(ctx, case))
    assert (case.reproduction.outcome, case.verdict) == ("reproduced", "inconclusive")
    assert "no version was seen to serve" in case_json(case, home.root)["reason"]


def test_a_shown_plan_can_be_edited_linted_run_and_investigated(case_of, cli, repo, tmp_path):
    case = case_of(data=None, message=MESSAGES[0])
    assert case.verdict == "inconclusive"
    assert "made-up requests did not bring the error" in case.reproduction.reason
    shown = cli("plan", "show", case.id)
    assert "was not captured" in shown.stderr
    plan = tmp_path / "plan.yaml"
    body = "POST /price\n  body: {currency: eur, sale: true}\n"
    plan.write_text(shown.stdout.replace("POST /price\n", body).replace(*MESSAGES))

    assert "no problems" in cli("plan", "lint", plan).stdout
    older = cli("plan", "run", plan, "--commit", "HEAD^", "--json", cwd=repo.path, status=1)
    assert (older.json["finding"], older.json["status"]) == ("passed", 200)
    done = cli("investigate", "--plan", plan, "--until", "localize", "--json", cwd=repo.path)
    [found] = done.json["cases"]
    # The plan states no line, so this one was seen in its run.
    assert (found["suspects"][0]["path"], found["suspects"][0]["line"]) == ("price.js", 3)


@pytest.mark.long
def test_a_failure_that_is_only_a_status_gets_a_test_too(shop, home, repo, tmp_path):
    steps = [Start(start="node server.js"), Request(request="POST /price", body=ORDER)]
    plan = Plan(faultlens_plan=1, steps=steps, expect=Expect(status=500))
    file = sentry_event(tmp_path / "event.json", data=ORDER)
    with cases_from(home, repo, file, plan=plan) as (ctx, [case]):
        case = find_culprit(ctx, rerun(ctx, case))
        replay = case.replay.model_copy(update={"expect": plan.expect})
        case = case.model_copy(update={"replay": replay})
        assert minimize_request(ctx, case).replay.minimal.test
