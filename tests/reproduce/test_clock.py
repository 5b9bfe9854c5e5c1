"""The rules for blaming the date. The scripted commits were made on 2025-06-15."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from faultlens.execution.clock import CLOCK, LIBC
from faultlens.execution.workspace import Workspace
from faultlens.repair.verify.context import GateContext
from support.scripted import History, check, code, id_of

EXPIRY = datetime(2025, 7, 1, tzinfo=UTC)


@pytest.fixture(autouse=True)
def _in_utc(monkeypatch):
    monkeypatch.setenv("TZ", "UTC")


def history(*states, reads="date.today()"):
    made = History()
    for state in states:
        made.add(code("fee", state) | check("fee", "strict") | {"days.py": f'NOW = "{reads}"\n'})
    return made


def clock_of(run):
    return datetime.fromisoformat(run.variables.get(CLOCK) or datetime.now(UTC).isoformat())


def expiring(run):
    """A wrong module is right until the expiry."""
    return run.state if clock_of(run) >= EXPIRY else "right"


def test_a_date_that_has_passed_is_found_and_a_patch_must_hold_today(investigate):
    case, _ = investigate(history("wrong", "wrong"), ["fee"], expiring)
    assert (case.verdict, case.culprit) == ("environment", None)
    assert case.reproduction.conditions == {"clock": "from 2025-07-01 on"}
    assert (case.reproduction.variables, case.reproduction.control) == ({}, None)


def test_a_generated_patch_must_also_hold_before_the_date(investigate, scripted):
    case, _ = investigate(history("wrong"), ["fee"], expiring)
    control = GateContext(scripted, case, b"", "model").control
    assert control.executor.pinned[CLOCK].startswith("2025-06-15T")
    assert control.control is None
    assert GateContext(scripted, case, b"", "user").control is None


def test_a_test_that_fails_at_any_date_does_not_share_the_verdict(investigate):
    made = history("wrong")
    made.add(code("tax", "wrong") | check("tax", "strict"))
    case, _ = investigate(
        made, ["fee", "tax"], lambda run: expiring(run) if run.module == "fee" else run.state
    )
    assert [target.test for target in case.targets] == [id_of("fee")]


def test_a_patch_for_some_weekdays_is_tried_on_one_of_them_and_on_another(investigate):
    start = datetime.now(UTC)
    # Tomorrow too, in case midnight comes first.
    closed = {(start + timedelta(days=n)).weekday() for n in (0, 1)}

    def script(run):
        day = clock_of(run).astimezone(ZoneInfo(run.variables["TZ"])).weekday()
        return "wrong" if day in closed else "right"

    found = investigate(history("wrong"), ["fee"], script)[0].reproduction
    assert list(found.conditions) == ["clock"]
    assert f"{start:%A}s" in found.conditions["clock"]
    assert datetime.fromisoformat(found.variables[CLOCK]).weekday() in closed
    assert datetime.fromisoformat(found.control[CLOCK]).weekday() not in closed


def test_the_date_is_not_blamed_where_any_moved_clock_makes_it_pass(investigate):
    case, _ = investigate(
        history("wrong"), ["fee"], lambda run: "right" if CLOCK in run.variables else "wrong"
    )
    assert (case.verdict, case.dates) == ("reproduced", None)


def test_the_date_is_not_blamed_for_one_lucky_pass(investigate):
    case, _ = investigate(
        history("wrong"), ["fee"], lambda run: "wrong" if run.number else expiring(run)
    )
    assert (case.verdict, case.dates) == ("reproduced", None)


def test_the_date_is_not_blamed_where_a_service_keeps_the_real_one(
    investigate, scripted, monkeypatch
):
    monkeypatch.setattr(scripted, "allow", ["127.0.0.1:5432"])
    case, _ = investigate(history("wrong"), ["fee"], expiring)
    assert (case.verdict, case.dates) == ("reproduced", None)


@pytest.mark.parametrize("has_moved", [True, False])
def test_failing_on_its_own_day_counts_only_if_the_clock_was_seen_to_move(
    investigate, monkeypatch, has_moved
):
    start = Workspace.__init__

    def with_readers(workspace, *arguments):
        start(workspace, *arguments)
        workspace.clock_readers |= {LIBC} if has_moved else set()

    monkeypatch.setattr(Workspace, "__init__", with_readers)
    made = history("right", reads="never")
    made.add(code("fee", "wrong") | {"days.py": 'NOW = "date.today()"\n'})
    case, commits = investigate(made, ["fee"])
    assert (case.culprit and case.culprit.commit) == (commits[1] if has_moved else None)
    assert case.verdict == "reproduced"
