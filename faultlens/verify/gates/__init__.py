"""A gate returns what it saw, or raises one of the errors in `objections`."""

from collections.abc import Callable

from faultlens.verify.gates.applies import applies
from faultlens.verify.gates.cheating import no_cheating
from faultlens.verify.gates.coverage import coverage
from faultlens.verify.gates.failing_tests import fails_before, passes_after
from faultlens.verify.gates.full_suite import full_suite
from faultlens.verify.gates.oracle import oracle_intact
from faultlens.verify.gates.performance import performance
from faultlens.verify.gates.policy import policy, size
from faultlens.verify.gates.properties import properties
from faultlens.verify.gates.regression_test import regression_test
from faultlens.verify.gates.risk import risk
from faultlens.verify.gates.signatures import signatures
from faultlens.verify.gates.tools import builds, checks
from faultlens.verify.trial import Trial

# Quickest first, but for those that draw on what others have found. None runs once one has
# stopped the patch.
GATES: dict[str, Callable[[Trial], str]] = {
    gate.__name__: gate
    for gate in (
        applies, policy, size, signatures, oracle_intact, no_cheating, builds, checks,
        fails_before, passes_after, full_suite, regression_test, coverage, properties,
        performance, risk,
    )
}  # fmt: skip
