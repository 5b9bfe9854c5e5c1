"""Records a case's failing test and a passing run of it, and says where they part."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from faultlens.cases.conditions import setting
from faultlens.cases.context import Context
from faultlens.cases.dates import CONDITION
from faultlens.cases.explanation import Against, Divergence, Explanation, FrameVariables
from faultlens.cases.models import Case
from faultlens.core.errors import CannotRunError
from faultlens.core.git import diffs
from faultlens.core.source.diff_size import hunks_of
from faultlens.core.stacks.signature import TIMEOUT
from faultlens.core.text import some
from faultlens.execution.clone import Version
from faultlens.execution.executor import TestExecutor
from faultlens.execution.recording import Recording
from faultlens.execution.results import RunResult, Scope, TestResult
from faultlens.localize.ranking.spectra import nearest_passing
from faultlens.localize.ranking.spectrum import covered_run
from faultlens.reproduce.divergence.alignment import Alignment
from faultlens.reproduce.divergence.chain import Chain, symbol_at
from faultlens.reproduce.divergence.comparison import Comparison
from faultlens.reproduce.divergence.showing import Display
from faultlens.reproduce.divergence.slicing import Slicer
from faultlens.reproduce.prober import bisected_versions
from faultlens.reproduce.test_outcomes import TestOutcome, outcome_of, selection


class NoComparisonError(Exception):
    """Why no divergence can be named."""


@dataclass(frozen=True)
class _Passing:
    """A run that passes, and the failing version that it is to be compared with."""

    against: Against
    other: str
    test: str
    executor: TestExecutor
    version: Version
    failing: Version
    changed: list[str] = field(default_factory=list)


def explain(ctx: Context, case: Case) -> Explanation | None:
    """None where the runner cannot record."""
    executor, test = ctx.executor_for(case), case.targets[0].test
    try:
        if not executor.run(executor.head, selection(case.targets)).can_record:
            return None
        ctx.progress.doing("Recording values")
        return _Explainer(ctx, case).explanation()
    except CannotRunError as error:
        return Explanation(test=test, reason=f"it could not be recorded: {error}")


def checked_by_the_revert(ctx: Context, case: Case) -> Explanation | None:
    """A large commit may change more than one thing that reaches the failure, and only one matter.

    A revert that makes the test pass shows which, whatever the other gates made of it. If the
    origin lies elsewhere, the test is compared with that.
    """
    known, found = case.explanation, case.divergence
    revert = next((a.patch for a in case.attempts if a.patch.source == "revert"), None)
    if not known or not revert or not case.targets or known.test != case.targets[0].test:
        return known
    if case.reproduction and case.reproduction.varies:
        return known
    tree = ctx.repository(case.subject).tree(case.subject.commit)
    patched = {
        (hunk.path, symbol_at(tree, hunk.path, line, ""))
        for hunk in hunks_of(revert.diff)
        for start in hunk.starts
        for line in (start - 1, start)
    }
    if found and found.has_origin and (found.origin.path, found.origin.symbol) in patched:
        return known
    ctx.progress.doing("Recording values, with and without the revert")
    with suppress(CannotRunError, NoComparisonError):
        closer = _Explainer(ctx, case).against_patch(revert.diff)
        if closer.has_origin or not found or found.has_origin:
            return known.model_copy(update={"divergence": closer, "reason": None})
        return known
    if found and found.is_complete:
        reason = "what differs from the last good commit lies outside what the revert undoes"
        return known.model_copy(update={"divergence": None, "reason": reason})
    return known


class _Explainer:
    def __init__(self, ctx: Context, case: Case) -> None:
        assert case.reproduction
        self._ctx, self._case, self._found = ctx, case, case.reproduction
        self._executor, self._target = ctx.executor_for(case), case.targets[0]
        self._display = Display(ctx.store.redactor)
        self._failed: dict[Version, TestResult | None] = {}

    def explanation(self) -> Explanation:
        divergence = reason = None
        try:
            divergence = self._divergence(self._passing())
        except NoComparisonError as why:
            reason = str(why)
        head = self._executor.head
        here, tree = self._failing(head, []), self._executor.clone.tree(head.tree)
        values = [
            FrameVariables(
                path=frame.path,
                line=frame.line,
                symbol=symbol_at(tree, frame.path, frame.line, frame.symbol),
                variables=self._display.variables(frame.variables),
            )
            for frame in (here.values if here else ())
        ]
        test = self._target.test
        return Explanation(test=test, values=values, divergence=divergence, reason=reason)

    def against_patch(self, diff: str) -> Divergence:
        executor, test = self._executor, self._target.test
        head, clone = executor.head, executor.clone
        self._refuse_if_unending()
        patched = clone.with_patch(head, diff.encode())
        changed = clone.changed_paths(patched, head)
        return self._divergence(
            _Passing("run", "with the revert", test, executor, patched, head, changed)
        )

    def _refuse_if_unending(self) -> None:
        if self._target.scope == "file" or self._target.signature.type == TIMEOUT:
            raise NoComparisonError("the run does not get to its end")

    def _passing(self) -> _Passing:
        case, executor, found, test = self._case, self._executor, self._found, self._target.test
        head = executor.head
        self._refuse_if_unending()
        if found.outcome == "flaky" or found.polluters:
            others = [polluter for polluter in found.polluters if polluter != test]
            other = f"without {some(others)} before it" if others else "in a run that passes"
            return _Passing("run", other, test, self._control(), head, head)
        if case.bisection and case.bisection.good and case.bisection.bad:
            if not (versions := bisected_versions(self._ctx, case)):
                raise NoComparisonError("the two commits did not come out as in the bisection")
            good, bad = versions
            other, changed = (
                case.subject.public(bad.commit),
                executor.clone.changed_paths(good, bad),
            )
            return _Passing("commit", other, test, executor, good, bad, changed)
        if found.control is not None:
            return _Passing("run", _without(found.conditions), test, self._control(), head, head)
        if case.dependency or case.dates or case.origin:
            raise NoComparisonError("the cause lies outside the repository's code")
        if case.replay:
            raise NoComparisonError("no commit was seen to serve the request")
        warehouse, names = self._ctx.store.warehouse, (test, self._target.reported_as)
        if not (nearest := nearest_passing(warehouse, covered_run(case), names)):
            raise NoComparisonError("no commit was seen to pass, and no passing test is like it")
        return _Passing("test", nearest, nearest, executor, head, head)

    def _control(self) -> TestExecutor:
        control = self._found.model_copy(update={"variables": self._found.control or {}})
        return self._ctx.executor_for(self._case.model_copy(update={"reproduction": control}))

    def _divergence(self, passing: _Passing) -> Divergence:
        focus = [*passing.changed, *filter(None, (f.path for f in self._case.failures))]
        first = self._passed(passing, focus)
        if not (failed := self._failing(passing.failing, focus)):
            raise NoComparisonError("it does not fail the same way while it is recorded")
        recordings = _whole(failed), (first, self._passed(passing, focus))
        clone = self._executor.clone
        trees = clone.tree(passing.failing.tree), clone.tree(passing.version.tree)
        since = diffs.diff(clone.git, passing.failing.tree, self._executor.head.tree)
        chain = Chain(self._display, trees, passing.changed, since)
        alignment = Alignment(*trees, is_of_two_tests=passing.against == "test")
        slicer = Slicer(Comparison(*recordings, alignment), failed.stack)
        if not (found := chain.back_from(slicer, passing.against, passing.other)):
            raise NoComparisonError("no recorded value or branch was seen to lead to the failure")
        # A package's change begins where the project's code first gets something from it.
        return found.model_copy(update={"is_complete": True}) if self._case.dependency else found

    def _failing(self, version: Version, focus: list[str]) -> TestResult | None:
        """None unless it fails as it does unrecorded."""
        if version not in self._failed:
            tests = selection([self._target], self._found.polluters)
            run = self._executor.record(version, tests, focus)
            self._learn(run)
            is_same = outcome_of(run, self._target) == TestOutcome.FAILED
            self._failed[version] = run.results[self._target.test] if is_same else None
        return self._failed[version]

    def _learn(self, run: RunResult) -> None:
        for result in run.results.values():
            self._display.learn(result)

    def _passed(self, passing: _Passing, focus: list[str]) -> Recording:
        tests: dict[str, Scope] = {passing.test: "test"}
        run = passing.executor.record(passing.version, tests, focus)
        self._learn(run)
        if not run.passes(tests):
            raise NoComparisonError("the run to compare with does not pass while it is recorded")
        return _whole(run.results[passing.test])


def _whole(result: TestResult) -> Recording:
    if not result.recording or not result.recording.is_whole:
        raise NoComparisonError("the run could not be recorded to its end")
    return result.recording


def _without(conditions: Mapping[str, str]) -> str:
    needed = [setting(name, value) for name, value in conditions.items() if name != CONDITION]
    return f"without {some(needed)}" if needed else "on a day when it passes"
