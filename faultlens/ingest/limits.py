"""Limits on input, each far above real use. docs/reference/evidence.md lists them."""

from dataclasses import dataclass

from faultlens.core.errors import InputError

_MIB = 1 << 20


@dataclass(frozen=True)
class Limit:
    most: int
    # What is counted, in the plural.
    unit: str

    def check(self, source: object, count: int) -> None:
        if count > self.most:
            raise self.refusal(source)

    def refusal(self, source: object) -> InputError:
        return InputError(source, f"over the limit of {self.most:,} {self.unit}")


FILE_BYTES = Limit(1024 * _MIB, "bytes in one file")
NESTING = Limit(200, "levels of nesting")
# A set of lines is a bitmap, so its size follows the highest number in it.
LINE_NUMBER = Limit(2_000_000, "lines in a source file")
COVERAGE_BYTES = Limit(2048 * _MIB, "bytes of line bitmaps from one report")

# These count over one archive and all the archives inside it.
ARCHIVE_MEMBERS = Limit(100_000, "members in an archive")
ARCHIVE_DEPTH = Limit(5, "archives inside one another")
ARCHIVE_BYTES = Limit(8192 * _MIB, "bytes unpacked from an archive")
# Reports and logs compress 10 to 100 times, and a run of one byte about 1,000 times.
ARCHIVE_RATIO = Limit(500, "bytes unpacked for each byte of an archive")
# A small archive may expand this far whatever its ratio.
ARCHIVE_ALLOWANCE = 64 * _MIB
