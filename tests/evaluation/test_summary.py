import random

import pytest

from faultlens.evaluation.intervals import mean, rate
from faultlens.evaluation.metrics import TOPS
from faultlens.evaluation.records import Records
from faultlens.evaluation.results import (
    Ablation,
    BisectComparison,
    BugResult,
    Ranks,
    Retrieved,
    Suggested,
)
from faultlens.evaluation.summary import LEVELS, summarize
from support.results import ranked, result


@pytest.mark.parametrize(
    ("count", "of", "low", "high"),
    # From Newcombe (1998), "Two-sided confidence intervals for the single proportion".
    [(81, 263, 0.2553, 0.3662), (15, 148, 0.0624, 0.1605), (0, 20, 0, 0.1611), (29, 29, 0.883, 1)],
)
def test_a_rate_has_wilsons_interval(count, of, low, high):
    found = rate([index < count for index in range(of)])
    assert (found.low, found.high) == pytest.approx((low, high), abs=1e-4)


def test_the_bootstrap_agrees_with_theory_and_gives_one_bug_no_interval():
    found = mean([0, 1] * 200)
    assert (found.low, found.value, found.high) == pytest.approx((0.451, 0.5, 0.549), abs=0.005)
    assert mean([3]).model_dump() == {"value": 3, "low": None, "high": None}


def test_a_tie_for_first_and_a_bug_not_found_are_misses():
    found = summarize(ranked([1, 1.5, 4, None], baseline=[2, 1, 10, 10.5])).ranks["function"]
    assert [getattr(found.faultlens, top).count for top in TOPS] == [1, 2, 3, 3]
    assert [getattr(found.baseline, top).count for top in TOPS] == [1, 2, 2, 3]
    assert found.faultlens.mrr.value == pytest.approx((1 + 1 / 1.5 + 1 / 4) / 4)
    assert found.difference.top_5.value == 0.25


def test_the_difference_is_paired_by_bug():
    found = summarize(ranked([1] * 30 + [9] * 20, [1] * 24 + [9] * 26)).ranks["function"]
    assert found.baseline.top_1.high > found.faultlens.top_1.value
    assert found.difference.top_1.low > 0


def test_bugs_not_set_up_are_listed_and_discarded_candidates_are_not():
    summary = summarize(
        [
            result("a", ranks=Ranks(function=1)),
            result("b", project="other", not_set_up="no compiler"),
            result("c", not_set_up="no test fails", is_discarded=True),
        ]
    )
    assert (summary.listed, summary.measured, list(summary.projects)) == (2, 1, ["shop"])
    assert [(entry.bug, entry.cause) for entry in summary.not_set_up] == [("b", "no compiler")]
    assert summary.ranks["function"].faultlens.top_1.value == 1


def test_what_was_not_measured_is_null():
    summary = summarize(ranked([1, None])).model_dump()
    assert summary["ranks"]["commit"] is None
    assert {name for name, value in summary.items() if value is None} == {
        "calibration", "reproduced", "false_reproductions", "bisect", "bisect_64_or_more",
        "plausible", "correct", "unjudged", "patch_lines", "seconds_to_suspect",
        "seconds_to_reproduction", "seconds_to_green", "real_fixes", "real_fixes_as_generated",
        "suggested", "suggested_correct", "seconds_to_suggestion", "divergence",
            "passes_as_the_fix",
    }  # fmt: skip
    assert summarize([]).ranks == dict.fromkeys(LEVELS)


def test_commits_count_only_where_the_culprit_is_known():
    known = [result("a", has_culprit=True, ranks=Ranks(commit=1)), result("b", has_culprit=True)]
    found = summarize([*known, result("c")]).ranks["commit"]
    assert (found.bugs, found.faultlens.mrr.value, found.baseline) == (2, 0.5, None)


def test_bm25_is_not_said_to_miss_the_functions_that_it_never_ranks():
    plain = Retrieved(file_rank=None, function_rank=None, recall_at_10=0, ndcg_at_10=0)
    summary = summarize([result("a", task="issue", retrieval={"bm25": plain})])
    assert summary.ranks["file"].baseline.top_10.value == 0
    assert summary.ranks["function"].baseline is None
    assert summary.retrieval["bm25"].function is None


def test_a_stage_counts_the_bugs_for_which_it_was_asked():
    patched = {"until": "verify", "verdict": "patch_verified", "plausible": True}
    summary = summarize(
        [
            result("a", verdict="localized"),
            result("b", until="reproduce", verdict="flaky", false_reproduction=True),
            result("c", until="verify", verdict="inconclusive", false_reproduction=False),
            result("d", **patched, correct=True, patch_lines=2),
            result("e", **patched, correct=False, patch_lines=4),
            result("f", **patched, patch_lines=12),
        ]
    )
    rates = (summary.reproduced, summary.false_reproductions, summary.plausible, summary.correct)
    assert [(found.count, found.of) for found in rates] == [(3, 5), (1, 2), (3, 4), (1, 4)]
    assert summary.unjudged == 1
    assert (summary.patch_lines.median.value, summary.patch_lines.mean.value) == (4, 6)


def test_suggestions_are_counted_apart_from_verified_patches():
    def suggested(bug, correct, seconds):
        first = Suggested(diff="", source="template", correct=correct)
        found = {"suggestions": 1, "suggestion": first, "seconds_to_suggestion": seconds}
        return result(bug, until="verify", plausible=False, **found)

    none = result("c", until="verify", plausible=False, suggestions=0)
    summary = summarize([suggested("a", True, 4), suggested("b", None, 8), none])
    rates = (summary.plausible, summary.correct, summary.suggested, summary.suggested_correct)
    assert [(found.count, found.of) for found in rates] == [(0, 3), (0, 3), (2, 3), (1, 3)]
    assert summary.seconds_to_suggestion.mean.value == 6


def test_a_result_stored_without_a_count_of_suggestions_is_not_said_to_have_none():
    stored = {"evaluation": "e", "suite": "s", "bug": "a", "project": "p", "until": "verify"}
    summary = summarize([BugResult.model_validate(stored | {"plausible": True})])
    assert (summary.plausible.count, summary.suggested) == (1, None)


def test_long_ranges_are_also_counted_apart():
    runs = [(63, 6, 6, True), (64, 2, 6, True), (500, 4, 9, None)]
    summary = summarize(
        [
            result(
                str(size),
                bisected=BisectComparison(commits=size, steps=a, git_steps=b, is_right=right),
            )
            for size, a, b, right in runs
        ]
    )
    assert summary.bisect.ratio.value == 8 / 12
    assert summary.bisect_64_or_more.ratio.value == 2 / 6
    assert summary.bisect_64_or_more.right.value == 0.5


def test_calibration_sets_what_was_stated_against_what_happened():
    bugs = [(0.1, 7), (0.1, None), (0.8, 1), (1.0, 1.5), (None, 1)]
    found = summarize(
        [result(str(n), confidence=c, ranks=Ranks(function=r)) for n, (c, r) in enumerate(bugs)]
    ).calibration
    assert [(b.start, b.stated, b.right.value) for b in found.bins] == [
        (0, 0.1, 0),
        (0.8, 0.9, 0.5),
    ]
    assert found.expected_error.value == pytest.approx((0.1 + 0.4) / 2)
    assert found.brier.value == pytest.approx((0.01 + 0.01 + 0.04 + 1) / 4)


def test_an_ablation_is_compared_on_the_bugs_that_it_ranked():
    ranks = {"shop-0": Ranks(function=2), "shop-1": Ranks(), "gone": Ranks(function=1)}
    summary = summarize(ranked([1, 2, 1]), [Ablation(name="without stack", ranks=ranks)])
    found = summary.ablations["without stack"]["function"]
    assert (found.bugs, found.scores.mrr.value, found.difference.mrr.value) == (2, 0.25, -0.5)


def test_retrieval_is_by_channel():
    hit = Retrieved(file_rank=1, function_rank=None, recall_at_10=1, ndcg_at_10=0.5)
    miss = Retrieved(file_rank=None, function_rank=None, recall_at_10=0, ndcg_at_10=0)
    bugs = [
        result("a", retrieval={"words": hit, "fused": hit}),
        result("b", retrieval={"words": miss}),
    ]
    channels = summarize(bugs).retrieval
    assert (channels["words"].file.top_1.value, channels["words"].ndcg_at_10.value) == (0.5, 0.25)
    assert channels["fused"].file.top_1.of == 1


def test_the_order_of_the_results_changes_no_interval():
    bugs = ranked([1, 2, 3, None, 8, 1, 40, 1.5])
    assert summarize(bugs) == summarize(bugs[::-1])


def test_the_views_give_the_same_figures(store, sql):
    chance = random.Random(5)

    def ranks(levels):
        return Ranks(**{level: chance.choice([1, 1.5, 3, 5, 10, 10.5, None]) for level in levels})

    expected = {}
    for name, with_baseline in {"tests": LEVELS[-1:], "issue": LEVELS[:1]}.items():
        bugs = [
            result(
                f"{n}",
                evaluation=name,
                task=name,
                ranks=ranks(LEVELS),
                baseline=ranks(with_baseline),
                has_culprit=n % 2,
            )
            for n in range(10)
        ]
        bugs += [
            result("unbuilt", evaluation=name, not_set_up="no compiler"),
            result("candidate", evaluation=name, not_set_up="no test fails", is_discarded=True),
        ]
        for bug in bugs:
            Records(store, name).save(bug)
        for level, found in summarize(bugs).ranks.items():
            for ranker in ("faultlens", "baseline"):
                if scores := getattr(found, ranker):
                    figures = [found.bugs, *(figure.value for _, figure in scores)]
                    expected[name, level, ranker] = pytest.approx(figures)

    assert {row[:3]: list(row[3:]) for row in sql("FROM evaluation_metrics")} == expected
    counts = "SELECT count(*), count(not_set_up) FROM evaluation_bugs GROUP BY evaluation"
    assert sql(counts) == [(11, 1), (11, 1)]
