"""The backtrace of a native test that dies of a signal.

It comes from a second run of the test with a signal handler preloaded, so that the handler cannot
change an outcome. That needs glibc, `cc` and `addr2line`. Without them a crash has only its signal.
"""

import dataclasses
import re
import shlex
from pathlib import Path

from faultlens.core.decoding import decode
from faultlens.core.stacks.draft import NUMBER
from faultlens.core.stacks.models import Frame, Stack
from faultlens.core.stacks.native import function_name

_SOURCE = Path(__file__).with_name("crash_handler.c")
_FRAME = re.compile(rf"^(.+)\n(/.+):({NUMBER})(?: \(discriminator \d+\))?$", re.MULTILINE)


class Backtraces:
    """Shell commands that write backtraces into a folder, each under a number, and their reader."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._library = folder, folder / "crash_handler.so"
        (folder / _SOURCE.name).write_bytes(_SOURCE.read_bytes())

    @property
    def set_up(self) -> str:
        source, library = (
            shlex.quote(str(p)) for p in (self._folder / _SOURCE.name, self._library)
        )
        return f"cc -shared -fPIC -o {library} {source} -ldl >/dev/null 2>&1"

    @property
    def debug_builds(self) -> str:
        """Makes the compilers on the path add the debug information that names a frame's line."""
        folder = shlex.quote(str(self._folder / "bin"))
        return (
            f"mkdir {folder}; for name in cc c++ gcc g++ clang clang++; do\n"
            f"  real=$(command -v $name) || continue\n"
            f"""  printf '#!/bin/sh\\nexec "%s" "$@" -g\\n' "$real" > {folder}/$name\n"""
            f'  chmod +x {folder}/$name\ndone; PATH={folder}:"$PATH"'
        )

    def around(self, number: int, command: str) -> str:
        """The lines that run a simple command with the handler."""
        raw, library = (
            shlex.quote(str(p)) for p in (self._folder / f"{number}.raw", self._library)
        )
        return (
            f"( [ -f {library} ] && export LD_PRELOAD={library}${{LD_PRELOAD:+:$LD_PRELOAD}}\n"
            "  export ASAN_OPTIONS=verify_asan_link_order=0:$ASAN_OPTIONS\n"
            f"  FAULTLENS_BACKTRACE={raw} {command} )\n"
            f"[ ! -f {raw} ] || while read -r module && read -r addresses; do\n"
            f'  addr2line -Cfie "$module" $addresses\ndone < {raw} > {raw}.frames 2>/dev/null'
        )

    def frames(self, number: int) -> list[Frame]:
        found = _FRAME.findall(written(self._folder / f"{number}.raw.frames"))
        return [Frame(path, int(line), function_name(name)) for name, path, line in found]


def with_frames(stack: Stack, backtrace: list[Frame]) -> Stack:
    """The stack with a backtrace, from the place on that it already has, such as an `assert`'s."""
    raised, *others = stack.exceptions
    backtrace = [frame for frame in backtrace if frame.in_repo]
    if place := next((frame for frame in raised.frames if frame.in_repo), None):
        same = (n for n, f in enumerate(backtrace) if (f.path, f.line) == (place.path, place.line))
        start = next(same, None)
        frames = raised.frames if start is None else [place, *backtrace[start + 1 :]]
    else:
        frames = [*raised.frames, *backtrace]
    return Stack([dataclasses.replace(raised, frames=frames), *others], stack.language)


def written(file: Path) -> str:
    """What a job left in a file. The tested code can write there too, so no link is followed."""
    return decode(file.read_bytes()) if file.is_file() and not file.is_symlink() else ""
