"""A unary gRPC call as one more kind of request, so that it meets the same checks as any other."""

import base64
import struct
from collections.abc import AsyncIterator
from urllib.parse import quote

from fastapi import HTTPException, Request, Response
from google.protobuf.message import Message
from google.rpc import code_pb2 as codes
from google.rpc.error_details_pb2 import RetryInfo
from google.rpc.status_pb2 import Status
from starlette.types import Receive, Scope, Send

MEDIA_TYPES = ("application/grpc", "application/grpc+proto")
# Whether the message is compressed, and its length.
_PREFIX = struct.Struct(">?I")
_CODES = {
    401: codes.UNAUTHENTICATED,
    403: codes.PERMISSION_DENIED,
    404: codes.UNIMPLEMENTED,
    408: codes.DEADLINE_EXCEEDED,
    413: codes.RESOURCE_EXHAUSTED,
    415: codes.UNIMPLEMENTED,
    503: codes.UNAVAILABLE,
}
# Clients refuse trailers of more than 8 KB.
_LONGEST_MESSAGE = 400


async def message_of(
    request: Request, chunks: AsyncIterator[bytes]
) -> tuple[AsyncIterator[bytes], str]:
    """The call's one message, and its encoding."""
    not_one = HTTPException(400, "the body is not one whole gRPC message")
    start = b""
    while len(start) < _PREFIX.size:
        if (chunk := await anext(chunks, None)) is None:
            raise not_one
        start += chunk
    is_compressed, length = _PREFIX.unpack_from(start)

    async def rest() -> AsyncIterator[bytes]:
        yield start[_PREFIX.size :]
        size = len(start) - _PREFIX.size
        async for chunk in chunks:
            size += len(chunk)
            yield chunk
        if size != length:
            raise not_one

    return rest(), request.headers.get("grpc-encoding", "") * is_compressed


class Reply(Response):
    """Its HTTP status is always 200. How the call went is in the trailers."""

    def __init__(self, message: Message, status: int, retry_after_s: int) -> None:
        super().__init__(media_type=MEDIA_TYPES[0])
        del self.headers["content-length"]
        self._trailers = {"grpc-status": "0"}
        if not isinstance(message, Status):
            data = message.SerializeToString()
            self.body = _PREFIX.pack(False, len(data)) + data
            return
        code, text = _CODES.get(status, codes.INVALID_ARGUMENT), message.message[:_LONGEST_MESSAGE]
        whole = Status(code=code, message=text)
        if code == codes.UNAVAILABLE:
            whole.details.add().Pack(RetryInfo(retry_delay={"seconds": retry_after_s}))
        self._trailers = {
            "grpc-status": str(code),
            "grpc-message": quote(text, safe=" ,;:'`/[]"),
            "grpc-status-details-bin": base64.b64encode(whole.SerializeToString()).decode(),
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        start = {"status": 200, "headers": self.raw_headers, "trailers": True}
        trailers = [(name.encode(), value.encode()) for name, value in self._trailers.items()]
        await send({"type": "http.response.start", **start})
        await send({"type": "http.response.body", "body": self.body})
        await send({"type": "http.response.trailers", "headers": trailers})
