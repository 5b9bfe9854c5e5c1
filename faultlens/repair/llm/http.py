"""The connection that the providers' clients are given in place of their own.

Left to themselves they follow redirects, go through the proxy that the environment names, and add
keys and headers that they find there. Any of these could send code or a secret somewhere else.
"""

import time
from collections.abc import Callable, Iterator, Mapping

import httpx2

_KEPT_HEADERS = ("accept", "content-type", "content-length", "user-agent", "anthropic-version")
_LONGEST_REPLY = 8 << 20


class Wire(httpx2.Client):
    def __init__(
        self, url: str, key_header: Mapping[str, str], on_send: Callable[[bytes], None]
    ) -> None:
        super().__init__(
            follow_redirects=False,
            trust_env=False,
            # A company's own certificate authority is still found through SSL_CERT_FILE.
            verify=httpx2.create_ssl_context(),
            event_hooks={"request": [self._before], "response": [self._after]},
        )
        self._url, self._key_header, self._on_send = httpx2.URL(url), key_header, on_send
        # On the monotonic clock. A client's time-out starts anew with each byte that arrives.
        self.deadline = 0.0

    def _before(self, request: httpx2.Request) -> None:
        if (request.url.scheme, request.url.netloc) != (self._url.scheme, self._url.netloc):
            raise httpx2.ConnectError(f"its client asked for {request.url.host}, and was stopped")
        kept = {name: request.headers[name] for name in _KEPT_HEADERS if name in request.headers}
        host = request.url.netloc.decode()
        request.headers = httpx2.Headers({"host": host, **kept, **self._key_header})
        self._on_send(request.content)

    def _after(self, response: httpx2.Response) -> None:
        assert isinstance(response.stream, httpx2.SyncByteStream)
        response.stream = _Bounded(response.stream, self.deadline)


class _Bounded(httpx2.SyncByteStream):
    def __init__(self, stream: httpx2.SyncByteStream, deadline: float) -> None:
        self._stream, self._deadline = stream, deadline

    def __iter__(self) -> Iterator[bytes]:
        size = 0
        for chunk in self._stream:
            if time.monotonic() > self._deadline:
                raise httpx2.ReadTimeout("the reply is still arriving")
            if (size := size + len(chunk)) > _LONGEST_REPLY:
                raise httpx2.ReadError(f"the reply is over {_LONGEST_REPLY >> 20} MiB")
            yield chunk

    def close(self) -> None:
        self._stream.close()
