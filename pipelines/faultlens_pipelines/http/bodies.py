"""Reads the body of a request, within a limit that holds before and after decompression."""

import zlib
from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from contextlib import asynccontextmanager
from pathlib import Path

import anyio
from fastapi import HTTPException, Request
from starlette.datastructures import FormData
from starlette.formparsers import MultiPartException, MultiPartParser

MIB = 1 << 20
_WINDOWS = {"gzip": 16 + zlib.MAX_WBITS, "x-gzip": 16 + zlib.MAX_WBITS, "deflate": zlib.MAX_WBITS}
# A sender that has gone quiet must not keep its place in the queue.
_SILENCE_S = 60
_MOST_FILES = 10_000


def media_type(request: Request) -> str:
    return request.headers.get("content-type", "").partition(";")[0].strip().lower()


async def read_body(request: Request, most: int) -> bytes:
    return b"".join([chunk async for chunk in _chunks(request, most)])


async def save_body(request: Request, most: int, file: Path) -> Path:
    with file.open("wb") as target:
        async for chunk in _chunks(request, most):
            target.write(chunk)
    return file


@asynccontextmanager
async def read_form(request: Request, most: int) -> AsyncIterator[FormData]:
    if media_type(request) != "multipart/form-data":
        raise HTTPException(415, "send multipart/form-data, as `curl -F files=@junit.xml` does")
    parser = _WholeForm(
        request.headers, _chunks(request, most), max_files=_MOST_FILES, max_fields=50
    )
    try:
        form = await parser.parse()
    except (MultiPartException, ValueError) as error:
        raise HTTPException(400, f"the form cannot be read: {error}") from None
    try:
        if not parser.has_ended:
            raise HTTPException(400, "the form is cut off before its last boundary")
        yield form
    finally:
        await form.close()


class _WholeForm(MultiPartParser):
    """Its base takes a form that stops short for a whole one."""

    has_ended = False
    # Many uploads may be waiting at once.
    spool_max_size = 256 << 10

    def on_end(self) -> None:
        self.has_ended = True


async def _chunks(request: Request, most: int) -> AsyncGenerator[bytes, None]:
    too_large = HTTPException(413, f"the body is over the limit of {most:,} bytes")
    if int(request.headers.get("content-length") or 0) > most:
        raise too_large
    decoder, stream = _Decoder(request.headers.get("content-encoding", "")), request.stream()
    sent = size = 0
    while (chunk := await _next(stream)) is not None:
        if (sent := sent + len(chunk)) > most:
            raise too_large
        for part in decoder.feed(chunk):
            if (size := size + len(part)) > most:
                raise too_large
            yield part
    decoder.finish()


async def _next(stream: AsyncIterator[bytes]) -> bytes | None:
    with anyio.move_on_after(_SILENCE_S):
        return await anext(stream, None)
    raise HTTPException(408, f"nothing of the body came for {_SILENCE_S} s")


class _Decoder:
    def __init__(self, encoding: str) -> None:
        self._name = encoding.strip().lower()
        if self._name not in ("", "identity", *_WINDOWS):
            raise HTTPException(415, f"the encoding {encoding!r:.50} is not gzip or deflate")
        self._window = _WINDOWS.get(self._name)
        self._state: zlib._Decompress | None = None

    def feed(self, data: bytes) -> Iterator[bytes]:
        if self._window is None:
            yield data
            return
        while data:
            # One gzip file may be several, end to end.
            if not self._state or self._state.eof:
                self._state = zlib.decompressobj(self._window)
            try:
                yield self._state.decompress(data, MIB)
            except zlib.error as error:
                raise HTTPException(400, f"the body is not {self._name}: {error}") from None
            data = self._state.unused_data if self._state.eof else self._state.unconsumed_tail

    def finish(self) -> None:
        if self._state and not self._state.eof:
            raise HTTPException(400, f"the body is cut off in the middle of its {self._name}")
