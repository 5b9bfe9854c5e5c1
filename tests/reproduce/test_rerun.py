"""Each verdict says no more than the runs have shown."""

import random

import pytest

from faultlens.cases.reproduction import Tally
from faultlens.repair.attempts import submit_patch
from faultlens.reproduce.hypotheses import of_flakiness
from support.scripted import History, check, code, id_of
from support.tools import slow_but

STATES = {
    "P": "right", "F": "wrong", "O": "crashes", "S": "skipped", "L": "lacking", "?": "unloadable",
}  # fmt: skip
# With a commit that passes, ten failures are believed. Without one, fifty runs look for a pass.
REGRESSION, NEVER_PASSED = ("right", "scripted"), ("scripted",)


@pytest.fixture(autouse=True)
def _in_utc(monkeypatch):
    monkeypatch.setenv("TZ", "UTC")


def project(states, others=()):
    """The last commit's `fee` is left to the script. The `others` have tests that pass."""
    history, files = History(), check("fee", "strict")
    for other in others:
        files |= code(other, "right") | check(other, "strict")
    for state in states:
        history.add(files | code("fee", state))
    return history


def deciding(decide):
    return lambda run: decide(run) if run.state == "scripted" else run.state


def in_turn(outcomes):
    """Run after run under the same conditions comes out as the letters say. The last one stays."""
    return deciding(lambda run: STATES[outcomes[min(run.number, len(outcomes) - 1)]])


@pytest.mark.parametrize(
    ("outcomes", "states", "verdict"),
    [
        ("F", REGRESSION, "reproduced"),
        ("F", NEVER_PASSED, "reproduced"),
        *(("F" * at + "PF", REGRESSION, "flaky") for at in range(10)),
        *(("F" * at + "PF", NEVER_PASSED, "flaky") for at in (10, 30, 49)),
        *(("P" * at + "FP", REGRESSION, "flaky") for at in (1, 9, 10, 19)),
        ("PO", REGRESSION, "flaky"),
        ("P", REGRESSION, "not_reproduced"),
        ("O", REGRESSION, "not_reproduced"),
        ("F" * 9 + "O", REGRESSION, "not_reproduced"),
        ("F" * 9 + "S", REGRESSION, "not_reproduced"),
        *((outcome, REGRESSION, "inconclusive") for outcome in "SL?"),
        ("F", ("right", "unrunnable"), "inconclusive"),
    ],
)
def test_a_sequence_of_outcomes_has_its_verdict(investigate, outcomes, states, verdict):
    case, _ = investigate(project(states), ["fee"], in_turn(outcomes))
    assert case.verdict == verdict, case.reproduction.reason
    assert bool(case.culprit) == (verdict == "reproduced" and states == REGRESSION)


@pytest.mark.parametrize("seed", slow_but(range(200), range(70)))
def test_any_sequence_of_outcomes_gets_a_verdict_that_it_bears_out(investigate, scripted, seed):
    luck = random.Random(seed)
    usual, odd = luck.choice("FFFPPO"), luck.choice(["P", "F", "O", "S", "PFOS?"])
    rate = luck.choice([0.02, 0.05, 0.1, 0.5])
    outcomes = [luck.choice(odd) if luck.random() < rate else usual for _ in range(60)]
    states = luck.choice([REGRESSION, NEVER_PASSED])
    case, _ = investigate(project(states), ["fee"], in_turn(outcomes))

    shown = next(iter(scripted.runner.shown.values()))
    is_mixed = "right" in shown and bool({"wrong", "crashes"} & set(shown))
    holds = {
        "inconclusive": shown[0] in ("skipped", "unloadable"),
        "flaky": is_mixed,
        "reproduced": shown[:10] == ["wrong"] * 10,
        "not_reproduced": shown[:20] == ["right"] * 20 or bool(set(shown) - {"right", "wrong"}),
    }
    assert case.verdict == next(verdict for verdict in holds if holds[verdict]), shown
    assert case.verdict == "reproduced" or not case.culprit
    for seen in case.reproduction.tallies[:1]:
        # After twenty passes comes one run of the whole suite, which has a tally of its own.
        counted = shown[:20] + shown[21:] if shown[:20] == ["right"] * 20 else shown
        counted = counted[: seen.runs]
        assert (seen.passed, seen.failed) == (counted.count("right"), counted.count("wrong"))


def test_ten_failures_do_not_reject_that_it_is_flaky():
    entry = of_flakiness([Tally(test="t", failed=10)], is_flaky=False)
    assert (entry.status, entry.result.endswith("rarer than 1 in 3")) == ("open", True)


@pytest.mark.parametrize("polluters", [["a"], ["d"], ["b", "d"], ["a", "b", "c", "d"]])
def test_a_test_that_fails_only_after_others_names_them(investigate, polluters):
    script = deciding(lambda run: "wrong" if set(polluters) <= set(run.after) else "right")
    case, commits = investigate(project(REGRESSION, "abcdz"), ["fee"], script)
    assert (case.verdict, case.culprit.commit) == ("order_dependent", commits[1])
    assert case.reproduction.polluters == list(map(id_of, polluters))


@pytest.mark.parametrize("passes_in", [1, 9])
def test_a_test_that_fails_only_at_times_after_another_is_flaky(investigate, passes_in):
    script = deciding(lambda run: "wrong" if run.after and run.number != passes_in else "right")
    case, _ = investigate(project(REGRESSION, "az"), ["fee"], script)
    assert (case.verdict, case.reproduction.polluters) == ("flaky", [])


@pytest.mark.parametrize("zone", ["UTC", "Asia/Tokyo", "America/Los_Angeles"])
def test_a_failure_in_one_time_zone_names_it_and_is_still_bisected(investigate, zone):
    script = deciding(lambda run: "wrong" if run.variables["TZ"] == zone else "right")
    case, commits = investigate(project(REGRESSION), ["fee"], script)
    assert (case.verdict, case.reproduction.conditions) == ("environment", {"TZ": zone})
    assert case.culprit.commit == commits[1]


def test_a_setting_under_which_it_passes_only_nine_times_in_ten_is_no_condition(investigate):
    def decide(run):
        return "wrong" if run.variables["TZ"] == "UTC" or run.number == 9 else "right"

    case, _ = investigate(project(REGRESSION), ["fee"], deciding(decide))
    assert (case.verdict, case.reproduction.conditions) == ("reproduced", {})


PATCH = b'--- a/fee.py\n+++ b/fee.py\n@@ -1 +1 @@\n-STATE = "wrong"\n+STATE = "scripted"\n'


@pytest.mark.parametrize(
    ("outcomes", "stopped_at"),
    [
        ("P", None),
        *(("P" * at + "FP", "passes_after") for at in (0, 4, 9)),
        *(("P" * 9 + outcome, "passes_after") for outcome in "OS?"),
    ],
)
def test_a_patch_is_verified_only_if_the_test_passes_ten_times_in_ten(
    investigate, scripted, outcomes, stopped_at
):
    case, _ = investigate(project(["right", "wrong"], "a"), ["fee"], in_turn(outcomes))
    case = submit_patch(scripted, case, PATCH, "fix.diff")
    gate = case.attempts[-1].verification.stopped_at
    assert (gate and gate.name) == stopped_at
    assert case.verdict == ("reproduced" if stopped_at else "patch_verified")


@pytest.mark.parametrize("fate", ["wrong", "crashes", "skipped", "unloadable"])
def test_a_patch_that_costs_another_test_its_pass_is_not_verified(investigate, scripted, fate):
    case, _ = investigate(project(["right", "wrong"], "a"), ["fee"], in_turn("P"))
    harm = f'--- a/a.py\n+++ b/a.py\n@@ -1 +1 @@\n-STATE = "right"\n+STATE = "{fate}"\n'
    case = submit_patch(scripted, case, PATCH + harm.encode(), "fix.diff")
    assert case.verdict == "reproduced"
    assert case.attempts[-1].verification.stopped_at.name == "full_suite"
