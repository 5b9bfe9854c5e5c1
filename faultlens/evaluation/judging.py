"""Ranks a bug's case with the product, and says where the right answers stand."""

from typing import Any, get_args

import polars as pl

from faultlens import investigation
from faultlens.evaluation.baseline import plain_ochiai
from faultlens.evaluation.issue_task import judge_retrieval
from faultlens.evaluation.results import Ranks
from faultlens.evaluation.scoring import Sample, labelled, middle_rank
from faultlens.evaluation.sites import Key, Site
from faultlens.evaluation.truth import Truth
from faultlens.localize.ranking import Ranker
from faultlens.localize.scene import Scene
from faultlens.localize.spectra import Allowance
from faultlens.report.pages import write_report


def judge_ranking(ranker: Ranker, site: Site, key: Key) -> dict[str, Any]:
    """The fields of a result that depend on the ranking."""
    truth, ranking = key.truth, ranker.ranking
    site.keep_lines("all", ranker.scene.footing, labelled(ranker.lines, truth))
    commits = ranking.commits
    commit = middle_rank([c.score for c in commits], [c.commit == truth.culprit for c in commits])
    fields = {
        "ranks": judge_lines(ranker.lines, truth).model_copy(update={"commit": commit}),
        "confidence": ranking.confidence,
    }
    if key.task == "issue":
        return fields | judge_retrieval(ranker.scene, truth)
    return fields | {"baseline": plain_ochiai(ranker.scene, key.failing, truth)}


def judge_lines(lines: pl.DataFrame, truth: Truth) -> Ranks:
    marked = labelled(lines, truth)
    return Sample(marked).ranks(marked["score"].to_numpy())


def rank_again(site: Site, *, with_less: bool) -> dict[str, Any]:
    """With today's signals and weights, from the evidence as it was before any rerun."""
    key = site.key()
    with site.workbench(key.settings) as workbench:
        stored = workbench.cases.load(key.case_id)
        failures = key.failures or stored.failures
        opened = stored.model_copy(
            update={"reproduction": None, "bisection": None, "repair": None, "failures": failures}
        )
        for allowance in get_args(Allowance)[1:] if with_less and key.task == "tests" else ():
            less = Ranker(Scene(workbench, opened, allowance), exhaustive=True)
            site.keep_lines(allowance, less.scene.footing, labelled(less.lines, key.truth))
        ranker = Ranker(Scene(workbench, opened), exhaustive=True)
        if stored.subject.until == "localize":
            write_report(workbench, investigation.localize(workbench, stored, ranker))
        return judge_ranking(ranker, site, key)
