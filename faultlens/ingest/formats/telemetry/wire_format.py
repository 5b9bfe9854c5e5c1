"""Protobuf's wire format: the fields of one message, or those of many messages at once."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

VARINT, FIXED64, SIZED, FIXED32 = 0, 1, 2, 5

Integers = NDArray[np.int64]


def sized_fields(data: bytes, start: int, end: int) -> Iterator[tuple[int, int, int]]:
    """The number, start and end of each. Raises `ValueError` at a field of any other type."""
    while start < end:
        tag, size, shift, byte = data[start], 0, 0, 0x80
        while byte & 0x80 and (start := start + 1) < end and shift < 35:
            byte = data[start]
            size |= (byte & 0x7F) << shift
            shift += 7
        if tag & 0x87 != SIZED or byte & 0x80 or (start := start + 1 + size) > end:
            raise ValueError("not a list of messages")
        yield tag >> 3, start - size, start


@dataclass(frozen=True)
class Fields:
    """All fields of many messages, which must be valid, by message and in their order."""

    data: NDArray[np.uint8]
    message: Integers
    tag: Integers
    # Where the value is, and the value of a varint or the size of anything else.
    start: Integers
    number: Integers

    @classmethod
    def of(cls, data: NDArray[np.uint8], start: Integers, end: Integers) -> "Fields":
        """Each round reads the next field of every message that has one more."""
        message, rounds = np.arange(len(start)), [np.empty((4, 0), np.int64)]
        while (is_left := start < end).any():
            message, start, end = message[is_left], start[is_left], end[is_left]
            tag, start = _varints(data, start)
            kind = tag & 7
            number = np.select([kind == FIXED64, kind == FIXED32], [8, 4])
            is_stated = (kind == VARINT) | (kind == SIZED)
            number[is_stated], start[is_stated] = _varints(data, start[is_stated])
            rounds.append(np.stack([message, tag, start, number]))
            start = start + number * (kind != VARINT)
        found = np.concatenate(rounds, axis=1)
        return cls(data, *found[:, found[0].argsort(kind="stable")])

    def only(self, number: int, kind: int) -> "Fields":
        return self.where(self.tag == number << 3 | kind)

    def where(self, mask: NDArray[np.bool_]) -> "Fields":
        at = np.flatnonzero(mask)
        return Fields(self.data, self.message[at], self.tag[at], self.start[at], self.number[at])

    def inner(self) -> "Fields":
        """Those of the messages that these fields hold, numbered by their position here."""
        return Fields.of(self.data, self.start, self.start + self.number)

    def fixed64(self) -> Integers:
        return np.frombuffer(self.data[self.start[:, None] + np.arange(8)].tobytes(), "<i8")

    def contents(self) -> pa.Array:
        """As binary values."""
        bounds = np.append(np.stack([self.start, self.start + self.number], axis=1), len(self.data))
        buffers = [None, pa.py_buffer(bounds), pa.py_buffer(self.data)]
        with_gaps = pa.Array.from_buffers(pa.large_binary(), len(bounds) - 1, buffers)
        return with_gaps.take(np.arange(0, len(with_gaps), 2))


def _varints(data: NDArray[np.uint8], at: Integers) -> tuple[Integers, Integers]:
    """The values, and where each ends."""
    byte, at = data[at], at + 1
    values, longer, shift = (byte & 0x7F).astype(np.int64), np.flatnonzero(byte > 0x7F), 7
    while len(longer):
        byte = data[at[longer]]
        values[longer] |= (byte & 0x7F).astype(np.int64) << shift
        at[longer] += 1
        longer, shift = longer[byte > 0x7F], shift + 7
    return values, at
