"""What tests are given beyond the sandbox's defaults: variables, paths and loopback addresses."""

import contextlib
import ipaddress
import os
import re
import shlex
import socket
import sys
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from faultlens.core.errors import FaultlensError
from faultlens.execution import relay

_VARIABLE = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_ADDRESS = re.compile(r"\[?([^/]+?)\]?:(\d{1,5})")
_SETTINGS_SIZE = 1 << 16
_RELAY = Path(relay.__file__)
_PYTHON = Path(sys.executable).resolve()
# What a sandbox must show for the inner half of a relay to run.
RELAY_TOOLCHAIN = (Path(sys.base_prefix), _PYTHON, _RELAY)


@dataclass(frozen=True)
class Grant:
    kind: Literal["variable", "path", "address", "install"]
    # The variable's name, the absolute path at which the tests find the file, or the host.
    name: str
    # The variable's value, the file or folder to show there, or the port.
    value: str

    @property
    def option(self) -> str:
        """The value of `--allow` that gives it."""
        host = f"[{self.name}]" if ":" in self.name else self.name
        return f"{host}:{self.value}" if self.kind == "address" else self.name

    @property
    def text(self) -> str:
        """What of it may hold a secret: a variable, or the start of a settings file."""
        if self.kind == "path" and Path(self.value).is_file():
            with contextlib.suppress(OSError), Path(self.value).open(errors="replace") as file:
                return file.read(_SETTINGS_SIZE)
        return f"{self.name}={self.value}" if self.kind == "variable" else ""


# The network, for installing a commit's own dependencies. Tests never get it.
INSTALL = Grant("install", "install", "")


def grant_of(what: str, checkout: Path) -> Grant:
    """The grant that a value of `--allow` stands for.

    A relative path begins at the top of the checkout.
    """
    if what == INSTALL.name:
        return INSTALL
    if _VARIABLE.fullmatch(what) and what in os.environ:
        return Grant("variable", what, os.environ[what])
    path = Path(os.path.normpath(checkout / Path(what).expanduser()))
    if what and os.path.lexists(path):
        if any(whole.is_relative_to(path) for whole in (checkout, Path.home())):
            raise FaultlensError(f"--allow {what}: name a folder within it, and not all of it")
        return Grant("path", str(path), str(path))
    if address := _ADDRESS.fullmatch(what):
        host = "127.0.0.1" if address[1] == "localhost" else address[1]
        if not is_loopback(host) or not 0 < int(address[2]) < 1 << 16:
            raise FaultlensError(f"--allow {what}: only a port on loopback can be granted")
        return Grant("address", host, address[2])
    raise FaultlensError(
        f"--allow {what}: this is not a variable that is set, a path that exists, "
        "or an address such as 127.0.0.1:5432"
    )


def is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host.removeprefix("::ffff:"))
    except ValueError:
        return False
    return address.is_loopback or address.is_unspecified


@contextlib.contextmanager
def relayed(address: Grant, exchange: Path) -> Iterator[str]:
    """Serves the outer half of a relay. Gives the command that starts the inner half."""
    host, port = address.name, int(address.value)
    folder = os.open(exchange, os.O_RDONLY)
    path = Path(relay.unix_address(folder, host, port))
    with contextlib.ExitStack() as stack:
        stack.callback(os.close, folder)
        stack.callback(path.unlink, missing_ok=True)
        listener = stack.enter_context(socket.create_server(str(path), family=socket.AF_UNIX))
        stack.callback(listener.shutdown, socket.SHUT_RDWR)
        serving = (listener, lambda: socket.create_connection((host, port)))
        threading.Thread(target=relay.serve, args=serving, daemon=True).start()
        yield shlex.join(map(str, [_PYTHON, "-IS", _RELAY, exchange, host, port]))
