"""An executor on a repository's HEAD, for tests of what runs tests."""

from contextlib import contextmanager

from faultlens.cases.context import Context
from faultlens.cases.subject import subject_of_checkout
from support.projects import PYTEST


@contextmanager
def executor_on(home, repo, command=PYTEST, plan=None):
    with Context(home, checkout=repo.path, command=command, plan=plan) as ctx:
        subject = subject_of_checkout(
            ctx, repo.path, commit=None, good=None, until="verify", evidence=()
        )
        yield ctx.executor(subject)


def run_suite(home, repo, command=PYTEST, tests=None, trace=False):
    with executor_on(home, repo, command) as executor:
        return executor.run(executor.head, tests, trace=trace)


def outcomes(suite):
    return {test.rpartition("::")[2]: result.outcome for test, result in suite.results.items()}
