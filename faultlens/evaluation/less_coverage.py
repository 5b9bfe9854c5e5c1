"""Withholds part of a run's coverage from the ranking, to measure what that part is worth."""

from typing import Literal

import numpy as np
import polars as pl

from faultlens.cases.context import Context
from faultlens.cases.models import Case
from faultlens.localize.ranking.inputs import RankingInputs
from faultlens.localize.ranking.run_inputs import RunInputs
from faultlens.localize.ranking.spectra import Spectra
from faultlens.localize.ranking.spectrum import covered_run
from faultlens.store import bitmaps
from faultlens.store.rows.tests import FAILING

# How much of a run's coverage the ranking is given. The names stand in stored file names.
CoverageLevel = Literal["all", "no order", "failing tests", "whole run", "no coverage"]


def inputs_at(level: CoverageLevel, ctx: Context, case: Case) -> RankingInputs:
    """The ranking's inputs, as they would be had only so much coverage been collected."""
    coverage, outcomes, visits = (
        ctx.store.warehouse.frame(query, run_id=covered_run(case))
        for query in ("run_coverage", "run_outcomes", "run_visits")
    )
    passing = outcomes.filter(outcome="passed").height
    match level:
        case "no order":
            visits = visits.clear()
        case "failing tests":
            coverage, passing = coverage.filter(pl.col("outcome").is_in(FAILING)), 0
        case "whole run":
            coverage, visits = _pooled(coverage), visits.clear()
        case "no coverage":
            coverage, visits = coverage.clear(), visits.clear()
    return RankingInputs(ctx, case, RunInputs(ctx, [case], Spectra(coverage, passing), visits))


def _pooled(coverage: pl.DataFrame) -> pl.DataFrame:
    """The coverage with one row per file, as in a report that is not per test."""
    rows = [
        (None, path, bitmaps.pack(np.concatenate(list(map(bitmaps.unpack, maps))).tolist()), None)
        for path, maps in coverage.group_by("path").agg(pl.col("lines").unique()).iter_rows()
    ]
    return pl.DataFrame(rows, schema=coverage.schema, orient="row")
