"""A Python that has imported pytest and nothing of the project, and forks for each run.

Each fork goes on as a new process would, from the end of Python's start-up. The server ends as soon
as a fork might differ from a new process in a new sandbox.
"""

from __future__ import annotations

import gc
import importlib
import os
import re
import stat
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from importlib.machinery import PathFinder
from pathlib import Path

_OURS = str(Path(__file__).parents[1])
_KERNEL_TABLES = ("self/mountinfo", "sysvipc/shm", "sysvipc/sem", "sysvipc/msg")
# A closed socket may still hold its port. The other figures in `sockstat` are the whole machine's.
_SOCKETS = re.compile(rb"(?:inuse|tw) \d+")


def serve() -> None:
    """Returns only in a fork. Each byte on the socket asks for one, and gets its exit status."""
    control, *in_memory = os.environ.pop("FAULTLENS_FORK_SERVER").split(os.pathsep)
    socket, folder = int(control), str(Path.cwd())
    try:
        _preload()
        files, state, processes = set(_files(in_memory)), _state(), _processes()
        search = [folder, *(entry for entry in sys.path if _may_change(entry))]
        while os.read(socket, 1):
            os.chdir(folder)
            _remove(set(_files(in_memory)) - files)
            importlib.invalidate_caches()
            if set(_files(in_memory)) != files or _state() != state or _is_shadowed(search):
                break
            os.write(socket, b"forked\n")
            fork = os.fork()
            if not fork:
                os.close(socket)
                os.setpgid(0, 0)
                return
            status = os.waitpid(fork, 0)[1]
            code = os.WEXITSTATUS(status) if os.WIFEXITED(status) else 128 + os.WTERMSIG(status)
            # What a run has left running must not see the next version's files.
            if _processes() != processes:
                os._exit(code)
            os.write(socket, b"%d\n" % code)
    except Exception:
        # The command is then started in the ordinary way, and says for itself what is wrong.
        os._exit(1)
    os._exit(0)


def _preload() -> None:
    from _pytest.config import default_plugins

    plugins = (f"_pytest.{name}" for name in default_plugins)
    # No more than pytest imports before its settings or a conftest.py can add to the path.
    for name in ("pytest", *plugins):
        importlib.import_module(name)
    sources = (getattr(module, "__file__", None) for module in list(sys.modules.values()))
    # A fork has none of its parent's other threads.
    if any(map(_may_change, filter(None, sources))) or threading.active_count() > 1:
        raise RuntimeError("something of the project has been loaded")
    # A fork's collector would otherwise write to every page that it shares.
    gc.freeze()


def _may_change(path: str) -> bool:
    if path.startswith(_OURS):
        return False
    nearest = next(place for place in (Path(path), *Path(path).parents) if place.exists())
    return not os.statvfs(nearest).f_flag & os.ST_RDONLY


def _is_shadowed(search: list[str]) -> bool:
    """Whether a new process would import one of the loaded modules from the project."""
    names = {name for name in sys.modules if "." not in name} - {"__main__"}
    specs = (PathFinder.find_spec(name, search) for name in names)
    return any(spec and spec.has_location for spec in specs)


def _processes() -> set[Path]:
    return set(Path("/proc").glob("[0-9]*"))


def _state() -> list[object]:
    """All else that a run or another version can change, and a new process would notice."""
    tables = (Path("/proc", name) for name in _KERNEL_TABLES)
    # A folder that one of these names is on the path only if it existed at start-up.
    listings = (file for entry in sys.path for file in Path(entry).glob("*.pth"))
    lines = ((file, line) for file in listings for line in file.read_bytes().splitlines())
    return [
        *(_SOCKETS.findall(file.read_bytes()) for file in Path("/proc/net").glob("sockstat*")),
        *(table.read_bytes() for table in tables if table.exists()),
        *(os.path.lexists(file.parent / os.fsdecode(line.rstrip())) for file, line in lines),
    ]


def _files(folders: list[str]) -> Iterator[tuple[str, int, int]]:
    """The path, mode and inode of all in these folders, but not in what is mounted there."""
    for folder in folders:
        device = os.lstat(folder).st_dev
        for entry in list(os.scandir(folder)):
            status = entry.stat(follow_symlinks=False)
            if status.st_dev == device:
                yield entry.path, status.st_mode, status.st_ino
                yield from _files([entry.path] * stat.S_ISDIR(status.st_mode))


def _remove(files: set[tuple[str, int, int]]) -> None:
    for path, mode, _ in sorted(files, reverse=True):
        with suppress(OSError):
            (os.rmdir if stat.S_ISDIR(mode) else os.unlink)(path)
