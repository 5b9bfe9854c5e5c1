"""Advice on shipping a verified patch, from the flags and services that the failure involves."""

from collections.abc import Iterator

from faultlens.cases.conditions import setting
from faultlens.cases.dates import CONDITION
from faultlens.cases.models import Case
from faultlens.core.text import quoted, some


def rollout_of(case: Case) -> list[str]:
    """Empty where the evidence names neither, since general advice would help nobody."""
    return [*_of_flags(case), *_of_services(case)] if case.verified else []


def _of_flags(case: Case) -> Iterator[str]:
    found = case.reproduction
    needed = (found.conditions if found else {}) | (case.minimal.flags if case.minimal else {})
    # Nobody can do without the date.
    needed.pop(CONDITION, None)
    if needed:
        settings = some([quoted(setting(*each)) for each in needed.items()])
        yield (
            f"Here it failed only with {settings}. Until the patch is out, doing without that may "
            "stop the failure; afterwards, bring it back for a small share first."
        )
        return
    comparison = case.trace and case.trace.comparison
    differences = comparison.differences if comparison else ()
    if flags := [quoted(d.key) for d in differences if d.kind == "flag" and not d.also_passes]:
        yield (
            f"The failing trace differs from the passing ones in {some(flags)}. No run has shown "
            "that this matters, but watch both sides of it."
        )


def _of_services(case: Case) -> Iterator[str]:
    path = case.trace.path if case.trace else ()
    if not path or not (origin := path[-1].service):
        return
    yield (
        f"The error begins in {quoted(origin)}. Release to a few of its instances first, and watch "
        f"the error rate of {quoted(path[-1].name)}."
    )
    callers = dict.fromkeys(s.service for s in path if s.is_error and s.service != origin)
    if names := [quoted(service) for service in callers if service]:
        yield f"It reaches {some(names)} too, whose errors should fall with it."
