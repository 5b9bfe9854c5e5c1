"""Draws lineage.png: the assets that lead to a report. It needs Graphviz.

An edge is left out where a longer path joins the same two assets.
"""

import subprocess
from pathlib import Path

import dagster as dg

from faultlens_pipelines.definitions import make_definitions

_COLOURS = {"parquet": "#e3f5e1", "duckdb": "#fff3c4", "polars": "#d6e9ff"}
_STYLE = """
    ranksep=0.3; nodesep=0.25; pad=0.2; dpi=110
    node [shape=box style="rounded,filled" fontname=Helvetica height=0.4 color="#8a93a3"]
    edge [color="#7b8494" arrowsize=0.6]
"""

assets = make_definitions().resolve_asset_graph()
lines = [_STYLE]
for key in sorted({dg.AssetKey("report"), *assets.get_ancestor_asset_keys(dg.AssetKey("report"))}):
    name, node = key.path[-1], assets.get(key)
    kind = next((kind for kind in _COLOURS if kind in node.kinds), None)
    label = f'<{name}<br/><font point-size="9">{kind}</font>>' if kind else name
    lines.append(f'{name} [label={label} fillcolor="{_COLOURS.get(kind, "white")}"]')
    lines += (f"{parent.path[-1]} -> {name}" for parent in sorted(node.parent_keys))
graph = "\n".join(["digraph {", *lines, "}"]).encode()
reduced = subprocess.run(["tred"], input=graph, stdout=subprocess.PIPE, check=True).stdout
picture = Path(__file__).with_suffix(".png")
subprocess.run(["dot", "-Tpng", "-o", picture], input=reduced, check=True)
