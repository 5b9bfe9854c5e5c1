"""Lines that a failing test runs and the passing test that is most like it does not."""

import polars as pl

from faultlens.localize.ranking.inputs import RankingInputs
from faultlens.localize.ranking.signals.base import with_reason
from faultlens.localize.ranking.spectra import LINE

_TESTS = 8


def measure(inputs: RankingInputs, lines: pl.DataFrame) -> pl.DataFrame | None:
    spectra = inputs.spectra
    apart = [
        spectra.lines_of(test).join(spectra.lines_of(twin), on=list(LINE), how="anti")
        for test in list(inputs.trust)[:_TESTS]
        if (twin := spectra.nearest_passing(test, inputs.is_product))
    ]
    if not apart:
        return None
    share = pl.concat(apart).group_by(*LINE).agg(value=pl.len() / len(apart))
    reason = "not run by the passing test that is most like the failing one"
    return with_reason(lines.join(share, on=list(LINE), how="left"), reason)
