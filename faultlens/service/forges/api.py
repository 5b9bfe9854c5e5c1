"""Calls a forge's REST API: paging, rate limits, retries, and bounds on what comes back."""

import io
import ipaddress
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO, Any, TypeVar

import httpx
import orjson
from pydantic import TypeAdapter, ValidationError

from faultlens.core.decoding import decode
from faultlens.core.errors import FaultlensError
from faultlens.ingest.formats.forge.payloads import first_problem

_MIB = 1 << 20
_JSON_BYTES = 32 * _MIB
_ATTEMPTS = 4
_REDIRECTS = 5
_SILENCE_S = 30
_TRANSFER_S = 600
# GitHub asks for at least this after a secondary limit that names no time.
_UNSTATED_WAIT_S = 60
_LONGEST_WAIT_S = 3600
_Shape = TypeVar("_Shape")


class ForgeError(FaultlensError):
    """The other side refused, or could not be reached."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class RateLimitedError(ForgeError):
    def __init__(self, host: str, wait_s: float) -> None:
        super().__init__(f"{host} is limiting the rate of requests; try again in {wait_s:.0f} s")
        self.until = time.time() + wait_s


class TooLargeError(ForgeError):
    pass


def checked_address(address: str, what: str) -> httpx.URL:
    """An address that a secret may be sent to. The complaint does not quote it: it may hold one."""
    try:
        url = httpx.URL(address)
    except httpx.InvalidURL:
        raise FaultlensError(f"{what} is not a URL") from None
    if url.userinfo:
        raise FaultlensError(f"{what} must not hold a user name or a password")
    if not url.host or not (url.scheme == "https" or (url.scheme == "http" and _is_local(url))):
        raise FaultlensError(f"{what} must begin with https://, unless it is on loopback")
    return url


def shaped(shape: type[_Shape], value: object) -> _Shape:
    try:
        return TypeAdapter(shape).validate_python(value)
    except ValidationError as error:
        raise ForgeError(f"the forge sent something unexpected: {first_problem(error)}") from None


class Api:
    """`headers` go only to the origin of `address`. A longer wait than `patience_s` is raised."""

    def __init__(self, address: str, headers: Mapping[str, str], patience_s: float = 120) -> None:
        self._address = address
        self._home = httpx.URL(address)
        self._headers = headers
        self._patience_s = patience_s
        self._client = httpx.Client(timeout=_SILENCE_S, headers={"User-Agent": "faultlens"})

    def close(self) -> None:
        self._client.close()

    def get(self, path: str) -> Any:
        return self.send("GET", path, None)

    def send(self, method: str, path: str, body: object) -> Any:
        return self._json(method, self._url(path), body)[0]

    def etag(self, path: str, last: str) -> str:
        """GitHub does not count a request against the rate limit if that is still `last`."""
        asked = {"If-None-Match": last} if last else {}
        answer = self._transfer("GET", self._url(path), None, io.BytesIO(), _JSON_BYTES, asked)
        return str(answer.headers.get("etag", ""))

    def post(self, body: object) -> None:
        """To the address itself, for a receiver whose answer is not JSON."""
        self._transfer("POST", self._home, body, io.BytesIO(), _JSON_BYTES)

    def pages(
        self, path: str, query: Mapping[str, str], key: str | None = None, most: int = 100
    ) -> Iterator[Any]:
        """The members of the first `most` pages of a list, which may stand under `key`."""
        url = self._url(path).copy_merge_params({**query, "per_page": "100"})
        for _ in range(most):
            page, response = self._json("GET", url, None)
            yield from shaped(list, shaped(dict, page).get(key) if key else page)
            if not (following := response.links.get("next", {}).get("url")):
                return
            # Behind a proxy a forge may know itself by another name. Only the query is its to say.
            url = url.copy_with(query=_joined(url, following).query)

    def download(self, path: str, target: Path, most_bytes: int) -> None:
        try:
            with target.open("wb") as sink:
                self._transfer("GET", self._url(path), None, sink, most_bytes)
        except BaseException:
            target.unlink(missing_ok=True)
            raise

    def _url(self, path: str) -> httpx.URL:
        return httpx.URL(self._address + path)

    def _json(self, method: str, url: httpx.URL, body: object) -> tuple[Any, httpx.Response]:
        sink = io.BytesIO()
        response = self._transfer(method, url, body, sink, _JSON_BYTES)
        try:
            return orjson.loads(sink.getvalue()), response
        except orjson.JSONDecodeError:
            raise ForgeError(
                f"{url.host} did not answer {url.path} with JSON; is that the API's address?"
            ) from None

    def _transfer(
        self,
        method: str,
        url: httpx.URL,
        body: object,
        sink: IO[bytes],
        most_bytes: int,
        more: Mapping[str, str] = {},
    ) -> httpx.Response:
        waited = 0.0
        for attempt in range(1, _ATTEMPTS + 1):
            wait_s: float = 2 ** (attempt - 1)
            sink.seek(0)
            sink.truncate()
            # A POST that failed midway may have been carried out, and is not made twice.
            try:
                response, reason = self._follow(method, url, body, sink, most_bytes, more)
            except httpx.HTTPError as cause:
                error = ForgeError(f"cannot reach {url.host}: {type(cause).__name__}: {cause}")
                may_repeat = method != "POST" or isinstance(cause, httpx.ConnectError)
            else:
                if response.is_success or response.status_code == httpx.codes.NOT_MODIFIED:
                    return response
                status = response.status_code
                error = ForgeError(f"{url.host} answered {status}: {_reason(reason)}", status)
                may_repeat = method != "POST" and status >= 500
                if (limited_s := _limit_wait(response, reason)) is not None:
                    wait_s = max(wait_s, limited_s)
                    error, may_repeat = RateLimitedError(url.host, wait_s), True
            waited += wait_s
            if not may_repeat or attempt == _ATTEMPTS or waited > self._patience_s:
                break
            time.sleep(wait_s)
        raise error

    def _follow(
        self,
        method: str,
        url: httpx.URL,
        body: object,
        sink: IO[bytes],
        most_bytes: int,
        more: Mapping[str, str],
    ) -> tuple[httpx.Response, bytes]:
        """The last of a chain of redirects, and the start of its body if it is no success."""
        for _ in range(_REDIRECTS):
            headers = {**self._headers, **more} if self._is_home(url) else {}
            with self._client.stream(method, url, headers=headers, json=body) as response:
                if response.is_success:
                    _copy(response, sink, most_bytes)
                    return response, b""
                if not response.has_redirect_location:
                    return response, next(response.iter_bytes(4096), b"")
            url = _joined(url, response.headers["location"])
            if method != "GET" and not self._is_home(url):
                raise ForgeError(f"{self._home.host} redirected a {method} to {url.host}")
            if url.scheme not in ("https", self._home.scheme):
                raise ForgeError(f"{self._home.host} redirected to {url.host}, without TLS")
        raise ForgeError(f"{self._home.host} redirected more than {_REDIRECTS} times")

    def _is_home(self, url: httpx.URL) -> bool:
        home = self._home
        return (url.scheme, url.host, url.port) == (home.scheme, home.host, home.port)


def _joined(url: httpx.URL, reference: str) -> httpx.URL:
    try:
        return url.join(reference)
    except (httpx.InvalidURL, ValueError):
        raise ForgeError(f"{url.host} pointed on to something that is not a URL") from None


def _copy(response: httpx.Response, sink: IO[bytes], most_bytes: int) -> None:
    deadline, size = time.monotonic() + _TRANSFER_S, 0
    for chunk in response.iter_bytes():
        size += len(chunk)
        if size > most_bytes:
            raise TooLargeError(f"the answer is over the limit of {most_bytes:,} bytes")
        if time.monotonic() > deadline:
            raise ForgeError(f"{response.url.host} took over {_TRANSFER_S} s to answer")
        sink.write(chunk)


def _limit_wait(response: httpx.Response, reason: bytes) -> float | None:
    """How long a rate limit lasts, or None if the refusal is not one."""
    if response.status_code not in (403, 429):
        return None

    def number(name: str) -> int | None:
        # GitLab's headers lack the prefix of GitHub's.
        text = response.headers.get(name) or response.headers.get(f"x-{name}", "")
        return int(text) if text.isdecimal() and len(text) < 12 else None

    if (seconds := number("retry-after")) is not None:
        return min(seconds, _LONGEST_WAIT_S)
    if number("ratelimit-remaining") == 0 and (reset := number("ratelimit-reset")):
        return min(reset + 1 - time.time(), _LONGEST_WAIT_S)
    is_limit = response.status_code == 429 or b"rate limit" in reason.lower()
    return _UNSTATED_WAIT_S if is_limit else None


def _reason(reason: bytes) -> str:
    try:
        fields = orjson.loads(reason)
        text = " ".join(str(fields[key]) for key in ("message", "error", "errors") if key in fields)
    except (orjson.JSONDecodeError, TypeError):
        text = decode(reason)
    return " ".join(text.split())[:300] or "no reason was given"


def _is_local(url: httpx.URL) -> bool:
    try:
        return ipaddress.ip_address(url.host).is_loopback
    except ValueError:
        return url.host == "localhost"
