"""What an isolated command sees of this machine, whichever sandbox isolates it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from faultlens.core.settings import Isolation
from faultlens.execution.sandboxes.job import Job, JobFiles
from faultlens.execution.sensitive import is_tool_secret, secrets_within

SYSTEM = tuple(
    Path("/", name) for name in ("usr", "bin", "sbin", "lib", "lib32", "lib64", "nix/store")
)
_TEMPORARY = (Path("/tmp"), Path("/var/tmp"), Path("/dev/shm"))
_ALTERNATIVES = Path("/etc/alternatives")
_BLANKS = Path(__file__).with_name("blanks")


@dataclass(frozen=True)
class Mount:
    target: Path
    # None is an empty folder in memory.
    source: Path | None = None
    writable: bool = False


def mounts_for(job: Job, files: JobFiles, settings: Isolation) -> list[Mount]:
    """Everything but the system's own folders, outermost first."""
    root, home = files.checkout, Path(job.env["HOME"])
    mounts = [Mount(folder, writable=True) for folder in _TEMPORARY]
    if home.parents:
        mounts.append(Mount(home, files.setup_home if job.is_setup else None, writable=True))
    toolchain = [path for path in job.toolchain if not _leads_out(path, files.setup_home)]
    for path in _mountable(toolchain, kept=(home, root, *_TEMPORARY)):
        if files.setup_home and path.is_relative_to(files.setup_home):
            # Also where it was made, since what was installed may refer to it by that path.
            for target in (path, home / path.relative_to(files.setup_home)):
                mounts += _read_only(path, target)
        elif not path.is_relative_to(root) and not is_system(path):
            mounts += _read_only(path, path)
    if job.is_setup:
        given = (Path(path).expanduser().absolute() for path in settings.setup_files)
        mounts += (Mount(path, path) for path in given if path.exists())
    mounts += [
        Mount(files.exchange, files.exchange, writable=True),
        Mount(root, files.clone, writable=True),
        # Git runs on this folder outside the sandbox, and would obey a configuration left there.
        Mount(root / ".git", files.clone / ".git"),
    ]
    mounts += [Mount(root / ".git/objects", files.objects)] if files.objects else []
    for mounted in files.mounted:
        mounts += _read_only(files.mount_source / mounted, root / mounted)
    shown = [mount.target for mount in mounts if mount.source and not mount.writable]
    for target, source in files.granted.items():
        # Nothing can be mounted within a folder that is read-only, and shows it already.
        if not is_system(target) and not any(map(target.is_relative_to, shown)):
            mounts += [Mount(target, source), *masks(source, target)]
    mounts += (Mount(target, source) for target, source in files.overlaid.items())
    by_target = {mount.target: mount for mount in mounts}
    return sorted(by_target.values(), key=lambda mount: len(mount.target.parts))


def in_memory(mounts: list[Mount]) -> list[Path]:
    return [mount.target for mount in mounts if mount.writable and not mount.source]


def is_system(path: Path) -> bool:
    return any(map(path.is_relative_to, SYSTEM))


def masks(source: Path, target: Path) -> Iterator[Mount]:
    """Covers the credentials in a folder with files that their tools read as saying nothing."""
    for secret in secrets_within(source):
        # A link that leads out of the folder finds nothing in the sandbox.
        if (real := secret.resolve()).is_relative_to(source.resolve()) and real.exists():
            blank = _BLANKS / ("settings.xml" if secret.suffix == ".xml" else "empty")
            place = target / real.relative_to(source.resolve())
            yield Mount(place, None if real.is_dir() else blank)


def _leads_out(path: Path, folder: Path | None) -> bool:
    """A link that a set-up command left could lead to any of the user's files."""
    return bool(
        folder and path.is_relative_to(folder) and not path.resolve().is_relative_to(folder)
    )


def _mountable(toolchain: Sequence[Path], kept: Sequence[Path]) -> Iterator[Path]:
    """Leaves out a folder that would show one of `kept` along with a tool."""
    narrow = {path for path in toolchain if not any(k.is_relative_to(path.resolve()) for k in kept)}
    for path in sorted(narrow):
        # Nothing can be mounted on a link that is visible already, but what it leads to can be.
        is_visible = path.parent == _ALTERNATIVES or narrow.intersection(path.parents)
        yield path.resolve() if is_visible else path


def _read_only(source: Path, target: Path) -> Iterator[Mount]:
    if source.exists() and not is_tool_secret(source.name):
        yield Mount(target, source)
        yield from masks(source, target)
