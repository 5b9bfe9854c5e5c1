"""Whether a failure here has the numbers of the evidence, which a signature masks."""

from http import HTTPStatus

from faultlens.core.stacks.signature import numbers_in
from faultlens.reproduce.targets import has_the_numbers_of

_STATUSES = {str(status.value) for status in HTTPStatus}


class Numbers:
    def __init__(self, reported: str) -> None:
        self._reported = reported
        self._seen: set[tuple[str, ...]] = set()
        self._vary = False
        # Set once the user's own command fails here. That failure is then the one to explain.
        self.may_be_any = False
        # One delay loses the most updates, and the evidence's run may have lost fewer.
        self.may_be_partial = False

    def for_another_cause(self) -> None:
        """Two causes that each have their own number do not show that it varies."""
        self._seen.clear()

    def differ_in(self, message: str) -> bool:
        theirs, ours = numbers_in(self._reported), numbers_in(message)
        self._seen.add(tuple(ours))
        self._vary |= len(self._seen) > 1
        if self.may_be_any or has_the_numbers_of(self._reported, message):
            return False
        # A status names a cause, however many others there are.
        if theirs and ours and _STATUSES.issuperset(theirs + ours):
            return True
        return not (self._vary or (self.may_be_partial and _is_nearer(theirs, ours)))


def _is_nearer(theirs: list[str], ours: list[str]) -> bool:
    """Whether each of theirs lies between ours and one that both have, which is the expected."""
    shared = [float(number) for number in set(theirs) & set(ours)]
    return len(theirs) == len(ours) and all(
        any(min(own, goal) <= other <= max(own, goal) for goal in shared)
        for other, own in zip(map(float, theirs), map(float, ours), strict=True)
    )
