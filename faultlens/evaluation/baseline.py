"""The SBFL baseline, plain Ochiai, which stands beside our ranking in every table."""

from collections.abc import Collection

import polars as pl

from faultlens.evaluation.ranks import Sample, labelled
from faultlens.evaluation.results import Ranks
from faultlens.evaluation.truth import Truth
from faultlens.localize.ranking.candidates import with_symbols
from faultlens.localize.ranking.inputs import RankingInputs
from faultlens.localize.ranking.signals.execution import formula


def plain_ochiai(inputs: RankingInputs, failing: Collection[str], truth: Truth) -> Ranks:
    """The ranks under Ochiai alone, with all the failing tests pooled."""
    counts = inputs.spectra.counts(dict.fromkeys(failing, 1), {})
    lines = labelled(with_symbols(inputs, counts), truth)
    score = formula(
        "ochiai", pl.col("failed"), pl.col("passed"), len(failing), inputs.spectra.passing
    )
    return Sample(lines).ranks(lines.select(score).to_series().to_numpy())
