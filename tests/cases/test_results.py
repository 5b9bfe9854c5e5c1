"""What each result sets in a case, and what it withdraws."""

import pytest

from faultlens.cases import results
from faultlens.cases.bisection import Bisection, Step
from faultlens.cases.hypotheses import all_hypotheses
from faultlens.cases.models import Case, Failure, Subject
from faultlens.cases.ranking import Ranking, Suspect, SuspectCommit
from faultlens.cases.repair import Culprit, Patch, Repair
from faultlens.cases.reproduction import Reproduction, Tally
from faultlens.cases.store import CaseStore
from faultlens.cases.verification import Attempt, Gate, Verification
from faultlens.cases.withheld import Lack
from faultlens.core.stacks.models import Raised, Stack
from faultlens.investigation import STAGES, remaining

FAILURES = [Failure(test="test_a", stack=Stack([Raised("AssertionError", "1 != 2")]))]
OPENED = Case(id="c", subject=Subject(repo="shop", commit="2" * 40), run_id="r", failures=FAILURES)
FAILS = Reproduction(
    outcome="reproduced", reason="always", tallies=[Tally(test="test_a", failed=2)]
)
STEP = Step(commit="1" * 40, subject="Start", result="good", detail="passes")
FOUND = Bisection(reason="its parent passes", good="1" * 40, bad="2" * 40, steps=[STEP])
GATES = [Gate(name="applies", status="passed", detail="it applies")]


def ranking(symbol, confidence=None):
    place = {"path": "a.py", "line": 2, "first_line": 1, "last_line": 2, "lines": {2: 0.5}}
    suspect = Suspect(symbol=symbol, score=0.5, reasons=["why"], signals={}, **place)
    return Ranking(suspects=[suspect], basis=[], confidence=confidence)


def attempt(diff, source="revert", outcome="verified"):
    submitted_ns = 1 if source == "user" else None
    patch = Patch(diff=diff, source=source, summary="", submitted_ns=submitted_ns)
    verification = Verification(passed=outcome == "verified", outcome=outcome, gates=GATES)
    return Attempt(patch=patch, verification=verification)


def localized(symbol):
    return results.Localized(first_ranking=ranking(symbol, 0.7), similar=[], retrieval_off=[])


def reproduced(found):
    return results.Reproduced(reproduction=found, failures=FAILURES, replay=None, drafting=None)


def submitted(*arguments, **options):
    made = attempt(*arguments, source="user", **options)
    return results.Submitted(attempt=made, failures=FAILURES, replay=None)


@pytest.fixture
def record(store):
    """Adds results to a case that has been taken to a verified revert."""
    cases = CaseStore(store)
    cases.open(OPENED)

    def add(*more):
        return [cases.record(OPENED, result) for result in more][-1]

    add(
        localized("first"),
        reproduced(FAILS),
        results.Bisected(bisection=FOUND, reproduction=FAILS),
        results.Verified(attempts=[attempt("undo")], repair=Repair()),
        results.Reranked(ranking=ranking("patched")),
    )
    return add


def test_the_views_agree_with_the_case_that_is_put_together(record, sql, store):
    case = record(localized("again"), submitted("mine", outcome="rejected"))
    assert (case.verdict, case.ranking.suspects[0].symbol) == ("patch_verified", "patched")
    for _ in range(2):
        assert sql("SELECT case_id, verdict FROM cases") == [("c", "patch_verified")]
        assert sql("SELECT rank, path, symbol, line, score FROM suspects") == [
            (1, "a.py", "patched", 2, 0.5)
        ]
        assert sql("SELECT symbol FROM first_suspects") == [("again",)]
        assert sql("SELECT attempt, gate, status, source FROM gate_results ORDER BY 1") == [
            (1, "applies", "passed", "revert"),
            (2, "applies", "passed", "user"),
        ]
        assert sql("SELECT test_name, message FROM case_tests") == [("test_a", "1 != 2")]
        assert sql("SELECT step, result FROM bisection_steps") == [(1, "good")]
        assert sql("SELECT test_name, failed FROM reruns") == [("test_a", 2)]
        assert len(sql("FROM case_results")) == 8
        assert sql("SELECT * EXCLUDE (case_id) FROM hypotheses") == [
            tuple(dict(hypothesis).values()) for hypothesis in all_hypotheses(case)
        ]
        store.warehouse.rebuild()


def test_a_failure_that_is_no_longer_reproduced_has_no_culprit_patch_or_confidence(record, sql):
    passes = Reproduction(outcome="not_reproduced", reason="it passes")
    case = record(submitted("mine"), reproduced(passes))
    assert (case.verdict, case.bisection, case.ranking.confidence) == ("not_reproduced", None, None)
    assert [attempt.patch.diff for attempt in case.attempts] == ["mine"]
    assert sql("FROM bisection_steps") == []
    assert record(localized("again")).ranking.confidence is None


def test_tests_that_cannot_run_now_take_nothing_away(record):
    broken = Reproduction(outcome="inconclusive", reason="no sandbox")
    case = record(
        reproduced(broken),
        results.Bisected(bisection=Bisection(reason="no sandbox"), reproduction=broken),
        results.Proposed(repair=Repair(notes=["cut short"])),
        submitted("undo", outcome="undecided"),
    )
    assert (case.verdict, case.bisection.good) == ("patch_verified", FOUND.good)
    for notes in (case.reproduction.notes, case.bisection.notes):
        assert notes == ["This is an earlier result. The tests could not be run again: no sandbox"]


def test_a_revert_goes_with_its_bisection(record):
    steps = [STEP.model_copy(update={"result": "bad"})]
    none = Bisection(reason="it fails everywhere", steps=steps)
    case = record(results.Bisected(bisection=none, reproduction=FAILS))
    assert (case.verdict, case.attempts) == ("reproduced", [])


def test_a_doubt_that_a_bisection_cleared_stays_cleared(record):
    key, other = (Lack(kind="variable", name=name) for name in ("API_KEY", "TOKEN"))
    record(
        results.Bisected(bisection=FOUND, reproduction=FAILS.model_copy(update={"cleared": [key]}))
    )
    assert (
        record(reproduced(FAILS.model_copy(update={"doubts": [key]}))).verdict == "patch_verified"
    )
    assert (
        record(reproduced(FAILS.model_copy(update={"doubts": [other]}))).verdict == "inconclusive"
    )


def test_a_patch_that_is_submitted_while_the_gates_run_stays(record):
    case = record(submitted("mine"), results.Verified(attempts=[attempt("undo")], repair=Repair()))
    assert [attempt.patch.diff for attempt in case.proven] == ["undo", "mine"]
    assert case.verified.patch.diff == "mine"


def test_a_case_that_is_opened_anew_starts_empty(record, store, sql):
    CaseStore(store).open(OPENED)
    assert CaseStore(store).load("c").verdict == "localized"
    assert sql("FROM suspects") == sql("FROM gate_results") == []


def test_a_submission_that_was_undecided_does_not_displace_the_same_patch(record):
    again = results.Verified(attempts=[attempt("undo")], repair=Repair())
    assert record(submitted("undo", outcome="undecided"), again).verdict == "patch_verified"


def test_a_case_that_was_asked_for_again_is_measured_again_after_a_kill(record):
    def left(is_stale):
        kept = OPENED.model_dump(include={"subject", "run_id", "trace"})
        case = record(results.Reopened(failures=FAILURES, is_stale=is_stale, **kept))
        return [stage.name for stage in remaining(case)]

    assert left(False) == ["divergence", "minimal_request", "verification", "conclusion", "report"]
    assert left(True) == [stage.name for stage in STAGES]


def test_no_suspect_commit_stands_above_the_culprit():
    voted = [SuspectCommit(commit=n * 40, subject="", score=0.3, reasons=[]) for n in "324"]
    found = FOUND.model_copy(update={"culprit": Culprit.model_construct(commit="2" * 40)})
    ranked = Ranking(suspects=[], basis=[], commits=voted)
    case = OPENED.model_copy(update={"ranking": ranked, "bisection": found})
    assert [suspect.commit[0] for suspect in case.ranked_commits] == ["2", "3", "4"]
