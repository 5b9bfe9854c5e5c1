"""Undoes a body's compression, for each kind that the OpenTelemetry Collector offers."""

import mmap
import zlib
from collections.abc import AsyncIterator, Callable
from tempfile import TemporaryFile
from typing import Any

import cramjam
from fastapi import HTTPException

_PIECE = 1 << 20
_WINDOWS = {
    "gzip": 16 + zlib.MAX_WBITS,
    "x-gzip": 16 + zlib.MAX_WBITS,
    "deflate": zlib.MAX_WBITS,
    "zlib": zlib.MAX_WBITS,
}
# No block of snappy can begin so. gRPC and older Collectors send its frames as `snappy` too.
_SNAPPY_FRAMES = b"\xff\x06\x00\x00sNaPpY"


def _snappy(data: bytes, room: Any) -> int:
    if data.startswith(_SNAPPY_FRAMES):
        return cramjam.snappy.decompress_into(data, room)
    if cramjam.snappy.decompress_raw_len(data) >= len(room):
        return len(room)
    return cramjam.snappy.decompress_raw_into(data, room)


_AT_ONCE: dict[str, Callable[[bytes, Any], int]] = {
    "zstd": cramjam.zstd.decompress_into,
    "snappy": _snappy,
    "x-snappy-framed": _snappy,
    "lz4": cramjam.lz4.decompress_into,
}
ENCODINGS = (*_WINDOWS, *_AT_ONCE)


def decompressed(chunks: AsyncIterator[bytes], encoding: str, most: int) -> AsyncIterator[bytes]:
    """The caller has to stop once it has had more than `most` bytes."""
    name = encoding.strip().lower()
    if name in ("", "identity"):
        return chunks
    if name not in ENCODINGS:
        raise HTTPException(415, f"the encoding {encoding!r:.50} is none of {', '.join(ENCODINGS)}")
    return _in_pieces(chunks, name) if name in _WINDOWS else _at_once(chunks, name, most)


async def _in_pieces(chunks: AsyncIterator[bytes], name: str) -> AsyncIterator[bytes]:
    state = None
    async for data in chunks:
        while data:
            # One gzip file may be several, end to end.
            if not state or state.eof:
                state = zlib.decompressobj(_WINDOWS[name])
            try:
                yield state.decompress(data, _PIECE)
            except zlib.error as error:
                raise HTTPException(400, f"the body is not {name}: {error}") from None
            data = state.unused_data if state.eof else state.unconsumed_tail
    if state and not state.eof:
        raise HTTPException(400, f"the body is cut off in the middle of its {name}")


async def _at_once(chunks: AsyncIterator[bytes], name: str, most: int) -> AsyncIterator[bytes]:
    # Many senders may be waiting, and only pages that are written to take memory.
    with TemporaryFile() as file, mmap.mmap(-1, most + 1) as room:
        async for chunk in chunks:
            file.write(chunk)
        file.seek(0)
        try:
            size = _AT_ONCE[name](file.read(), room)
        except cramjam.DecompressionError as error:
            if "failed to write whole buffer" not in str(error):
                raise HTTPException(400, f"the body is not {name}: {error}") from None
            size = len(room)
        for start in range(0, size, _PIECE):
            yield room[start : min(start + _PIECE, size)]
