"""The user's own measure of speed is not worse by more than their tolerance."""

import math
import re
from statistics import median

from faultlens.core.errors import CannotRunError
from faultlens.core.text import count
from faultlens.execution.clone import Version
from faultlens.repair.verify.commands import run_command
from faultlens.repair.verify.context import GateContext
from faultlens.repair.verify.errors import InapplicableError, RejectedError

_NUMBER = re.compile(r"(?<![\w.])-?(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?(?:[eE][-+]?\d+)?")


def performance(context: GateContext) -> str:
    settings = context.ctx.settings.gates
    if not (command := settings.performance):
        raise InapplicableError("no `performance` command is set under [gates]")
    limit, before, after = 1 + settings.performance_tolerance, [], []
    # In turns, so that a change in the machine's load falls on both. A doubt earns more runs.
    for _ in range(2):
        for _ in range(settings.performance_runs):
            before.append(_measure(context, command, context.executor.head))
            after.append(_measure(context, command, context.patched))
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


def _measure(context: GateContext, command: str, version: Version) -> float:
    ran = run_command(context.executor, version, command)
    if ran.status:
        error, side = (
            (RejectedError, "with") if version == context.patched else (CannotRunError, "without")
        )
        raise error(f"`{command}` ends with status {ran.status} {side} the patch:\n{ran.tail()}")
    if context.ctx.settings.gates.performance_measure == "time":
        return ran.seconds
    numbers = [float(number.replace(",", "")) for number in _NUMBER.findall(ran.tail(1))]
    if len(numbers) != 1 or not 0 <= numbers[0] < math.inf:
        raise CannotRunError(
            f"the last line that `{command}` prints must hold one number, the cost: {ran.tail(1)!r}"
        )
    return numbers[0]
