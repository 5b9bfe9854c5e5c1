"""What CI saw of a test: its other results on the commit, the order of the run, and the seed."""

from functools import cached_property

from faultlens.cases.context import Context
from faultlens.cases.flake import Rate
from faultlens.cases.models import Case
from faultlens.cases.reproduction import Target
from faultlens.execution.results import RunResult
from faultlens.store.rows.runs import OWN_JOB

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
    def failed_after_s(self) -> float:
        own = (row for row in self._order if row["test_name"] == self._target.reported_as)
        return next((row["failed_after_s"] for row in own), None) or 0

    @property
    def shuffle_seed(self) -> str | None:
        return next(filter(None, map(self._seeds.get, _SHUFFLED)), None)

    @property
    def hash_seed(self) -> str | None:
        return self._seeds.get(_HASHED)

    def tests_before(self, whole: RunResult) -> list[str]:
        """Those that the report lists before the test, by the ids that they have in `whole`."""
        ids = {(r.classname, r.name): test for test, r in whole.results.items()}
        before: list[str] = []
        for row in self._order:
            if row["test_name"] == self._target.reported_as:
                return [test for test in before if test in whole.results]
            before.append(ids.get((row["classname"], row["name"]), row["test_name"]))
        return []

    @cached_property
    def _seeds(self) -> dict[str, str]:
        rows = self._rows("run_seeds", run_id=self._case.run_id, patterns=(*_SHUFFLED, _HASHED))
        return {row["pattern"]: row["seed"] for row in rows}
