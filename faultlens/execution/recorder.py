"""A script that runs a command and logs the files and addresses that its processes ask for.

It listens through seccomp's user notifications (Linux 5.6 and later), so it needs no rights, and
sees static binaries as well as interpreters. It imports only the standard library, to start fast.

    recorder.py LOG CLOSED COMMAND...

CLOSED is a JSON list of folders whose Unix sockets the command may not connect to. The command's
variables come as JSON in FAULTLENS_ENV, so that this Python neither obeys nor changes them.
"""

import contextlib
import ctypes
import errno
import fcntl
import json
import os
import re
import select
import signal
import socket
import struct
import sys
from pathlib import Path

# For each machine: its audit architecture, the number of seccomp(2), and those of the calls to log.
_MACHINES = {
    "x86_64": (0xC000003E, 317, {
        2: "open", 4: "stat", 6: "stat", 21: "stat", 80: "stat", 59: "execve", 83: "mkdir",
        82: "rename", 257: "openat", 262: "statat", 269: "statat", 332: "statat", 439: "statat",
        258: "mkdirat", 264: "renameat", 316: "renameat", 42: "connect", 44: "sendto",
        307: "sendmmsg",
    }),
    "aarch64": (0xC00000B7, 277, {
        49: "stat", 221: "execve", 56: "openat", 48: "statat", 79: "statat", 291: "statat",
        439: "statat", 34: "mkdirat", 38: "renameat", 276: "renameat", 203: "connect",
        206: "sendto", 269: "sendmmsg",
    }),
}  # fmt: skip
# For each call: the positions of its folder's descriptor and of its path, and what it does there.
_PATHS = {
    "open": (None, 0, "read"), "stat": (None, 0, "look"), "execve": (None, 0, "run"),
    "mkdir": (None, 0, "make"), "rename": (None, 1, "make"), "openat": (0, 1, "read"),
    "statat": (0, 1, "look"), "mkdirat": (0, 1, "make"), "renameat": (2, 3, "make"),
}  # fmt: skip
# From linux/seccomp.h, filter.h, prctl.h and openat2.h.
_RECEIVE, _SEND, _CONTINUE = 0xC0502100, 0xC0182101, 1
_SET_FILTER, _NEW_LISTENER, _WAIT_KILLABLE = 1, 1 << 3, 1 << 5
_ALLOW, _NOTIFY = 0x7FFF0000, 0x7FC00000
_LOAD, _IF_EQUAL, _RETURN = 0x20, 0x15, 0x06
_DIE_WITH_PARENT, _NO_NEW_PRIVILEGES = 1, 38
_PIDFD_OPEN, _OPENAT2, _IN_ROOT, _AT_CWD = 434, 437, 0x10, -100
_NOTICE = struct.Struct("=QIIiIQ6Q")
_DNS_PORT, _DNS_HEADER, _LISTEN = 53, 12, "0A"
# A header's counts of questions, answers and authorities (RFC 1035, 4.1.1).
_ONE_QUESTION, _LABEL = struct.pack("!HHH", 1, 0, 0), re.compile(rb"[\w-]{1,63}")
_KERNELS_OWN = ("/proc/", "/sys/", "/dev/")


def listening_ports(process: str = "self") -> set[int]:
    """The TCP ports that are served in the network namespace of a process."""
    tables = filter(Path.exists, (Path("/proc", process, "net", name) for name in ("tcp", "tcp6")))
    rows = (line.split() for table in tables for line in table.read_text().splitlines())
    return {int(row[1].rpartition(":")[2], 16) for row in rows if row[3] == _LISTEN}


class _Log:
    def __init__(self, file: Path, closed: list[str], libc: ctypes.CDLL) -> None:
        # Unbuffered, since a run that hangs is killed along with us.
        self._file = file.open("wb", buffering=0)
        self._closed, self._libc = tuple(f"{folder}/" for folder in closed), libc
        self._seen: set[object] = set()
        self._resolving: set[int] = set()
        # Both of the command's own namespaces. None while the sandbox is still being built.
        self._root: int | None = None
        self._counters: int | None = None

    def observe(self, pid: int, call: str, arguments: list[int]) -> int:
        """Logs a system call. Returns the error to fail the call with, or 0 to let it go on."""
        if self._root is None:
            if call == "execve" and _string(pid, arguments[0]) == "/bin/sh":
                self._root = os.open(f"/proc/{pid}/root", os.O_PATH)
                self._counters = os.open(f"/proc/{pid}/net/snmp", os.O_RDONLY)
                self._write("started", "")
        elif call == "connect":
            return self._connect(pid, _memory(pid, arguments[1], min(arguments[2] & 0xFFFF, 128)))
        elif call in _PATHS:
            self._path(pid, call, arguments)
        elif pid in self._resolving:
            self._resolving.remove(pid)
            self._write("lookup", _name_asked_for(pid, call, arguments[1]))
        return 0

    def close(self) -> None:
        """Go sends its DNS queries with write(2), too frequent a call to stop at."""
        lines = os.read(self._counters, 1 << 16).decode().splitlines() if self._counters else []
        udp = dict(zip(*(line.split() for line in lines if line.startswith("Udp:")), strict=True))
        if udp.get("NoPorts", "0") != "0" and self._resolving:
            self._write("lookup", "")

    def _path(self, pid: int, call: str, arguments: list[int]) -> None:
        folder, at, action = _PATHS[call]
        if not (name := _string(pid, arguments[at])):
            return
        path = _absolute(pid, _AT_CWD if folder is None else arguments[folder], name)
        if action == "read":
            flags = arguments[at + 1]
            is_new = flags & (os.O_TRUNC | os.O_EXCL) or flags & os.O_ACCMODE == os.O_WRONLY
            action = "make" if is_new else "list" if flags & os.O_DIRECTORY else action
        if (action, path) not in self._seen and not path.startswith(_KERNELS_OWN):
            self._seen.add((action, path))
            self._write(action, path, found=self._exists(path))

    def _connect(self, pid: int, address: bytes) -> int:
        family, port = int.from_bytes(address[:2], sys.byteorder), int.from_bytes(address[2:4])
        if family == socket.AF_UNIX and (name := address[2:].partition(b"\0")[0]):
            path = _absolute(pid, _AT_CWD, os.fsdecode(name))
            is_closed = path.startswith(self._closed)
            self._write("socket", path, found=self._exists(path) and not is_closed)
            return errno.ECONNREFUSED if is_closed else 0
        if family in (socket.AF_INET, socket.AF_INET6) and port == _DNS_PORT:
            self._resolving.add(pid)
        elif family in (socket.AF_INET, socket.AF_INET6) and port:
            host = address[4:8] if family == socket.AF_INET else address[8:24]
            is_served = port in listening_ports(str(pid))
            self._write("connect", f"{socket.inet_ntop(family, host)} {port}", found=is_served)
        return 0

    def _exists(self, path: str) -> bool:
        """As the command sees it. Through /proc/PID/root a link would lead back to our files."""
        how = struct.pack("=QQQ", os.O_PATH, 0, _IN_ROOT)
        size = ctypes.c_size_t(len(how))
        opened = self._libc.syscall(_OPENAT2, self._root, os.fsencode(path), how, size)
        if opened >= 0:
            os.close(opened)
        return bool(opened >= 0)

    def _write(self, action: str, subject: str, *, found: bool = False) -> None:
        if (line := json.dumps([action, subject, found])) not in self._seen:
            self._seen.add(line)
            self._file.write(f"{line}\n".encode())


def _memory(pid: int, address: int, size: int) -> bytes:
    memory = os.open(f"/proc/{pid}/mem", os.O_RDONLY)
    try:
        return os.pread(memory, size, address)
    finally:
        os.close(memory)


def _string(pid: int, address: int) -> str:
    return os.fsdecode(_memory(pid, address, 4096).partition(b"\0")[0])


def _absolute(pid: int, folder: int, name: str) -> str:
    if not name.startswith("/"):
        descriptor = ctypes.c_int(folder).value
        link = Path(f"/proc/{pid}", "cwd" if descriptor == _AT_CWD else f"fd/{descriptor}")
        name = f"{link.readlink()}/{name}"
    return os.path.normpath(name)


def _name_asked_for(pid: int, call: str, buffer: int) -> str:
    """Empty if it is no DNS query: a resolver that could not connect sends none."""
    if call == "sendmmsg":
        vector = int.from_bytes(_memory(pid, buffer + 16, 8), sys.byteorder)
        buffer = int.from_bytes(_memory(pid, vector, 8), sys.byteorder)
    message = _memory(pid, buffer, _DNS_HEADER + 256)
    question, labels = message[_DNS_HEADER:], []
    while message[4:10] == _ONE_QUESTION and question[:1] not in (b"", b"\0"):
        labels.append(question[1 : 1 + question[0]])
        question = question[1 + question[0] :]
    return b".".join(labels).decode() if all(map(_LABEL.fullmatch, labels)) else ""


def _is_supported() -> bool:
    system = os.uname()
    version = tuple(int(part) for part in re.findall(r"\d+", system.release)[:2])
    return system.machine in _MACHINES and version >= (5, 6)


def _listen(libc: ctypes.CDLL) -> int:
    """Puts the filter on this process. Returns the descriptor to listen on, or -1."""
    architecture, seccomp, calls = _MACHINES[os.uname().machine]
    steps = [
        (_LOAD, 0, 0, 4),
        (_IF_EQUAL, 0, len(calls) + 1, architecture),
        (_LOAD, 0, 0, 0),
        *((_IF_EQUAL, len(calls) - index, 0, number) for index, number in enumerate(calls)),
        (_RETURN, 0, 0, _ALLOW),
        (_RETURN, 0, 0, _NOTIFY),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("=HBBI", *step) for step in steps))
    program = struct.pack("HP", len(steps), ctypes.addressof(code))
    libc.prctl(_NO_NEW_PRIVILEGES, *map(ctypes.c_ulong, (1, 0, 0, 0)))
    # From Linux 5.19 a signal cannot make a call fail while it waits for us.
    choices = (_NEW_LISTENER | _WAIT_KILLABLE, _NEW_LISTENER)
    tries = (libc.syscall(seccomp, _SET_FILTER, flags, program) for flags in choices)
    return next((listener for listener in tries if listener >= 0), -1)


def _answer(listener: int, log: _Log) -> None:
    notice = bytearray(_NOTICE.size)
    fcntl.ioctl(listener, _RECEIVE, notice)
    key, pid, _, number, _, _, *arguments = _NOTICE.unpack(notice)
    error = 0
    with contextlib.suppress(OSError, ValueError, OverflowError):
        error = log.observe(pid, _MACHINES[os.uname().machine][2][number], arguments)
    fcntl.ioctl(listener, _SEND, struct.pack("=QqiI", key, 0, -error, 0 if error else _CONTINUE))


def main(file: str, closed: str, *command: str) -> int:
    libc = ctypes.CDLL(None)
    libc.prctl(_DIE_WITH_PARENT, ctypes.c_ulong(signal.SIGKILL))
    ours, theirs = socket.socketpair()
    if not (child := os.fork()):
        if _is_supported() and (listener := _listen(libc)) >= 0:
            socket.send_fds(theirs, [b"."], [listener])
            os.close(listener)
        # Python ignores these, which the command would inherit.
        for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored, signal.SIG_DFL)
        os.execve(command[0], command, json.loads(os.environ["FAULTLENS_ENV"]))
    theirs.close()
    # With no listener the command runs all the same, and the log never says "started".
    for listener in socket.recv_fds(ours, 1, 1)[1]:
        log, events = _Log(Path(file), json.loads(closed), libc), select.poll()
        events.register(listener, select.POLLIN)
        events.register(libc.syscall(_PIDFD_OPEN, child, 0))
        while events.poll() == [(listener, select.POLLIN)]:
            # The process may have been killed since it asked.
            with contextlib.suppress(OSError):
                _answer(listener, log)
        with contextlib.suppress(OSError):
            log.close()
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
