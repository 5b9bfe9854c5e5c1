"""The first ranking of one case."""

from faultlens import investigation


def localize(ctx, case):
    [localized] = investigation.localize(ctx, [case])
    return localized
