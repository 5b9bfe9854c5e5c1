"""A failure that began when a test was told to expect something else."""

from faultlens.cases.context import Context
from faultlens.cases.models import Case
from faultlens.core.git.diffs import diff
from faultlens.core.source.roles import is_test_path

NOTE = (
    "The breaking change touched only tests, and rewrote what they expect. Only a person can say "
    "whether the test or the code is right, so no patch was sought."
)


def expectation_changed(ctx: Context, case: Case) -> bool:
    """A change that only adds to the tests does not count: that is how a bug is reported."""
    bisection = case.bisection
    if not bisection or not bisection.good or not bisection.bad:
        return False
    files = list(diff(ctx.executor_for(case).clone.git, bisection.good, bisection.bad))
    rewrites = any(hunk.old_count for file in files for hunk in file.hunks)
    return rewrites and all(is_test_path(file.path) for file in files)
