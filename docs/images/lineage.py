"""Draws lineage.png from the Dagster definitions. It needs Graphviz.

An edge is left out where a longer path joins the same two assets.
"""

import subprocess
from itertools import groupby
from pathlib import Path

from faultlens_pipelines.definitions import make_definitions

_COLOURS = {"duckdb": "#fff3c4", "polars": "#d6e9ff", "parquet": "#e3f5e1"}
_STYLE = """
    newrank=true; ranksep=0.32; nodesep=0.18; pad=0.2; dpi=110; fontname=Helvetica; labeljust=l
    node [shape=box style="rounded,filled" fontname=Helvetica fontsize=13 color="#8a93a3"]
    edge [color="#7b8494" arrowsize=0.6]
"""

specs = sorted(make_definitions().resolve_all_asset_specs(), key=lambda spec: spec.group_name)
lines = [_STYLE]
for group, members in groupby(specs, lambda spec: spec.group_name):
    lines.append(f'subgraph cluster_{group} {{ label={group}; style=rounded; color="#c9ced8"')
    for spec in members:
        colour = next((_COLOURS[kind] for kind in _COLOURS if kind in spec.kinds), "white")
        lines.append(f'{spec.key.path[-1]} [fillcolor="{colour}"]')
    lines.append("}")
lines += (f"{dep.asset_key.path[-1]} -> {spec.key.path[-1]}" for spec in specs for dep in spec.deps)
graph = "\n".join(["digraph {", *lines, "}"]).encode()
reduced = subprocess.run(["tred"], input=graph, stdout=subprocess.PIPE, check=True).stdout
subprocess.run(
    ["dot", "-Tpng", "-o", Path(__file__).with_suffix(".png")], input=reduced, check=True
)
