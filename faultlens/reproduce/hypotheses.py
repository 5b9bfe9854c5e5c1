"""What the reruns and the bisection say for and against each explanation."""

from collections.abc import Sequence

from faultlens.cases.base import Hypothesis, HypothesisStatus
from faultlens.cases.bisection import Bisection
from faultlens.cases.reproduction import Tally
from faultlens.core.text import count, short
from faultlens.execution.plans.replay_runner import REPLAY

# A test that fails nine times in ten is still flaky.
_RARE = 10


def of_reruns(outcome: str, tallies: Sequence[Tally], ran_alone: bool) -> list[Hypothesis]:
    """The hypotheses that the reruns bear on.

    `tallies` are one test's, those alone first. Some runners can only run the whole suite.
    """
    alone, *elsewhere = tallies
    seen = [alone, *(other for other in elsewhere if not other.setting.startswith("without"))]
    if outcome == "flaky":
        return [of_flakiness(seen, is_flaky=True)]
    # Passing in our order says nothing of the order of the run that failed.
    fails_alone: HypothesisStatus = "rejected" if alone.failed and ran_alone else "open"
    order = Hypothesis(
        hypothesis="Another test makes it fail",
        observation="A suite runs many tests in one process",
        check="Run it without the rest of the suite" + ", and with it" * bool(seen[1:]),
        result="; ".join(map(_counts, seen)) if ran_alone else "the command cannot run one test",
        status="supported" if outcome == "order_dependent" else fails_alone,
    )
    varying = [other for other in elsewhere if other.passed and other.failed]
    return [of_flakiness(varying or [alone], is_flaky=bool(varying)), order]


def of_flakiness(tallies: Sequence[Tally], *, is_flaky: bool) -> Hypothesis:
    """Runs that agree only bound how often it could come out otherwise, at 95% confidence."""
    alone, result = tallies[0], "; ".join(map(_counts, tallies))
    one_in = int(1 / (1 - 0.05 ** (1 / alone.runs)))
    if not is_flaky and one_in > 1:
        result += f", so a {'failure' if alone.passed else 'pass'} is rarer than 1 in {one_in}"
    is_ruled_out = not alone.passed and one_in >= _RARE
    return Hypothesis(
        hypothesis=f"The {'replay' if alone.test.startswith(REPLAY) else 'test'} is flaky",
        observation="It was reported to fail, or to be flaky",
        check=f"Rerun it {count(alone.runs, 'time')}, each in a fresh process and a clean clone",
        result=result,
        status="supported" if is_flaky else "rejected" if is_ruled_out else "open",
    )


def of_bisection(
    bisection: Bisection, green: str | None, *, fails_there: bool, is_provoked: bool = False
) -> list[Hypothesis]:
    outside: HypothesisStatus = "open"
    result = "no older commit is shown to pass"
    if package := bisection.dependency:
        outside = "supported"
        result = f"the same code passes with {package.name} {package.good}, and not {package.bad}"
    elif bisection.leads:
        result = "no commit ran with its own dependencies and date, and those may matter"
    elif bisection.good:
        outside, result = "rejected", f"at {short(bisection.good)} it passes, here and now"
    elif green and fails_there:
        outside, result = "supported", f"at {short(green)} it fails the same way"
    culprit = bisection.culprit
    return [
        Hypothesis(
            hypothesis="A dependency, the date or the machine makes it fail, whatever the code",
            observation=f"It passed at {short(green)}" if green else "No green run is known",
            check="Run older code with its own dependencies, or else those installed now",
            result=result,
            status=outside,
        ),
        Hypothesis(
            hypothesis="A commit broke it",
            observation="It fails every time at the tested commit" + " when provoked" * is_provoked,
            check=f"Bisect, on {count(len(bisection.steps), 'commit')}",
            result=f"{short(culprit.commit)}: {bisection.reason}" if culprit else bisection.reason,
            # Where every commit fails, one that broke it as well would not show.
            status="supported" if bisection.good else "open",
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
