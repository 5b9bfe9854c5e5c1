"""Gathers the lines that ran, however often a report comes back to a test and file."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from faultlens.core.errors import InputError
from faultlens.ingest import limits
from faultlens.ingest.sources import Source
from faultlens.store import bitmaps
from faultlens.store.rows import Row
from faultlens.store.rows.tests import Coverage


class Hits:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._bitmaps: dict[tuple[str | None, str], bytes] = {}
        self._size = 0

    def add(self, test: str | None, path: str, lines: Collection[int]) -> None:
        """Records lines that ran.

        With none, it records that the file was measured and did not run.
        """
        # Numbers below 1 mark generated code and empty modules.
        lines = [line for line in lines if line > 0]
        limits.LINE_NUMBER.check(self._source.name, max(lines, default=0))
        self.add_bitmap(test, path, bitmaps.pack(lines))

    def add_bitmap(self, test: str | None, path: str, bitmap: bytes) -> None:
        if held := self._bitmaps.get((test, path)):
            merged = int.from_bytes(held, "little") | int.from_bytes(bitmap, "little")
            bitmap = merged.to_bytes(max(len(held), len(bitmap)), "little")
        self._bitmaps[test, path] = bitmap
        self._size += len(bitmap) - len(held or b"")
        limits.COVERAGE_BYTES.check(self._source.name, self._size)

    def rows(self) -> list[Row]:
        return [Coverage(test, path, lines) for (test, path), lines in self._bitmaps.items()]

    def warnings(self) -> list[str]:
        return [] if any(self._bitmaps.values()) else ["the report shows no line as having run"]

    def any_line_has_two_tests(self) -> bool:
        seen: dict[str, int] = {}
        for (test, path), bitmap in self._bitmaps.items():
            if test is not None:
                lines, earlier = int.from_bytes(bitmap, "little"), seen.get(path, 0)
                if lines & earlier:
                    return True
                seen[path] = lines | earlier
        return False


@contextmanager
def expecting(source: Source, shape: str) -> Iterator[None]:
    """Refuses the file where a value is missing or of the wrong kind."""
    try:
        yield
    except KeyError as error:
        raise InputError(source.name, f"not valid {shape}: {error} is missing") from None
    except (AttributeError, TypeError, ValueError) as error:
        raise InputError(source.name, f"not valid {shape}: {error}") from None


def line_number(value: object) -> int:
    """A line number from JSON, where anything may stand in its place."""
    if type(value) is not int:
        raise ValueError(f"{value!r:.40} is not a line number")
    return value
