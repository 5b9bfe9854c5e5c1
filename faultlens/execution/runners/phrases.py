"""The error messages and stand-in stacks that all runners share."""

import re
import shlex
from collections.abc import Iterable
from signal import Signals

from faultlens.core.stacks.models import Frame, Raised, Stack
from faultlens.core.stacks.native import death
from faultlens.core.stacks.signature import TIMEOUT
from faultlens.execution.clock import CLOCK
from faultlens.execution.flakes.provocation import FLAKY_TEST, PROVOKE, SWEEP
from faultlens.execution.supervise import Exit
from faultlens.execution.workspace import Workspace

_SIGNALLED = 128
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_NO_NETWORK = re.compile(
    r"network is unreachable|failure in name resolution|could not resolve host"
    r"|name or service not known"
    r"|ENETUNREACH|getaddrinfo (EAI_AGAIN|ENOTFOUND)|dial tcp: lookup \S+ on ",
    re.IGNORECASE,
)


def plain(output: str) -> str:
    return _COLOUR.sub("", output)


def error(command: str, what: str, exit_: Exit) -> str:
    last = "\n".join(plain(exit_.output).strip().splitlines()[-12:])
    return f"`{command}` {what}." + (f" It printed:\n{last}" if last else "")


def as_typed(workspace: Workspace, folder: str, command: str) -> str:
    """The command as a user would type it, with the folder and the variables that it ran under."""
    pinned = {name: it for name, it in workspace.pinned.items() if name not in (FLAKY_TEST, SWEEP)}
    at = ["faultlens at", shlex.quote(pinned.pop(CLOCK))] if CLOCK in pinned else []
    at += ["faultlens provoke", shlex.quote(pinned.pop(PROVOKE))] if PROVOKE in pinned else []
    variables = [f"{name}={shlex.quote(value)}" for name, value in pinned.items()]
    if (variables or at) and re.search(r"[;&|]\s", command):
        command = f"sh -c {shlex.quote(command)}"
    elif at and re.match(r"\w+=", command):
        at.append("env")
    place = "" if folder == "." else f"cd {shlex.quote(folder)} && "
    return place + " ".join([*variables, *at, command])


def refused_by_sandbox(workspace: Workspace, stack: Stack) -> str | None:
    messages = "\n".join(raised.message or "" for raised in stack.exceptions)
    if workspace.sandbox.isolates and _NO_NETWORK.search(messages):
        return "it needs the network, which the sandbox does not have"
    if workspace.sandbox.isolates and "read-only file system" in messages.lower():
        return "it writes to installed packages or tools, which are read-only in the sandbox"
    if workspace.sandbox.isolates and re.search(r"(?i)cross-device link|\bEXDEV\b", messages):
        return "it moves or links a file between folders that are separate mounts in the sandbox"
    return None


def summary(stack: Stack | None) -> str | None:
    return stack.exceptions[0].summary if stack else None


def timed_out() -> Stack:
    return Stack([Raised(TIMEOUT, "still running when its process was ended")])


def died(frames: Iterable[Frame] = (), signal: str | None = None) -> Stack:
    return death(signal, frames).stack(None)


def signal_of(status: int | None) -> str | None:
    """The signal that ended a process, from the status that the shell or Python gives for it."""
    number = -status if status and status < 0 else (status or 0) - _SIGNALLED
    return next((signal.name for signal in Signals if signal == number), None)
