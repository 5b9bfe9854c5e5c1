"""The user's own measure of speed is not worse by more than their tolerance."""

import math
import re
from statistics import median

from faultlens.errors import CannotRunError
from faultlens.execution.clone import Version
from faultlens.verify.commands import run_command
from faultlens.verify.objections import InapplicableError, RejectedError
from faultlens.verify.trial import Trial
from faultlens.wording import count

_NUMBER = re.compile(r"(?<![\w.])-?(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?(?:[eE][-+]?\d+)?")


def performance(trial: Trial) -> str:
    settings = trial.workbench.settings.gates
    if not (command := settings.performance):
        raise InapplicableError("no `performance` command is set under [gates]")
    limit, before, after = 1 + settings.performance_tolerance, [], []
    # In turns, so that a change in the machine's load falls on both. A doubt earns more runs.
    for _ in range(2):
        for _ in range(settings.performance_runs):
            before.append(_measure(trial, command, trial.bench.head))
            after.append(_measure(trial, command, trial.patched))
        if not max(before) * limit >= min(after) or median(after) <= median(before) * limit:
            break
    old, new = median(before), median(after)
    unit = " s" * (settings.performance_measure == "time")
    seen = (
        f"`{command}` measures {new:.4g}{unit} with the patch and {old:.4g}{unit} without, as "
        f"medians of {count(len(after), 'run')}; "
        f"{settings.performance_tolerance:.0%} more is allowed"
    )
    if new <= old * limit:
        return seen
    if min(after) <= max(before):
        raise CannotRunError(f"{seen}, but the runs vary too much to blame the patch")
    raise RejectedError(seen)


def _measure(trial: Trial, command: str, version: Version) -> float:
    ran = run_command(trial.bench, version, command)
    if ran.status:
        error, side = (
            (RejectedError, "with") if version == trial.patched else (CannotRunError, "without")
        )
        raise error(f"`{command}` ends with status {ran.status} {side} the patch:\n{ran.tail()}")
    if trial.workbench.settings.gates.performance_measure == "time":
        return ran.seconds
    numbers = [float(number.replace(",", "")) for number in _NUMBER.findall(ran.tail(1))]
    if len(numbers) != 1 or not 0 <= numbers[0] < math.inf:
        raise CannotRunError(
            f"the last line that `{command}` prints must hold one number, the cost: {ran.tail(1)!r}"
        )
    return numbers[0]
