"""The tests that stand in for those whose ids a patch changes, as a new row of a table does."""

from collections.abc import Collection, Mapping, Sequence

from faultlens.cases.reproduction import Target
from faultlens.execution.results import RunResult


def successors(
    before: RunResult, after: RunResult, changed: Collection[str]
) -> dict[str, list[str]]:
    """For each test that is gone from a changed file, the new tests of that file.

    A file that gains fewer tests than it loses has had one deleted, and gives none.
    """
    found: dict[str, list[str]] = {}
    for path in {result.path for result in before.results.values()} & {*changed, None}:
        gone, new = _only_in(before, after, path), _only_in(after, before, path)
        found |= dict.fromkeys(gone if len(new) >= len(gone) else (), new)
    return found


def by_new_ids(targets: Sequence[Target], renamed: Mapping[str, list[str]]) -> list[Target]:
    """The targets, with each one that has successors replaced by those."""
    found = {
        test: target.model_copy(update={"test": test})
        for target in targets
        for test in renamed.get(target.test, [target.test])
    }
    return list(found.values())


def _only_in(run: RunResult, other: RunResult, path: str | None) -> list[str]:
    return [
        test
        for test, result in run.results.items()
        if result.path == path and result.scope == "test" and test not in other.results
    ]
