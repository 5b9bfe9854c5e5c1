"""The failing tests fail every time without the patch, and pass every time with it."""

from collections.abc import Iterator
from itertools import islice

from faultlens.cases.model import Target
from faultlens.errors import CannotRunError
from faultlens.execution.clone import Version
from faultlens.execution.results import Suite
from faultlens.reproduce.sightings import Sighting, describe, sight
from faultlens.reproduce.targets import failing_members
from faultlens.verify.objections import RejectedError, UndecidedError
from faultlens.verify.shell import require_fresh_build, require_users_failure
from faultlens.verify.trial import Trial, and_without_the_setting
from faultlens.wording import count


def fails_before(trial: Trial) -> str:
    for number, suite, target in _sightings(trial, trial.bench.head, "without the patch"):
        result = suite.results.get(target.test)
        if result and result.stack and (lack := trial.bench.lacks(result.stack)):
            raise CannotRunError(f"{target.test} cannot run here: {lack}")
        if not suite.results and suite.trouble:
            raise CannotRunError(suite.trouble)
        if sight(suite, target) != Sighting.FAILED:
            raise UndecidedError(
                f"{target.test} does not fail as reported even without the patch: "
                f"in run {number} {describe(suite, target)}"
            )
    require_users_failure(trial)
    return f"{_tests(trial)} failed {trial.times} of {trial.times} times without the patch"


def passes_after(trial: Trial) -> str:
    require_fresh_build(trial)
    for version in trial.versions:
        setting = "with the patch" if version == trial.patched else "without the tests that it adds"
        for number, suite, target in _sightings(trial, version, setting):
            if sight(suite, target) != Sighting.PASSED:
                raise RejectedError(
                    f"{target.test}, in run {number} {setting}: {describe(suite, target)}"
                )
            if still := failing_members(trial.case, trial.bench, suite, target):
                raise RejectedError(f"{target.test} loads {setting}, but {still[0]} fails")
    both = and_without_the_setting(trial, passes_after)
    return f"{_tests(trial)} passed {trial.times} of {trial.times} times with the patch{both}"


def _sightings(trial: Trial, version: Version, setting: str) -> Iterator[tuple[int, Suite, Target]]:
    for number, suite in enumerate(islice(trial.runs(version), trial.times), 1):
        trial.workbench.progress.doing(f"Verifying: {setting}, {number} of {trial.times}")
        yield from ((number, suite, target) for target in trial.targets)


def _tests(trial: Trial) -> str:
    return count(len(trial.targets), "test")
