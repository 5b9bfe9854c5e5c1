"""The provocations of each kind that there are for a test, given what it was seen to use."""

from collections.abc import Iterable, Iterator

from faultlens.execution.flakes.provocation import Trial, Uses

# Any busy machine keeps a thread waiting for this long.
SHORT_DELAY_S = 0.05
ORDERS = ("sorted", "reversed", "1", "2", "3", "4", "5", "6")
# The least first, since the end of a year is also that of a second.
UNITS = ("second", "minute", "midnight", "month", "year")
_MOST_READS, _READS_OF_A_LINE = 24, 3


def seeds(numbers: Iterable[int]) -> Iterator[Trial]:
    return (Trial.of(random=number, urandom=number) for number in numbers)


def hash_seeds(numbers: Iterable[int]) -> Iterator[Trial]:
    return (Trial(hash_seed=str(number)) for number in numbers)


def listings() -> list[Trial]:
    return [Trial.of(listing=order) for order in ORDERS]


def crossings(uses: Uses, unit: str) -> list[Trial]:
    """A boundary just before each read of the time of day, and just after the last."""
    times = [read.after_s for read in uses.reads]
    numbers = [n for n in _reads(uses) if uses.reads[n - 1].is_time_of_day]
    numbers += [len(times) + 1] * bool(numbers)
    return [Trial.of(cross=(unit, n, round(times[max(n - 2, 0)], 3))) for n in numbers]


def stalls(uses: Uses, seconds: float) -> list[Trial]:
    return [Trial.of(stall=(number, seconds)) for number in _reads(uses) if number > 1]


def delays(uses: Uses, seconds: float) -> list[Trial]:
    """The lines of other threads come first. The test is held back only to outlast their sleeps."""
    longest_s = _outlasting(uses.slept[1])
    lines = sorted(uses.lines, key=lambda line: not line.is_anothers)
    lines = [line for line in lines if line.is_anothers or seconds <= longest_s]
    return [
        *(Trial.of(delay=(seconds, 1, it.line)) for it in lines),
        *(Trial.of(late=(seconds, line)) for line in uses.starts),
        *(Trial.of(delay=(seconds, "1w", it.line)) for it in lines if it.can_be_split),
        *(Trial.of(delay=(seconds, 2, it.line)) for it in lines if it.hits > 1),
        *(Trial.of(delay=(seconds, it.hits, it.line)) for it in lines if it.hits > 2),
    ]


def outlasting(uses: Uses) -> float:
    """A delay that outlasts the test's own sleeps. A poll has few where nothing is late."""
    return _outlasting(uses.slept[0])


def _outlasting(slept_s: float) -> float:
    return round(1.2 * slept_s + SHORT_DELAY_S, 3)


def like(trial: Trial, uses: Uses, *, and_stronger: bool) -> list[Trial]:
    """The others of its kind, on code whose lines and reads may have moved. Seeds are not here.

    Stronger ones show a patch that only makes it rarer, as a longer sleep or a coarser time does.
    """
    values = {word: value.split(",") for word, value in trial.words.items()}
    if "cross" in values:
        units = UNITS[UNITS.index(values["cross"][0]) :]
        return [it for unit in units[: None if and_stronger else 1] for it in crossings(uses, unit)]
    if "stall" in values:
        return stalls(uses, float(values["stall"][1]))
    if "listing" in values:
        return listings()
    if "port" in values:
        return [Trial.of(port=port) for _, port in uses.ports]
    if held := values.get("delay") or values.get("late"):
        longer = list(map(_outlasting, uses.slept)) if and_stronger else []
        lengths = dict.fromkeys([float(held[0]), *longer])
        return [each for seconds in lengths for each in delays(uses, seconds)]
    return []


def _reads(uses: Uses) -> list[int]:
    """Their numbers, from 1. A line that reads in a loop has its first few, and its last."""
    numbers: dict[str, list[int]] = {}
    for number, read in enumerate(uses.reads, 1):
        numbers.setdefault(read.line, []).append(number)
    chosen = {n for own in numbers.values() for n in (*own[:_READS_OF_A_LINE], own[-1])}
    return sorted(chosen)[:_MOST_READS]
