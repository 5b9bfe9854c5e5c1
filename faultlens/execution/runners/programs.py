"""Finds what a sandbox must show, read-only, for a program on PATH to run."""

import os
import shutil
from pathlib import Path

# Prefixes under the home folder that many programs share, and that hold credentials as well.
_SHARED = (".local", ".config", ".cargo", "go")


def toolchain_of(program: str) -> list[Path]:
    """The folders that it and its links were installed to, outermost paths only.

    Empty if there is no such program. Never the home folder, nor a folder that holds it.
    """
    if not (found := shutil.which(program)):
        return []
    links = [Path(found).absolute()]
    while links[-1].is_symlink():
        links.append(Path(os.path.normpath(links[-1].parent.resolve() / links[-1].readlink())))
    # A link counts too: a virtual environment's Python finds its packages beside it.
    paths = set(map(_installation, [*links, links[-1].resolve()]))
    # Corepack's `pnpm` and `yarn` only start what it has downloaded.
    if (package := links[-1].resolve().parent.parent).name == "corepack":
        paths |= {package, corepack_home()}
    return sorted(path for path in paths if not paths.intersection(path.parents))


def corepack_home() -> Path:
    cache = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(os.environ.get("COREPACK_HOME") or Path(cache, "node", "corepack")).absolute()


def _installation(program: Path) -> Path:
    """`PREFIX/bin/program` finds its libraries in PREFIX, and a version manager's shim does too."""
    home = Path.home().resolve()
    prefix = program.parent.parent
    is_wide = home.is_relative_to(prefix) or prefix in (home / name for name in _SHARED)
    return prefix if program.parent.name in ("bin", "shims") and not is_wide else program
