"""The ranking signals. Their weights are in `weights.json`."""

from faultlens.localize.ranking.signals import (
    affinity,
    called,
    changed,
    churn,
    echo,
    embedding,
    exact,
    file_text,
    intricacy,
    like_changes,
    mentions,
    namesake,
    origin,
    raised,
    recency,
    set_up,
    span,
    spectrum,
    stack,
    text,
    trials,
)
from faultlens.localize.ranking.signals.base import Measure

# A signal sees the score of those before it, so that a costly one can keep to the best files.
SIGNALS: dict[str, Measure] = {
    "spectrum": spectrum.measure,
    "changed": changed.measure,
    "trials": trials.measure,
    "stack": stack.measure,
    "affinity": affinity.measure,
    "namesake": namesake.measure,
    "mentions": mentions.measure,
    "origin": origin.measure,
    "set_up": set_up.measure,
    "raised": raised.measure,
    "called": called.measure,
    "intricacy": intricacy.measure,
    "echo": echo.measure,
    "span": span.measure,
    "file_text": file_text.measure,
    "names": exact.names,
    "paths": exact.paths,
    "classes": exact.classes,
    "messages": like_changes.messages,
    "text": text.measure,
    "embedding": embedding.measure,
    "churn": churn.measure,
    "recency": recency.measure,
}

# Names that a user's weights.json or stored evaluation may hold. They are ignored, and not reused.
REMOVED = frozenset(
    {"breadth", "companions", "contrast", "divergence", "graph", "guard", "hunks"}
    | {"lateness", "nearness", "reverts", "uncleared"}
)
