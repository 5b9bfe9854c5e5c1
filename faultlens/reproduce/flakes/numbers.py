"""Whether a failure here has the numbers of the evidence, which a signature masks."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable
from http import HTTPStatus

from faultlens.core.stacks.signature import numbers_in
from faultlens.execution.flakes.provocation import Trial
from faultlens.reproduce.targets import has_the_numbers_of

Values = tuple[float, ...]

# Two values may be two exit codes. It takes so many to show a quantity that varies.
LEAST_VALUES = 3
# The share of values seen only once is the chance that the next is new (Good-Turing).
_LEAST_NEW = 0.2
# How far outside the range of ours the evidence's may lie: so many times its width,
_WIDTHS = 5
# and this share of the value, since a count of seconds has grown since the evidence's run.
_DRIFT = 0.01
_STATUSES = {status.value for status in HTTPStatus}
_SAME_KIND = {"urandom": "random", "late": "delay"}


class Numbers:
    def __init__(self, reported: str) -> None:
        self._reported, self._theirs = reported, _values(reported)
        # By kind of provocation, and then by trial: a seed that is run again shows nothing new.
        self._seen: dict[Hashable, dict[Hashable, set[Values]]] = defaultdict(dict)
        # Set once the user's own command fails here. That failure is then the one to explain.
        self.may_be_any = False

    def differ_in(self, message: str, trial: Trial) -> bool:
        """Whether the cause that gave this message is not seen to give the reported numbers."""
        kind, theirs, ours = _kind(trial), self._theirs, _values(message)
        of_trial = self._seen[kind].setdefault((trial.text, trial.hash_seed), set())
        of_trial.add(ours)
        if self.may_be_any or has_the_numbers_of(self._reported, message):
            return False
        # A status names a cause, however many others there are.
        if theirs and ours and _STATUSES.issuperset(theirs + ours):
            return True
        # One delay loses the most updates, and the evidence's run may have lost fewer.
        if theirs in of_trial or (kind == "delay" and _is_nearer(theirs, ours)):
            return False
        seen = Counter(values for each in self._seen[kind].values() for values in each)
        # Under a moved clock they are parts of a date, in any format, and the evidence had its own.
        return not _keep_changing(seen) or (kind != "cross" and _is_far_from(theirs, seen))


def _values(message: str) -> Values:
    return tuple(map(float, numbers_in(message)))


def _kind(trial: Trial) -> Hashable:
    """The tests that run before it, or else its first word. A plain run draws a seed too."""
    word = next(iter(trial.words), "random")
    return tuple(trial.before) or _SAME_KIND.get(word, word)


def _keep_changing(seen: Counter[Values]) -> bool:
    once = sum(times == 1 for times in seen.values())
    return len(seen) >= LEAST_VALUES and once >= _LEAST_NEW * seen.total()


def _is_far_from(theirs: Values, seen: Collection[Values]) -> bool:
    if not (alike := [ours for ours in seen if len(ours) == len(theirs)]):
        return len(set(map(len, seen))) == 1
    for other, *own in zip(theirs, *alike, strict=True):
        slack = _WIDTHS * (max(own) - min(own)) + _DRIFT * abs(other)
        if not min(own) - slack <= other <= max(own) + slack:
            return True
    return False


def _is_nearer(theirs: Values, ours: Values) -> bool:
    """Whether each of theirs lies between ours and one that both have, which is the expected."""
    return len(theirs) == len(ours) and all(
        any(min(own, goal) <= other <= max(own, goal) for goal in set(theirs) & set(ours))
        for other, own in zip(theirs, ours, strict=True)
    )
