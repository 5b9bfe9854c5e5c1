"""Groups failures by their likely cause.

Pooling unrelated failures buries each one's true suspect, so failures stay apart unless there is
a reason to join them. Later stages measure, and split or merge cases where this guess was wrong.
"""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass

from faultlens.cases.models import Failure
from faultlens.core.source.roles import is_test_path
from faultlens.localize.ranking.spectra import Spectra

# A line that more of the passing tests run than this is too common to tie failures together.
_COMMON = 0.5


@dataclass
class _Group:
    failures: list[Failure]
    # The lines that all of them ran, as bits in order of rising use by passing tests.
    lines: int
    crashes: bool


def group(failures: list[Failure], spectra: Spectra) -> list[list[Failure]]:
    """Largest first."""
    alike: defaultdict[Hashable, list[Failure]] = defaultdict(list)
    causes = _failed_subtests(failures)
    for failure in failures:
        alike[_symptom(causes.get(failure.test, failure))].append(failure)
    ran, passing = spectra.rarest_first()

    def rarity(lines: int) -> float:
        return passing[(lines & -lines).bit_length() - 1] if lines else float("inf")

    fresh = []
    for members in alike.values():
        lines = -1
        for failure in members:
            lines &= ran.get(failure.test or "", 0)
        fresh.append(_Group(members, lines, _crash_site(members[0]) is not None))

    groups: list[_Group] = []
    for new in sorted(fresh, key=lambda group: rarity(group.lines)):
        for known in groups:
            shared = rarity(known.lines & new.lines)
            # The best suspect of one of the two is a line that all of the other ran as well.
            explains_both = shared == max(rarity(known.lines), rarity(new.lines))
            if (
                explains_both
                and shared <= _COMMON * spectra.passing
                and not (known.crashes and new.crashes)
            ):
                known.failures += new.failures
                known.lines &= new.lines
                known.crashes |= new.crashes
                break
        else:
            groups.append(new)
    ordered = [
        sorted(group.failures, key=lambda it: (it.signature.is_blank, it.test or ""))
        for group in groups
    ]
    return sorted(ordered, key=lambda members: (-len(members), members[0].test or ""))


def _failed_subtests(failures: list[Failure]) -> dict[str | None, Failure]:
    """For each test that failed only because a subtest did, as Go's do, that subtest's failure."""
    by_test = {failure.test: failure for failure in failures if failure.test}
    causes: dict[str | None, Failure] = {}
    for test in sorted(by_test, key=len, reverse=True):
        cause = causes.get(test, by_test[test])
        parent = by_test.get(test.rpartition("/")[0]) if "::" in test.rpartition("/")[0] else None
        if parent and (parent.signature.is_blank or parent.signature == cause.signature):
            causes[parent.test] = cause
    return causes


def _symptom(failure: Failure) -> Hashable:
    signature = failure.signature
    if site := _crash_site(failure):
        return signature.type, site
    if failure.test is None or (
        signature.message and not signature.is_assertion and signature.type
    ):
        return signature.type, signature.wording, signature.id if failure.test is None else None
    # An assertion says little of its cause. Only the parameter sets of one test go together.
    return signature.id, failure.test.partition("[")[0]


def _crash_site(failure: Failure) -> tuple[str, int | None] | None:
    """Where the product's own code raised, if it was not the test that did."""
    signature = failure.signature
    if signature.path is None or is_test_path(signature.path):
        return None
    # A test that stands beside the code, as Rust's do.
    if signature.function and (failure.test or "").endswith(f"::{signature.function}"):
        return None
    frames = (frame for raised in failure.stack.exceptions for frame in raised.frames)
    return signature.path, next(frame.line for frame in frames if frame.path == signature.path)
