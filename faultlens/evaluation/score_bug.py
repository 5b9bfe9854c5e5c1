"""Ranks a bug's case with the product, and says where the right answers stand."""

from typing import Any, get_args

import polars as pl

from faultlens.cases.report.pages import write_report
from faultlens.cases.results import Localized
from faultlens.evaluation.baseline import plain_ochiai
from faultlens.evaluation.bug_folder import AnswerKey, BugFolder
from faultlens.evaluation.issue_task import judge_retrieval
from faultlens.evaluation.less_coverage import CoverageLevel, inputs_at
from faultlens.evaluation.ranks import Sample, labelled, middle_rank
from faultlens.evaluation.results import Ranks
from faultlens.evaluation.truth import Truth
from faultlens.localize.ranking.inputs import RankingInputs
from faultlens.localize.ranking.ranker import Ranker
from faultlens.localize.ranking.signals import SIGNALS


def judge_ranking(ranker: Ranker, bug_folder: BugFolder, key: AnswerKey) -> dict[str, Any]:
    """The fields of a result that depend on the ranking."""
    truth, [inputs], [ranking] = key.truth, ranker.cases, ranker.rankings
    bug_folder.keep_lines("all", inputs.evidence_kind, labelled(ranker.lines, truth))
    commits = ranking.commits
    commit = middle_rank([c.score for c in commits], [c.commit == truth.culprit for c in commits])
    fields = {
        "ranks": judge_lines(ranker.lines, truth).model_copy(update={"commit": commit}),
        "confidence": ranking.confidence,
    }
    if key.task == "issue":
        return fields | judge_retrieval(inputs, truth)
    return fields | {"baseline": plain_ochiai(inputs, key.failing, truth)}


def judge_lines(lines: pl.DataFrame, truth: Truth) -> Ranks:
    marked = labelled(lines, truth)
    return Sample(marked).ranks(marked["score"].to_numpy())


def rank_again(bug_folder: BugFolder, *, with_less: bool) -> dict[str, Any]:
    """Ranks a bug with the current signals and weights, from its evidence before any rerun."""
    key = bug_folder.key()
    with bug_folder.ctx(key.settings) as ctx:
        stored = ctx.cases.load(key.case_id)
        failures = key.failures or stored.failures
        opened = stored.model_copy(
            update={
                "reproduction": None,
                "attempts": [],
                "bisection": None,
                "repair": None,
                "failures": failures,
            }
        )
        for level in get_args(CoverageLevel)[1:] if with_less and key.task == "tests" else ():
            less = inputs_at(level, ctx, opened)
            lines = labelled(Ranker([less], SIGNALS).lines, key.truth)
            bug_folder.keep_lines(level, less.evidence_kind, lines)
        ranker = Ranker([RankingInputs(ctx, opened)], SIGNALS)
        if stored.subject.until == "localize":
            result = Localized(
                first_ranking=ranker.rankings[0], similar=[], retrieval_off=stored.retrieval_off
            )
            write_report(ctx, ctx.cases.record(stored, result))
        return judge_ranking(ranker, bug_folder, key)
