"""The failing tests as they would be if the culprit was meant: expecting what the code does now."""

from collections.abc import Iterator
from contextlib import suppress

from faultlens.cases.context import Context
from faultlens.cases.models import Case
from faultlens.cases.repair import Repair, Suggestion
from faultlens.core.errors import CannotRunError
from faultlens.core.git.diffs import diff
from faultlens.core.source.roles import is_test_path
from faultlens.core.text import some
from faultlens.execution.clone import Version
from faultlens.execution.sandboxes import may_run_generated_code
from faultlens.repair.patch.outdated.expected_values import ExpectedValues
from faultlens.repair.patch.outdated.snapshots import updating_commands
from faultlens.repair.patch.trials import IF_MEANT, Trials
from faultlens.repair.patch.written import written_by
from faultlens.reproduce.prober import with_tests_of
from faultlens.reproduce.test_outcomes import TestOutcome, outcome_of, selection

_MOST_COMMANDS = 2


def propose_updated_tests(ctx: Context, case: Case) -> Repair:
    bisection, found = case.bisection, case.reproduction
    if not bisection or not bisection.good or not bisection.bad or case.replay:
        return Repair()
    # What a test gets only under a setting or on some days is nothing to expect.
    if not found or found.conditions or any(target.scope == "file" for target in case.targets):
        return Repair()
    trials = Trials(ctx, case, "Updating the tests")
    executor = trials.executor
    if not may_run_generated_code(executor.workspace.sandbox, ctx.settings):
        return Repair()
    for version, command in _versions(trials):
        paths = executor.clone.changed_paths(executor.head, version)
        if not paths or not all(map(is_test_path, paths)):
            continue
        if _is_newer(trials, version, bisection.good) or not _tells_apart(
            trials, version, bisection.good
        ):
            continue
        if measured := trials.measure(version):
            how = f"`{command}` updates" if command else "Updates"
            update = Suggestion(
                kind="update_tests",
                summary=f"{how} {some(paths)} to expect what the code does now. {measured}",
                caveat=IF_MEANT,
                diff=executor.clone.diff(executor.head, version),
                command=command,
            )
            ctx.progress.found("The tests pass once they expect the new result")
            return Repair(suggestions=[update])
    return Repair()


def _versions(trials: Trials) -> Iterator[tuple[Version, str | None]]:
    """Each with the command that made it, if one did."""
    executor = trials.executor
    for command in list(dict.fromkeys(updating_commands(executor, trials.case)))[:_MOST_COMMANDS]:
        with suppress(CannotRunError):
            # It is typed at the top of the repository, and run in the project's folder.
            within = command.partition(" && ")[2] if command.startswith("cd ") else command
            if version := written_by(executor, executor.head, within, may_fail=True):
                yield version, command
    if version := ExpectedValues(trials).updated():
        yield version, None


def _is_newer(trials: Trials, version: Version, good: str) -> bool:
    """Whether it changes lines that came with the culprit or after it, which say what was meant."""
    git, head = trials.executor.clone.git, trials.executor.head.tree
    written = {
        (file.path, line)
        for file in diff(git, good, head)
        if is_test_path(file.path)
        for hunk in file.hunks
        for line in range(hunk.new_start, hunk.new_start + hunk.new_count)
    }
    return any(
        (file.path, line) in written
        for file in diff(git, head, version.tree)
        for hunk in file.hunks
        for line in range(hunk.old_start, hunk.old_start + hunk.old_count)
    )


def _tells_apart(trials: Trials, version: Version, good: str) -> bool:
    """A test that expects the new result fails on the old code. One that passes is blunted."""
    executor, targets = trials.executor, trials.targets_in(version)
    if trials.case.dependency:
        # The old code would run with the new package.
        return True
    then = with_tests_of(executor.clone, version, executor.clone.version(good))
    suite = executor.run(then, selection(targets))
    return all(outcome_of(suite, target) != TestOutcome.PASSED for target in targets)
