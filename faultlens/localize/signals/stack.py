"""Lines on the stack of the error, the innermost most of all."""

import polars as pl

from faultlens.localize.scene import Scene
from faultlens.localize.signals.signal import NEARBY, SYMBOL
from faultlens.localize.spectra import LINE


def measure(scene: Scene, lines: pl.DataFrame) -> pl.DataFrame | None:
    rows: list[tuple[str, int | None, int]] = []
    for failure in scene.case.failures:
        places = ((f.path, f.line) for f in scene.frames(failure) if scene.is_product(f.path))
        # The innermost frames of a trace that was cut off are unknown.
        first = int(any(raised.incomplete for raised in failure.stack.exceptions))
        rows += ((*place, depth) for depth, place in enumerate(dict.fromkeys(places), first))
    if not rows:
        return None
    depth = pl.col("depth")
    frames = (
        pl.DataFrame(rows, schema=LINE | {"depth": pl.Int64}, orient="row")
        .group_by(*LINE)
        .agg(depth.min(), closeness=(1 / (1 + depth)).sum() / len(scene.case.failures))
    )
    closeness = pl.col("closeness")
    return lines.join(frames, on=list(LINE), how="left").with_columns(
        value=pl.max_horizontal(closeness, NEARBY * closeness.max().over(SYMBOL)),
        reason=pl.when(depth == 0)
        .then(pl.lit("the innermost line of the project on the stack"))
        .when(depth.is_not_null())
        .then(pl.format("on the stack, {} above the innermost line of the project", depth))
        .when(depth.min().over(SYMBOL).is_not_null())
        .then(pl.format("its function is on the stack")),
    )
