"""The ranking signals. Their weights are in `weights.json`."""

from faultlens.localize.ranking.signals import execution, history, lexical, retrieval, stack_traces
from faultlens.localize.ranking.signals.base import Measure

# A signal sees the score of those before it, so that a costly one can keep to the best files.
SIGNALS: dict[str, Measure] = {
    "spectrum": execution.spectrum,
    "changed": history.changed,
    "trials": execution.trials,
    "stack": stack_traces.stack,
    "affinity": lexical.affinity,
    "namesake": lexical.namesake,
    "mentions": lexical.mentions,
    "origin": execution.origin,
    "set_up": execution.set_up,
    "raised": execution.raised,
    "called": lexical.called,
    "intricacy": lexical.intricacy,
    "echo": lexical.echo,
    "span": stack_traces.span,
    "file_text": retrieval.file_text,
    "names": retrieval.names,
    "paths": retrieval.paths,
    "quotes": retrieval.quotes,
    "classes": retrieval.classes,
    "messages": retrieval.messages,
    "text": retrieval.text,
    "embedding": retrieval.embedding,
    "churn": history.churn,
    "recency": history.recency,
}

# Names that a user's weights.json or stored evaluation may hold. They are ignored, and not reused.
REMOVED = frozenset(
    {"breadth", "companions", "contrast", "divergence", "graph", "guard", "hunks"}
    | {"lateness", "nearness", "reverts", "uncleared"}
)
