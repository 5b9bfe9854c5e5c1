"""A gate returns what it saw, or raises one of the errors in `verify.errors`."""

from collections.abc import Callable

from faultlens.repair.verify.context import GateContext
from faultlens.repair.verify.gates.applies import applies
from faultlens.repair.verify.gates.behaviour import behaviour
from faultlens.repair.verify.gates.cheating import no_cheating
from faultlens.repair.verify.gates.coverage import coverage
from faultlens.repair.verify.gates.failing_tests import fails_before, passes_after
from faultlens.repair.verify.gates.full_suite import full_suite
from faultlens.repair.verify.gates.oracle import oracle_intact
from faultlens.repair.verify.gates.performance import performance
from faultlens.repair.verify.gates.policy import policy, size
from faultlens.repair.verify.gates.regression_test import regression_test
from faultlens.repair.verify.gates.risk import risk
from faultlens.repair.verify.gates.signatures import signatures
from faultlens.repair.verify.gates.tools import builds, checks

# Quickest first, but for those that draw on what others have found. None runs once one has
# stopped the patch.
GATES: dict[str, Callable[[GateContext], str]] = {
    gate.__name__: gate
    for gate in (
        applies, policy, size, signatures, oracle_intact, no_cheating, builds, checks,
        fails_before, passes_after, full_suite, regression_test, coverage, behaviour,
        performance, risk,
    )
}  # fmt: skip
