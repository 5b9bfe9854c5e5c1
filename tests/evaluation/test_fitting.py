"""Weights are fitted to stored signals, and judged only on bugs that they were not fitted to."""

import numpy as np
import polars as pl
import pytest

from faultlens.core.errors import FaultlensError
from faultlens.evaluation.concluding import conclude
from faultlens.evaluation.fitting import fit
from faultlens.evaluation.ranks import labelled
from faultlens.evaluation.records import Records
from faultlens.evaluation.results import BugResult, Ranks
from faultlens.evaluation.truth import Truth
from faultlens.localize.ranking.weights import Weights, packaged, save_weights, weights_in

FUNCTIONS = 12


@pytest.fixture
def evaluation(store):
    """Takes, by project, the signal that is higher on the faulty function, and by how much."""

    def make(projects, bugs=12, signals=("stack", "churn")):
        records, random = Records(store, "made-up"), np.random.default_rng(0)
        for project, (telling, edge) in projects.items():
            for number in range(bugs):
                values = {f"{n}_value": random.random(FUNCTIONS) / 2 for n in signals}
                values[f"{telling}_value"][0] += edge
                places = {"path": "a.py", "symbol": "f", "line": range(FUNCTIONS)}
                lines = pl.DataFrame(places | values).with_columns(first_line="line")
                truth = Truth(files=["a.py"], functions=[("a.py", "f", 0)], lines=[("a.py", 0)])
                bug = f"{project}-{number}"
                records.bug_folder(bug).folder.mkdir(parents=True)
                records.bug_folder(bug).keep_lines("all", "coverage", labelled(lines, truth))
                names = {"evaluation": "made-up", "suite": "s", "bug": bug, "project": project}
                records.save(BugResult(**names, ranks=Ranks(function=1)))
        return records

    return make


def first(conclusion, project):
    return [r.ranks.function == 1 for r in conclusion.results if r.project == project]


def test_the_telling_signal_gets_the_weight_and_the_ablation_shows_it(evaluation):
    fitted = fit([evaluation({"a": ("churn", 0.5), "b": ("churn", 0.5)})], from_scratch=True)
    weights = fitted.weights["coverage"].signals
    assert weights["churn"] > 3 * weights.get("stack", 0)
    # No bug could say anything of it.
    assert weights["changed"] == packaged()["coverage"].signals["changed"]
    held_out = fitted.held_out["made-up"]
    assert sum(first(held_out, "a")) >= 11
    assert held_out.summary.ablations["without churn"]["function"].difference.mrr.value < -0.4


def test_what_holds_in_one_project_alone_does_not_help_that_project(evaluation):
    records = evaluation({"a": ("stack", 0.5), "b": ("stack", 0.5), "odd": ("churn", 0.5)})
    fitted = fit([records], from_scratch=True)
    assert fitted.weights["coverage"].signals["churn"] > 2
    assert sum(first(fitted.held_out["made-up"], "odd")) <= 4


def test_a_signal_can_be_left_off(evaluation):
    fitted = fit([evaluation({"a": ("churn", 0.5)}, bugs=2)], from_scratch=True, off=["churn"])
    assert "churn" not in fitted.weights["coverage"].signals


def test_confidence_is_low_where_the_signals_say_little(evaluation):
    fitted = fit([evaluation({"only": ("churn", 0.0)}, bugs=30)], from_scratch=True)
    assert np.mean([r.confidence for r in fitted.held_out["made-up"].results]) < 0.25


def test_saved_weights_replace_only_their_own_kind_of_evidence_and_rule_the_ablations(
    evaluation, home
):
    records = evaluation({"a": ("churn", 0.5)}, bugs=3)
    save_weights(home, {"coverage": Weights(signals={"churn": 1.0})})
    assert weights_in(home)["stack"] == packaged()["stack"]
    assert list(conclude(records, None).summary.ablations) == ["without churn"]


def test_an_evaluation_that_stored_a_removed_signal_opens_without_it(evaluation, home):
    records = evaluation({"a": ("guard", 9)}, bugs=3, signals=("stack", "guard"))
    home.weights.write_text('{"coverage": {"signals": {"stack": 1, "guard": 5}}}')
    fitted = fit([records], from_scratch=True, off=["lateness"])
    assert "guard" not in fitted.weights["coverage"].signals
    for conclusion in (conclude(records, None), fitted.held_out["made-up"]):
        assert not all(first(conclusion, "a"))
        assert "removed signals were ignored: guard." in conclusion.report.read_text()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{", "Invalid JSON"),
        ('{"order": {"signals": {"stack": -1}}}', "order.signals.stack"),
        ('{"order": {"signals": {"stakc": 1}}}', "no signal 'stakc'"),
        ('{"odrer": {"signals": {}}}', "odrer"),
    ],
)
def test_a_bad_weights_file_is_named(store, home, text, cause):
    home.weights.write_text(text)
    with pytest.raises(FaultlensError, match=f"weights.json: .*{cause}"):
        weights_in(home)


def test_an_evaluation_that_was_never_run_is_refused(store):
    with pytest.raises(FaultlensError, match="no measured bug of an evaluation 'nope'"):
        fit([Records(store, "nope")], from_scratch=False)
