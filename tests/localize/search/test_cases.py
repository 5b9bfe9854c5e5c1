"""Cases from issues, similar failures and context packs."""

import hashlib
import json

import pytest

from faultlens.cases.context import Context
from faultlens.cases.models import Subject
from faultlens.cases.repair import Patch
from faultlens.cases.report.as_json import case_json
from faultlens.cases.report.pages import write_report
from faultlens.cases.verification import Attempt, Verification
from faultlens.core.errors import FaultlensError, InputError
from faultlens.evaluation.issue_task import judge_retrieval, retrieved
from faultlens.evaluation.truth import Truth
from faultlens.ingest.git_history.log import ingest_history
from faultlens.localize.context_pack.packing import context_pack, tokens_in
from faultlens.localize.index.entries import Hit, IndexEntry
from faultlens.localize.ranking.inputs import RankingInputs
from faultlens.localize.ranking.ranker import Ranker
from faultlens.localize.ranking.signals import SIGNALS
from faultlens.localize.triage.issues import open_issue, read_issue
from faultlens.localize.triage.opening import open_cases
from faultlens.repair.attempts import submit_patch
from support.library import FILES, found, searcher
from support.localizing import localize
from support.secrets import PASSWORD, stored_text

TEST = "tests/test_fees.py::test_weekends_are_free"
STACK = """Traceback (most recent call last):
  File "/ci/tests/test_fees.py", line 5, in test_weekends_are_free
    assert overdue_fee(5, 7) == 0
  File "/ci/lending/fees.py", line 12, in overdue_fee
    return working_days(due, returned) * DAILY_CENTS
TypeError: cannot multiply"""
PATCH = Patch(diff="--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\n+b\n", source="user", summary="Cast it")


@pytest.fixture
def ctx(store, repo):
    repo.commit("Start", FILES)
    with Context(store.home) as ctx:
        yield ctx


@pytest.fixture
def subject(ctx, repo):
    def at(revision="HEAD"):
        repository = ctx.registry.at(repo.path)
        commit = repository.resolve(revision)
        ingest_history(ctx.store, repository, commit, 10)
        return Subject(repo=repository.name, commit=commit, until="localize")

    return at


@pytest.fixture
def run(ctx, subject, repo, ingest, tmp_path):
    """Loads a run of the one test. Returns its case, localized, if it failed."""

    def load(outcome, revision="HEAD"):
        lines = {"lending/fees.py": [10, 12], "lending/calendar.py": [2]}
        failure = {"stack": STACK} if outcome == "failed" else {}
        tests = [
            {"name": TEST, "outcome": outcome, "coverage": lines, **failure},
            {"name": "test_other", "outcome": "passed", "coverage": {"lending/calendar.py": [2]}},
        ]
        (tmp_path / "run.json").write_text(json.dumps({"faultlens_run": 1, "tests": tests}))
        receipt = ingest(tmp_path / "run.json", repo=repo, commit=revision)
        cases = open_cases(ctx, subject(revision), receipt.run_id) if failure else []
        return next((localize(ctx, case) for case in cases), None)

    return load


@pytest.mark.slow
def test_the_command_localizes_an_issue(cli, store, repo):
    repo.commit("Start", FILES)
    text = f"# <b>Late</b> readers owe too much\n\nSeen with password={PASSWORD} on overdue loans."
    repo.write({"issue.md": text})
    [case] = cli("investigate", "--issue", "issue.md", "--json", cwd=repo.path).json["cases"]
    assert (case["verdict"], case["tests"]) == ("localized", [])
    assert case["commit"] == repo.git("rev-parse", "HEAD")
    assert case["suspects"][0]["symbol"] == "overdue_fee"
    assert not any(suspect["path"].startswith("tests/") for suspect in case["suspects"])
    page = (store.home.reports / f"{case['id']}.html").read_text()
    assert "&lt;b&gt;Late" in page
    assert ".[semantic]" in page
    assert PASSWORD not in stored_text(store.home)
    pack = cli("context", case["id"], "--json").json
    assert [item["operator"] for item in pack["items"][:2]] == ["issue", "suspects"]


def test_a_trace_of_an_older_version_finds_its_line(ctx, subject):
    text = "It crashes\n```\n" + STACK.replace("line 12", "line 3") + "\n```\nEvery day."
    case = localize(ctx, open_issue(ctx, subject(), text))
    top = case.ranking.suspects[0]
    assert (top.symbol, top.line) == ("overdue_fee", 12)
    assert case.failures[0].headline == "TypeError: cannot multiply"
    with pytest.raises(FaultlensError, match="no failing test"):
        submit_patch(ctx, case, PATCH.diff.encode(), "x")


def test_a_class_that_is_named_gives_way_to_its_members(ctx, subject):
    case = open_issue(ctx, subject(), "`Shelf` is broken")
    lines = Ranker([RankingInputs(ctx, case)], SIGNALS).lines
    assert "Shelf" not in lines["symbol"]
    assert set(lines.filter(classes_value=1)["symbol"]) == {"Shelf.take", "Shelf.parseHTTPHeaders"}


def test_an_issue_that_matches_nothing_still_has_a_report(ctx, subject):
    case = localize(ctx, open_issue(ctx, subject(), "Zzyzx!"))
    assert case.ranking.suspects == []
    assert "points at no line" in write_report(ctx, case).read_text()


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b" \n", "empty"), ("x".encode("utf-16"), "UTF-8"), (b"x" * (2 << 20), "1 MiB")],
    ids=["empty", "utf-16", "long"],
)
def test_a_bad_issue_file(tmp_path, content, cause):
    (tmp_path / "issue").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_issue(tmp_path / "issue")


def test_an_issue_with_bare_carriage_returns_keeps_its_lines(tmp_path):
    (tmp_path / "issue").write_bytes(b"It fails:\rKeyError: 1\r")
    assert read_issue(tmp_path / "issue") == "It fails:\nKeyError: 1\n"


def test_the_issue_task_is_judged_by_channel(ctx, subject):
    inputs = RankingInputs(ctx, open_issue(ctx, subject(), "`Shelf.take` loses the isbn"))
    path = "lending/shelves.py"
    judged = judge_retrieval(
        inputs, Truth(files=[path], functions=[(path, "Shelf.take", 5)], lines=[])
    )
    assert judged["baseline"].file == 1
    assert judged["retrieval"]["fused"].function_rank == 1
    assert judged["retrieval"]["paths"].file_rank is None
    assert "embedding" not in judged["retrieval"]


def test_recall_and_ndcg():
    hits = [Hit(IndexEntry("file", path, None, ""), -rank) for rank, path in enumerate("xya")]
    result = retrieved(hits, Truth(files=["a", "b"], functions=[], lines=[]))
    assert (result.file_rank, result.recall_at_10) == (3, 0.5)
    assert result.ndcg_at_10 == pytest.approx(0.5 / 1.6309, abs=1e-4)


def test_the_text_signal_of_a_failing_test_builds_no_index(ctx, run):
    lines = Ranker([RankingInputs(ctx, run("failed"))], SIGNALS).lines
    assert set(lines.filter(text_value=1)["symbol"]) == {"overdue_fee"}
    assert not ctx.store.home.index.exists()


def test_a_case_lists_earlier_ones_and_how_they_were_fixed(ctx, repo, run):
    first = repo.git("rev-parse", "HEAD")
    verified = Verification(passed=True, outcome="verified", gates=[])
    attempts = [Attempt(patch=PATCH, verification=verified)]
    ctx.cases.open(old := run("failed").model_copy(update={"attempts": attempts}))
    repo.edit("lending/fees.py", "20", "25")
    fix = repo.commit("Charge whole cents")
    run("passed")
    repo.commit("Break it again")
    case = run("failed")

    [similar] = case_json(case, path := write_report(ctx, case))["similar"]
    assert (similar["case"], similar["commit"], similar["next_change"]) == (old.id, first, fix)
    assert similar["likeness"] == "the same error in the same function"
    assert similar["patch"]["diff"] == PATCH.diff
    assert f"passed again at {fix[:10]}" in similar["mending"]
    for report in (path, path.with_suffix(".md")):
        assert "Charge whole cents" in report.read_text()
    assert PATCH.diff.strip() in context_pack(ctx, case, 999, ["similar_failures"]).items[0].text

    assert len(found(searcher(ctx.store, repo), "cannot multiply", "case")) == 2
    assert len(found(searcher(ctx.store, repo), "cast", "case")) == 1
    assert len(found(searcher(ctx.store, repo, fix), "cannot multiply", "case")) == 1
    assert localize(ctx, old).similar == []


def test_the_context_pack(ctx, repo, run):
    repo.edit("lending/fees.py", "return 0", f'return login(password="{PASSWORD}")')
    repo.commit("Log in")
    case = run("failed")
    whole = context_pack(ctx, case, 8000)
    by_operator = {item.operator: item for item in reversed(whole.items)}
    assert by_operator.keys() >= {
        "failing_tests",
        "suspects",
        "coverage_delta",
        "suspects_from_git",
    }
    blob = repo.git("rev-parse", "HEAD:lending/fees.py")
    assert by_operator["suspects"].source == f"lending/fees.py:8-12@{blob}"
    assert by_operator["coverage_delta"].text.startswith("10: ")
    assert len({(item.source, item.text) for item in whole.items}) == len(whole.items)
    for item in whole.items:
        assert item.hash == hashlib.sha256(item.text.encode()).hexdigest()
        assert PASSWORD not in item.text

    small = context_pack(ctx, case, 300)
    assert tokens_in("".join(item.markdown for item in small.items)) <= 300
    assert small.items
    assert small.left_out

    composed = context_pack(ctx, case, 8000, ["frames_to_symbols", "neighbours"])
    assert composed.items[-1].title == "working_days, which may be called by overdue_fee"
    with pytest.raises(FaultlensError, match="there are issue, failing_tests"):
        context_pack(ctx, case, 8000, ["guess"])
