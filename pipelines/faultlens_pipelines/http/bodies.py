"""Reads the body of a request, within a limit that holds before and after decompression."""

from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import anyio
from fastapi import HTTPException, Request
from starlette.datastructures import FormData
from starlette.formparsers import MultiPartException, MultiPartParser

from faultlens_pipelines.http import grpc
from faultlens_pipelines.http.compression import decompressed

MIB = 1 << 20
# A sender that has gone quiet must not keep its place in the queue.
_SILENCE_S = 60
_MOST_FILES = 10_000


def media_type(request: Request) -> str:
    return request.headers.get("content-type", "").partition(";")[0].strip().lower()


def is_grpc(request: Request) -> bool:
    return media_type(request) in grpc.MEDIA_TYPES and request.scope["http_version"] == "2"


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
    if int(request.headers.get("content-length") or 0) > most:
        raise _too_large(most)
    sent, encoding = _at_most(most, _as_sent(request)), request.headers.get("content-encoding", "")
    if is_grpc(request):
        sent, encoding = await grpc.message_of(request, sent)
    async for chunk in _at_most(most, decompressed(sent, encoding, most)):
        yield chunk


async def _as_sent(request: Request) -> AsyncIterator[bytes]:
    stream = request.stream()
    while (chunk := await _next(stream)) is not None:
        yield chunk


async def _next(stream: AsyncIterator[bytes]) -> bytes | None:
    with anyio.move_on_after(_SILENCE_S):
        return await anext(stream, None)
    raise HTTPException(408, f"nothing of the body came for {_SILENCE_S} s")


async def _at_most(most: int, chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    size = 0
    async for chunk in chunks:
        if (size := size + len(chunk)) > most:
            raise _too_large(most)
        yield chunk


def _too_large(most: int) -> HTTPException:
    return HTTPException(413, f"the body is over the limit of {most:,} bytes")
