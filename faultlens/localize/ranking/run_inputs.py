"""The evidence that the cases of one run have in common, loaded once for all of them."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache, cached_property
from pathlib import PurePosixPath

import polars as pl

from faultlens.cases.context import Context
from faultlens.cases.models import Case
from faultlens.core.git.diffs import diff
from faultlens.core.source.roles import is_test_path
from faultlens.core.source.symbols import has_outline
from faultlens.localize.ranking.churn import churn_at
from faultlens.localize.ranking.spectra import Spectra
from faultlens.localize.ranking.spectrum import Spectrum, covered_run, stored_spectra
from faultlens.store.test_history import flakiness, last_greens


class RunInputs:
    """The cases have the same subject, reported run and `covered_run`."""

    def __init__(
        self,
        ctx: Context,
        cases: Sequence[Case],
        spectra: Spectra | None = None,
        visits: pl.DataFrame | None = None,
    ) -> None:
        """By default the spectra and the rows of `run_visits` are those of `covered_run`."""
        self._ctx, self._cases, self._warehouse = ctx, cases, ctx.store.warehouse
        self._spectra, self._visits = spectra, visits
        self._covered, self._commit = covered_run(cases[0]), cases[0].subject.commit
        self.repository = ctx.repository(cases[0].subject)
        self.tree = self.repository.tree(self._commit)
        self.diff = cache(lambda old, new: diff(self.repository.git, old, new))

    def is_product(self, path: str) -> bool:
        return path in self.tree and has_outline(path) and not is_test_path(path)

    @cached_property
    def by_stem(self) -> dict[str, list[str]]:
        """The product's files by the name that they are imported by."""
        files = defaultdict(list)
        for path in filter(self.is_product, self.tree.entries):
            file = PurePosixPath(path)
            files[file.parent.name if file.stem in ("__init__", "index") else file.stem].append(
                path
            )
        return dict(files)

    @cached_property
    def spectra(self) -> Spectra:
        return self._spectra or Spectra.of_run(self._warehouse, self._covered)

    @cached_property
    def stored_spectra(self) -> dict[str, Spectrum]:
        return {} if self._spectra else stored_spectra(self._ctx.store, self._cases)

    @cached_property
    def visits(self) -> pl.DataFrame:
        if self._visits is not None:
            return self._visits
        return self._warehouse.frame("run_visits", run_id=self._covered)

    @cached_property
    def flakiness(self) -> dict[str, float]:
        return flakiness(self._warehouse, self.repository.name)

    @cached_property
    def churn(self) -> pl.DataFrame:
        """One row per file that an ancestor of the commit changed: path, churn, commits."""
        return churn_at(self._ctx.store, self._ctx.settings, self.repository, self._commit)

    @cached_property
    def last_green(self) -> dict[str, str | None]:
        """By case, the nearest ancestor at which its tests passed in the same job."""
        cases = [case for case in self._cases if case.tests]
        runs = self._warehouse.rows("run", run_id=self._cases[0].run_id)
        job, tests = runs[0]["job"] if runs else None, [case.tests for case in cases]
        found = last_greens(self._warehouse, self.repository, self._commit, tests, job)
        return {case.id: commit for case, commit in zip(cases, found, strict=True)}
