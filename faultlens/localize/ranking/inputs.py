"""The evidence that the ranking signals read, loaded once per case."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import Literal, Self

from faultlens.cases.context import Context
from faultlens.cases.models import Case, Failure
from faultlens.core.source.roles import is_test_path
from faultlens.core.source.symbols import Outline, outline
from faultlens.core.stacks.models import Frame
from faultlens.localize.ranking.execution_trace import ExecutionTrace, execution_traces_of
from faultlens.localize.ranking.failing_tests import TestSource, read_test
from faultlens.localize.ranking.run_inputs import RunInputs
from faultlens.localize.ranking.spectra import Counts, Line, Spectra
from faultlens.localize.ranking.spectrum import Spectrum, covered_run

# The weight that the flakiest test loses. Its failure is still some evidence.
_DISTRUST = 0.8
_TESTS_READ = 50

# The best evidence that a case has, which selects the weights: an execution trace, per-test
# coverage, a failure without per-test coverage, or only an issue's text.
EvidenceKind = Literal["order", "coverage", "stack", "issue"]


class RankingInputs:
    """A case with its source tree, spectra, execution traces and history."""

    def __init__(self, ctx: Context, case: Case, run: RunInputs | None = None) -> None:
        self.case, self.store, self.settings = case, ctx.store, ctx.settings
        self.commit = case.subject.commit
        self.run = run or RunInputs(ctx, [case])
        self.repository, self.tree = self.run.repository, self.run.tree
        traced = case.reproduction and case.reproduction.traced_run
        renamed = {t.reported_as: t.test for t in case.targets} if traced else {}
        self.failures: dict[str, Failure] = {
            renamed.get(failure.test or "", failure.test or str(index)): failure
            for index, failure in enumerate(case.failures)
        }

    @classmethod
    def of_each(cls, ctx: Context, cases: Sequence[Case]) -> list[Self]:
        """Those of one run share its evidence, and stand together."""
        runs = defaultdict(list)
        for case in cases:
            subject = case.subject
            key = subject.repo, subject.commit, subject.uncommitted, case.run_id, covered_run(case)
            runs[key].append(case)
        shared = ((RunInputs(ctx, alike), alike) for alike in runs.values())
        return [cls(ctx, case, run) for run, alike in shared for case in alike]

    @property
    def evidence_kind(self) -> EvidenceKind:
        if self.case.issue:
            return "issue"
        return "order" if self.execution_traces else "coverage" if self.trust else "stack"

    def is_product(self, path: str) -> bool:
        return self.run.is_product(path)

    def is_product_line(self, path: str, line: int | None) -> bool:
        """Unlike its file, a line may belong to tests that stand beside the code."""
        symbol = self.outline(path).at(line or 0) if self.is_product(path) else None
        return not symbol.is_test if symbol else self.is_product(path)

    def outline(self, path: str) -> Outline:
        return outline(path, self.tree.read(path))

    def frames(self, failure: Failure) -> Iterator[Frame]:
        """The frames in the repository, innermost first, starting with the root cause."""
        for raised in reversed(failure.stack.exceptions):
            yield from (frame for frame in raised.frames if frame.in_repo and frame.line)

    @cached_property
    def test_files(self) -> set[str]:
        """The files of the failing tests, where the evidence names them."""
        named = {f.path or (f.test or "").partition("::")[0] for f in self.case.failures}
        framed = {frame.path for f in self.case.failures for frame in self.frames(f)}
        return {path for path in named | framed if path in self.tree and is_test_path(path)}

    @cached_property
    def sources(self) -> dict[str, TestSource | None]:
        tests = islice(((t, f) for t, f in self.failures.items() if f.test), _TESTS_READ)
        return {test: read_test(self.tree, failure) for test, failure in tests}

    @cached_property
    def execution_traces(self) -> list[ExecutionTrace]:
        if not self.trust:
            return []
        return execution_traces_of(self.run.visits, self.sources, self.is_product)

    @cached_property
    def span_places(self) -> list[tuple[str, int]]:
        """Where the spans on the way to the error were started, the innermost first."""
        spans = reversed(self.case.trace.path) if self.case.trace else ()
        return [(s.path, s.line) for s in spans if s.path and s.line and self.is_product(s.path)]

    @property
    def spectra(self) -> Spectra:
        return self.run.spectra

    @cached_property
    def spectrum(self) -> Spectrum:
        return self.run.stored_spectra.get(self.case.id) or self.count_spectrum()

    def count_spectrum(self) -> Spectrum:
        covered = list(filter(self.spectra.covers, self.failures))
        flaky = self.run.flakiness if covered else {}
        trust = {test: 1 - _DISTRUST * flaky.get(test, 0) for test in covered}
        frames = {
            test: {(frame.path, frame.line or 0) for frame in self.frames(self.failures[test])}
            for test in trust
        }
        return Spectrum(trust, self.spectra.passing, self.spectra.counts(trust, frames))

    @property
    def trust(self) -> dict[str, float]:
        return self.spectrum.trust

    @property
    def counts(self) -> dict[Line, Counts]:
        return self.spectrum.counts

    @cached_property
    def green(self) -> str | None:
        """The nearest commit at which the tests are known to pass."""
        case = self.case
        known = (case.bisection and case.bisection.good) or case.subject.good
        return known or self.run.last_green.get(case.id)

    @cached_property
    def changed(self) -> tuple[set[Line], str]:
        """The lines changed since the tests last passed, and a phrase for when that was."""
        case, diff = self.case, self.run.diff
        bisection = case.bisection
        if bisection and bisection.good and bisection.bad:
            # Of all that changed since, only what the breaking change touched is of interest.
            touched = {change.path for change in diff(bisection.good, bisection.bad)}
            moved = {c.path for c in diff(bisection.bad, self.commit) if c.old_path in touched}
            return self._lines_since(
                bisection.good, touched | moved
            ), "since the last passing commit"
        if self.green:
            return self._lines_since(self.green), "since the last green commit"
        if case.subject.uncommitted:
            return self._lines_since(f"{self.commit}^"), "and not yet committed"
        return set(), ""

    def _lines_since(self, base: str, only: set[str] | None = None) -> set[Line]:
        return {
            (change.path, line)
            for change in self.run.diff(base, self.commit)
            if self.is_product(change.path) and (only is None or change.path in only)
            for hunk in change.hunks
            # Where lines were only removed, the two beside the gap stand for them.
            for line in range(hunk.new_start, hunk.new_start + (hunk.new_count or 2))
        }
