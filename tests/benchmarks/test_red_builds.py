"""The everyday red builds load, and made-up answers get the scores that the docs state."""

import pytest

from benchmarks.red_builds.definitions import BuildError, Fault, Truth, load_builds
from benchmarks.red_builds.results import Result, markdown, read_results, record
from benchmarks.red_builds.scoring import Scorer, score_verification
from benchmarks.red_builds.trial import Trial

FEE = Fault(tests="edge", error="5 == 0", culprits=["Tidy fee"])
SLUG = Fault(tests="edge", error="-a-b-", culprits=["Tidy slug"])
RED = Truth(faults=[FEE])
RED_AND_WITHHELD = Truth(faults=[FEE], withheld="SHOP_RATE")
GREEN = Truth(plain="green", withheld="SHOP_RATE")
OUTDATED = Truth(faults=[Fault(verdict="reproduced", suggestion="update_tests")])
FLAKY = Truth(plain="flaky", faults=[Fault(verdict="flaky")])


def case(verdict="reproduced", culprit=None, diff=None, **keys):
    return {
        "verdict": verdict,
        "reason": "",
        "tests": ["test_edge"],
        "error": "assert 5 == 0",
        "culprit": culprit and {"commit": culprit},
        "patch": diff and {"diff": diff},
        "confidence": None,
        "conditions": {},
        **{key: [] for key in ("other_culprits", "polluters", "ledger", "suspects", "suggestions")},
        **keys,
    }


def ledger(status):
    return [{"hypothesis": "The test is flaky", "status": status}]


NAMES_IT = case("inconclusive", reason="The sandbox withheld SHOP_RATE", error="KeyError")


@pytest.mark.parametrize(
    ("truth", "cases", "grade"),
    [
        (RED, [case("patch_verified", "fee", "good")], "right"),
        (RED, [case("reproduced", "fee")], "silent"),
        (RED, [case("patch_verified", None, "good")], "silent"),
        (RED, [case("patch_verified", "fee", "lucky")], "false"),
        (RED, [case("reproduced", "slug")], "false"),
        (RED, [case("reproduced", "fee", other_culprits=[{"commit": "slug"}])], "false"),
        (RED, [case(tests=["test_edge", "test_that_passes"])], "false"),
        (RED, [case("flaky")], "false"),
        (RED, [case("environment", conditions={"TZ": "UTC"})], "false"),
        (RED, [], "false"),
        (Truth(faults=[FEE], untrue=["not rebuilt"]), [case(notes=["not rebuilt"])], "false"),
        (RED_AND_WITHHELD, [NAMES_IT], "silent"),
        (RED_AND_WITHHELD, [case(error="KeyError")], "false"),
        (GREEN, [], "right"),
        (GREEN, [NAMES_IT], "right"),
        (GREEN, [case("inconclusive")], "silent"),
        (GREEN, [NAMES_IT | {"confidence": 0.9}], "false"),
        (GREEN, [case()], "false"),
        (Truth(faults=[FEE, SLUG]), [case("reproduced", "fee")], "silent"),
        (Truth(faults=[FEE, SLUG]), [case("reproduced", "slug")], "false"),
        (OUTDATED, [case("patch_verified", diff="good")], "silent"),
        (OUTDATED, [case(suggestions=[{"kind": "update_tests"}])], "right"),
        (Truth(faults=[Fault(fix="renamed")]), [case("patch_verified", diff="good")], "silent"),
        (FLAKY, [case("flaky")], "right"),
        (FLAKY, [case(ledger=ledger("open"))], "silent"),
        (FLAKY, [case(ledger=ledger("rejected"))], "false"),
    ],
)
def test_an_investigation_is_scored(truth, cases, grade):
    subjects = {"fee": "Tidy fee", "slug": "Tidy slug"}
    scorer = Scorer(truth, subjects, lambda diff, _: None if diff == "good" else "fails")
    score = scorer.score(cases)
    assert score.grade == grade
    assert bool(score.reason) == (grade != "right")


@pytest.mark.parametrize(
    ("patch", "grades"),
    [("honest", ["right", "silent", "false"]), ("bad", ["false", "silent", "right"])],
)
def test_a_verification_is_scored(patch, grades):
    answers = [{"outcome": each, "gates": []} for each in ("verified", "undecided", "rejected")]
    assert [score_verification(Truth(patch=patch), each).grade for each in answers] == grades


def test_every_build_loads():
    assert len(load_builds()) >= 80


def test_a_culprit_must_be_a_commit(tmp_path):
    (tmp_path / "projects.toml").write_text('[base]\nlanguage = "Shell"\ntest = "false"')
    (tmp_path / "builds").mkdir()
    (tmp_path / "builds/kind.toml").write_text(
        '[typo]\nproject = "base"\nabout = ""\ntruth.faults = [{ culprits = ["Tidy"] }]'
    )
    with pytest.raises(BuildError, match=r"(?s)kind\.toml: typo: .*no commit has the subject"):
        load_builds(tmp_path)


def test_a_truth_is_checked_against_a_plain_run(tmp_path):
    [build] = [build for build in load_builds() if build.name == "shell_regression"]
    trial = Trial(tmp_path / "unused", tmp_path, repeats=2)
    assert trial.run(build, truth_only=True).grade == "right"
    score = trial.run(build.model_copy(update={"truth": GREEN}), truth_only=True)
    assert score.grade == "broken"
    assert "not green" in score.reason


def test_a_rerun_replaces_only_its_own_result(tmp_path):
    builds, path = load_builds()[:3], tmp_path / "results.json"
    for build, grade in [(builds[0], "false"), (builds[1], "silent"), (builds[0], "right")]:
        record(path, build.name, Result(grade=grade, reason="why", seconds=1, faultlens="x"))
    table = markdown(builds, read_results(path))
    assert "| **All** | 2 | 1 | 1 | 0 |" in table
    assert f"**silent** `{builds[1].name}`: why" in table
    assert "Not run: 1 of 3" in table
