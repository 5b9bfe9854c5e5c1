"""A gate returns what it saw, or raises `RejectedError` or `UndecidedError`."""

from collections.abc import Callable

from faultlens.verify.gates.applies import applies
from faultlens.verify.gates.failing_tests import fails_before, passes_after
from faultlens.verify.gates.full_suite import full_suite
from faultlens.verify.gates.oracle import oracle_intact
from faultlens.verify.trial import Trial

# Quickest first. Each runs only if all before it have passed.
GATES: dict[str, Callable[[Trial], str]] = {
    gate.__name__: gate for gate in (applies, oracle_intact, fails_before, passes_after, full_suite)
}
