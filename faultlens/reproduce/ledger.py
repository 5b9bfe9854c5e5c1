"""What the reruns and the bisection say for and against each explanation."""

from collections.abc import Sequence

from faultlens.cases.model import Bisection, Tally
from faultlens.cases.part import Entry, Standing
from faultlens.wording import count, short


def of_reruns(outcome: str, tallies: Sequence[Tally]) -> list[Entry]:
    """`tallies` are one test's, those alone first."""
    alone, *elsewhere = tallies
    failed = alone.failed + alone.failed_otherwise
    # Passing every time does not rule out a flake that is merely rare.
    flaky: Standing = "supported" if outcome == "flaky" else "rejected" if failed else "open"
    with_others = [seen for seen in elsewhere if not seen.setting.startswith("without")]
    in_order: Standing = "supported" if outcome == "order_dependent" else "rejected"
    entries = [
        Entry(
            hypothesis="The test is flaky",
            observation="It was reported to fail",
            check=(
                f"Rerun it {count(alone.runs, 'time')}, each in a fresh process and a clean clone"
            ),
            result="; ".join(
                map(_counts, [alone, *with_others] if outcome == "flaky" else [alone])
            ),
            status=flaky,
        )
    ]
    if outcome != "flaky":
        entries.append(
            Entry(
                hypothesis="Another test makes it fail",
                observation="It was reported from a run of many tests",
                check="Run it without the rest of the suite" + ", and with it" * bool(with_others),
                result="; ".join(map(_counts, [alone, *with_others])),
                status=in_order,
            )
        )
    return entries


def of_bisection(bisection: Bisection, green: str | None) -> list[Entry]:
    again = next((step for step in bisection.steps if step.commit == green), None)
    passing = next((step for step in bisection.steps if step.result == "good"), None)
    drift: Standing = (
        "rejected" if passing else "supported" if again and again.result == "bad" else "open"
    )
    witness = passing if drift == "rejected" else again
    return [
        Entry(
            hypothesis="Something outside the repository changed, such as a dependency",
            observation=f"It passed at {short(green)}" if green else "No green run is known",
            check="Run older code with the dependencies installed now",
            result=f"at {short(witness.commit)} {witness.detail}"
            if witness
            else "no older commit that was tried passes, and none is known to have",
            status=drift,
        ),
        Entry(
            hypothesis="A commit broke it",
            observation="It fails every time at the tested commit",
            check=f"Bisect, on {count(len(bisection.steps), 'commit')}",
            result=f"{short(bisection.culprit.commit)}: {bisection.reason}"
            if bisection.culprit
            else bisection.reason,
            status="supported"
            if bisection.good
            else "rejected"
            if drift == "supported"
            else "open",
        ),
    ]


def _counts(seen: Tally) -> str:
    parts = (
        (seen.failed, "failed as reported"),
        (seen.failed_otherwise, "failed otherwise"),
        (seen.passed, "passed"),
        (seen.not_run, "did not run"),
    )
    counts = " and ".join(f"{what} {number}" for number, what in parts if number)
    return f"run {seen.setting}, it {counts} of {count(seen.runs, 'time')}"
