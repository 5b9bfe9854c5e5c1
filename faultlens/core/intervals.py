"""The interval of a rate."""

import math
from statistics import NormalDist

TAIL = 0.025


def wilson(count: int, total: int) -> tuple[float, float]:
    """The bounds of Wilson's 95% interval."""
    z = NormalDist().inv_cdf(1 - TAIL)
    centre = (count + z * z / 2) / (total + z * z)
    reach = z * math.sqrt(count * (total - count) / total + z * z / 4) / (total + z * z)
    # Rounding must not leave a rate of 0 or 1 outside its own interval.
    return centre - reach if count else 0.0, centre + reach if count < total else 1.0
