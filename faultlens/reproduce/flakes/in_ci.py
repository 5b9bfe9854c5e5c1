"""What CI saw of a test: its other results on the commit, the order of the run, and the seed."""

import re
from functools import cached_property

from faultlens.cases.context import Context
from faultlens.cases.flake import Rate
from faultlens.cases.models import Case, Failure
from faultlens.cases.reproduction import Target
from faultlens.execution.results import RunResult
from faultlens.store.rows.runs import OWN_JOB
from faultlens.store.runs import run_rows

# As pytest-randomly, pytest-random-order, Jest, Vitest, Go and Surefire print their seed.
_SHUFFLED = (
    r"Using --random(?:ly|-order)-seed=(\d+)",
    r"(?m)^Seed: +(-?\d+)",
    r'Running tests with seed "(\d+)"',
    r"-test\.shuffle (-?\d+)",
    r"-Dsurefire\.runOrder\.random\.seed=(-?\d+)",
)
# tox draws one for each run.
_HASHED = r"""PYTHONHASHSEED(?:=['"]?| to )(\d+)"""


class InCi:
    def __init__(self, ctx: Context, case: Case, target: Target) -> None:
        self._rows, self._case, self._target = ctx.store.warehouse.rows, case, target
        self._store = ctx.store
        self._order = self._rows("run_order", run_id=case.run_id)

    @cached_property
    def rate(self) -> Rate | None:
        subject, target = self._case.subject, self._target
        rows = self._rows(
            "same_commit_results",
            run_id=self._case.run_id,
            repo=subject.repo,
            commit=subject.commit,
            names=(target.test, target.reported_as),
            own_job=OWN_JOB,
        )
        return Rate(**rows[0]) if rows else None

    @property
    def has_flaked(self) -> bool:
        return bool(self.rate and 0 < self.rate.failures < self.rate.runs)

    @property
    def message(self) -> str:
        """That of its signature, which reruns leave as it was reported."""
        return self._failure.signature.message if self._failure else ""

    @property
    def summary(self) -> str:
        """The same with its numbers."""
        return self._failure.stack.exceptions[0].summary if self._failure else ""

    @property
    def _failure(self) -> Failure | None:
        return next((it for it in self._case.failures if it.test == self._target.reported_as), None)

    @property
    def failed_after_s(self) -> float:
        own = (row for row in self._order if row["test_name"] == self._target.reported_as)
        return next((row["failed_after_s"] for row in own), None) or 0

    @property
    def shuffle_seed(self) -> str | None:
        return next(filter(None, map(self._seed, _SHUFFLED)), None)

    @property
    def hash_seed(self) -> str | None:
        return self._seed(_HASHED)

    def tests_before(self, whole: RunResult) -> list[str]:
        """Those that the report lists before the test, by the ids that they have in `whole`."""
        ids = {(r.classname, r.name): test for test, r in whole.results.items()}
        before: list[str] = []
        for row in self._order:
            if row["test_name"] == self._target.reported_as:
                return [test for test in before if test in whole.results]
            before.append(ids.get((row["classname"], row["name"]), row["test_name"]))
        return []

    def _seed(self, pattern: str) -> str | None:
        """Go prints one for each package, so it is the last before the test's failure."""
        name = re.escape(self._target.reported_as.rpartition("::")[2])
        failure = re.search(rf"FAIL.*{name}(?!\w)", self._output)
        before = re.findall(pattern, self._output[: failure.start()] if failure else "")
        return next(iter(before[-1:] + re.findall(pattern, self._output)), None)

    @cached_property
    def _output(self) -> str:
        rows = run_rows(self._store, self._case.run_id, "logs", "test_records")
        texts = [row["body"] for row in rows["logs"]] + [r["output"] for r in rows["test_records"]]
        return "\n".join(filter(None, texts))
