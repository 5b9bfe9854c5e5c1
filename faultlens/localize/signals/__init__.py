"""The ranking signals, with their weights. The weights are round numbers, not fitted."""

from faultlens.localize.signals import affinity, changed, churn, mentions, recency, spectrum, stack
from faultlens.localize.signals.signal import Signal

# A signal sees the score of those before it, so that a costly one can keep to the best files.
SIGNALS = (
    Signal("spectrum", 1.0, spectrum.measure),
    Signal("changed", 0.6, changed.measure),
    Signal("stack", 0.4, stack.measure),
    Signal("affinity", 0.4, affinity.measure),
    Signal("mentions", 0.2, mentions.measure),
    Signal("churn", 0.05, churn.measure),
    Signal("recency", 0.1, recency.measure),
)
