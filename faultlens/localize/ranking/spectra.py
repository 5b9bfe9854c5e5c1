"""Program spectra for SBFL: how many failing and passing tests ran each line."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple, Self

import numpy as np
import numpy.typing as npt
import polars as pl

from faultlens.core.source.roles import is_test_path
from faultlens.core.text import shared_start
from faultlens.store import bitmaps
from faultlens.store.rows.runs import OWN_JOB
from faultlens.store.rows.tests import FAILING
from faultlens.store.warehouse import Warehouse

LINE = {"path": pl.String, "line": pl.Int64}
COUNTS = {"failed": pl.Int64, "weight": pl.Float64, "passed": pl.Int64}
# Rows unpacked at a time, to bound memory.
_CHUNK = 1024
# The least share of their lines that two tests must have in common to be compared.
_ALIKE = 0.3


Line = tuple[str, int]


class Counts(NamedTuple):
    """The tests that ran a line. `weight` is `failed` with each test as far as it is trusted."""

    failed: int
    weight: float
    passed: int


class Spectra:
    """The lines that each failing test of a run executed, and the passing tests per line."""

    def __init__(self, coverage: pl.DataFrame, passing: int) -> None:
        """`coverage` has the columns of the query `run_coverage`, and `passing` counts tests."""
        coverage = _merged(coverage)
        self.passing = passing
        # By test, and under None for a report that is not per test. Test files are included.
        self._ran: defaultdict[str | None, dict[str, bytes]] = defaultdict(dict)
        wanted = pl.col("outcome").is_in(FAILING) | pl.col("test_name").is_null()
        for test, path, lines, _ in coverage.filter(wanted).iter_rows():
            self._ran[test][path] = lines
        passed = coverage.filter(outcome="passed").group_by("path").agg("lines")
        # One file at a time: `iter_rows` would make objects of many files' bitmaps at once.
        self._passed = {
            path: _column_sums(maps.to_list()) for path, maps in zip(*passed, strict=True)
        }

    @classmethod
    def of_run(cls, warehouse: Warehouse, run_id: str) -> Self:
        [passing] = warehouse.rows("passing_tests", run_id=run_id, own=OWN_JOB)
        return cls(warehouse.frame("run_coverage", run_id=run_id), passing["tests"])

    def covers(self, test: str | None) -> bool:
        return test in self._ran

    def lines_of(self, test: str | None) -> list[Line]:
        """The lines of a failing test, or under None those of the whole run."""
        files = self._ran.get(test, {}).items()
        return [(path, line) for path, bitmap in files for line in bitmaps.unpack(bitmap).tolist()]

    def counts(
        self, weights: Mapping[str, float], frames: Mapping[str, set[Line]]
    ) -> dict[Line, Counts]:
        """For each line that one of these tests ran.

        A test also ran the lines of its stack, which some tools leave out when they throw.
        """
        by_file: defaultdict[str, dict[str, bytes]] = defaultdict(dict)
        for test in weights:
            ran = dict(self._ran.get(test, {}))
            for path, line in frames.get(test, ()):
                ran[path] = bitmaps.pack([line, *bitmaps.unpack(ran.get(path, b"")).tolist()])
            for path, bitmap in ran.items():
                by_file[path][test] = bitmap
        found: dict[Line, Counts] = {}
        for path, tests in by_file.items():
            maps = list(tests.values())
            failed = _column_sums(maps)
            lines = np.flatnonzero(failed)
            weight = np.array([weights[test] for test in tests], float) @ _unpacked(maps)[:, lines]
            columns = (failed[lines], weight, self._passed_at(path, lines))
            counts = map(Counts, *(column.tolist() for column in columns))
            found.update(zip(((path, line) for line in lines.tolist()), counts, strict=True))
        return found

    def rarest_first(self) -> tuple[dict[str, int], list[int]]:
        """Each failing test's product lines as the bits of an integer, and passing tests per bit.

        The bits are ordered by that count, so the rarest line that two tests share is the lowest
        bit of their `&`.
        """
        tests = [test for test in self._ran if test is not None]
        counts = self.counts(dict.fromkeys(tests, 1), {}).items()
        rows = [(*line, it.passed) for line, it in counts if not is_test_path(line[0])]
        lines = (
            pl.DataFrame(rows, LINE | {"passed": pl.Int64}, orient="row")
            .sort("passed", "path", "line")
            .with_row_index("bit")
        )
        bit_of = {}
        for (path,), file in lines.group_by("path"):
            bit_of[path] = np.zeros(file["line"].to_numpy().max() + 1, dtype=np.int64)
            bit_of[path][file["line"].to_numpy()] = file["bit"].to_numpy()
        ran = {}
        for test in tests:
            bits = np.zeros(lines.height, dtype=np.uint8)
            for path in self._ran[test].keys() & bit_of.keys():
                bits[bit_of[path][bitmaps.unpack(self._ran[test][path])]] = 1
            ran[test] = int.from_bytes(np.packbits(bits, bitorder="little").tobytes(), "little")
        return ran, lines["passed"].to_list()

    def _passed_at(self, path: str, lines: npt.NDArray[np.intp]) -> npt.NDArray[np.int64]:
        counts = self._passed.get(path, np.zeros(0, dtype=np.int64))
        return np.pad(counts, (0, max(0, lines.max(initial=0) + 1 - len(counts))))[lines]


def nearest_passing(warehouse: Warehouse, run_id: str, names: Collection[str]) -> str | None:
    """The passing test whose lines are most like those of the failing one with these names."""
    coverage = _merged(warehouse.frame("run_coverage", run_id=run_id))
    ran = defaultdict[str, dict[str, int]](dict)
    wanted = pl.col("test_name").is_in(list(names)) | (pl.col("outcome") == "passed")
    for test, path, lines, _ in coverage.filter(wanted).iter_rows():
        if not is_test_path(path):
            ran[test][path] = _bits(lines)
    own = next((ran.pop(name) for name in names if name in ran), {})

    def likeness(test: str) -> tuple[float, int]:
        pairs = [(own.get(path, 0), ran[test].get(path, 0)) for path in {*own, *ran[test]}]
        shared = sum((ours & theirs).bit_count() for ours, theirs in pairs)
        either = sum((ours | theirs).bit_count() for ours, theirs in pairs)
        return shared / (either or 1), max(shared_start(test, name) for name in names)

    nearest = max(sorted(ran), key=likeness, default=None)
    return nearest if nearest and likeness(nearest)[0] >= _ALIKE else None


def _merged(coverage: pl.DataFrame) -> pl.DataFrame:
    """The coverage with one row per test and file. Shards and retries give several."""
    # Hashes take less memory than the names. Rows that only collide are told apart below.
    keys = coverage.select(pl.col("test_name").hash() ^ pl.col("path").hash(1)).to_series()
    repeats = keys.is_duplicated()
    if not repeats.any():
        return coverage
    parts = coverage.filter(repeats).group_by("test_name", "path", "outcome").agg("lines")
    rows = [(test, path, _union(maps), outcome) for test, path, outcome, maps in parts.iter_rows()]
    return coverage.filter(~repeats).vstack(pl.DataFrame(rows, coverage.schema, orient="row"))


def _bits(bitmap: bytes) -> int:
    """Bitmaps of any length agree on which bit stands for a line."""
    return int.from_bytes(bitmap, "little")


def _union(maps: Sequence[bytes]) -> bytes:
    return reduce(or_, map(_bits, maps)).to_bytes(max(map(len, maps)), "little")


def _unpacked(maps: Sequence[bytes], width: int = 0) -> npt.NDArray[np.uint8]:
    width = width or max(map(len, maps))
    packed = np.frombuffer(b"".join(bitmap.ljust(width, b"\0") for bitmap in maps), dtype=np.uint8)
    return np.unpackbits(packed.reshape(len(maps), width), axis=1)


def _column_sums(maps: Sequence[bytes]) -> npt.NDArray[np.int64]:
    width = max(map(len, maps))
    total = np.zeros(8 * width, dtype=np.int64)
    for start in range(0, len(maps), _CHUNK):
        total += _unpacked(maps[start : start + _CHUNK], width).sum(axis=0, dtype=np.uint16)
    return total
