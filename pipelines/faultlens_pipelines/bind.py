"""Where the service listens. Beyond this machine, tokens and evidence travel only under TLS."""

import ipaddress
import socket
import ssl
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from faultlens.core.errors import FaultlensError, InputError
from faultlens.core.settings.service import Service

LOOPBACK = "127.0.0.1"


@dataclass(frozen=True)
class Listener:
    host: str
    port: int
    # The files of the certificate chain and of its key.
    tls: tuple[str, str] | None
    # What links begin with.
    address: str

    @classmethod
    def of(cls, settings: Service, port: int) -> "Listener":
        tls = _tls(settings)
        if not tls and not settings.behind_proxy and not _is_loopback(settings.host):
            raise FaultlensError(
                f"on {settings.host}, tokens and evidence would cross the network unencrypted; "
                "give --tls-cert and --tls-key, or --behind-proxy URL if a proxy ends TLS"
            )
        host = socket.gethostname() if settings.host in ("0.0.0.0", "::") else settings.host
        host = f"[{host}]" if ":" in host else host
        stated = settings.behind_proxy or settings.public_url
        address = _origin(stated) if stated else f"http{'s' * bool(tls)}://{host}:{port}"
        return cls(settings.host, port, tls, address)


def listen(host: str, port: int, option: str) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        raise FaultlensError(
            f"cannot listen on {host}, port {port}: {error.strerror}; choose another with {option}"
        ) from None


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _origin(url: str) -> str:
    try:
        parts = urlsplit(url)
        is_plain = parts.port != 0 and "@" not in parts.netloc and url.isprintable()
    except ValueError:
        is_plain = False
    if not is_plain or not parts.hostname or url.rstrip("/") != f"https://{parts.netloc}":
        raise FaultlensError(
            f"{url!r}: the public address must be https://HOST[:PORT], with no path"
        )
    return url.rstrip("/")


def _tls(settings: Service) -> tuple[str, str] | None:
    if not settings.tls_cert and not settings.tls_key:
        return None
    if not settings.tls_cert or not settings.tls_key:
        raise FaultlensError("TLS needs both --tls-cert and --tls-key")
    cert, key = (Path(name).expanduser() for name in (settings.tls_cert, settings.tls_key))
    for file in (cert, key):
        if not file.is_file():
            raise InputError(file, "no such file")
    try:
        # An empty password, or OpenSSL would ask the terminal for one.
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(cert, key, password="")
    except OSError as error:
        cause = f"not a PEM certificate with {key} as its unencrypted key ({error.strerror})"
        raise InputError(cert, cause) from None
    return str(cert), str(key)
