"""Sets of line numbers as bitmaps.

Line N is bit N, counting from the most significant bit of the first byte. That is the order of
DuckDB's BIT type, so the `covered_lines` view reads the same bytes.
"""

from collections.abc import Collection

import numpy as np
import numpy.typing as npt


def pack(lines: Collection[int]) -> bytes:
    if not lines:
        return b""
    numbers = np.fromiter(lines, dtype=np.int64, count=len(lines))
    bits = np.zeros(numbers.max() + 1, dtype=np.uint8)
    bits[numbers] = 1
    return np.packbits(bits).tobytes()


def unpack(bitmap: bytes) -> npt.NDArray[np.int64]:
    return np.flatnonzero(np.unpackbits(np.frombuffer(bitmap, dtype=np.uint8)))
