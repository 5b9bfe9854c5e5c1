"""The files behind the paths that a user gives."""

import builtins
import hashlib
import json
import stat
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from faultlens.core.errors import InputError
from faultlens.core.scratch import Scratch
from faultlens.ingest import limits
from faultlens.ingest.archives import OverLimitError, Room, Unpacker, is_archive

if TYPE_CHECKING:
    from faultlens.store.columns import Tables

_HEAD_BYTES = 1 << 16


@dataclass(frozen=True)
class Source:
    # For messages: the path as given, or `archive.zip!member`.
    name: str
    # Where the content is on disk, while `open_sources` is open.
    path: Path
    # Named by the user, as opposed to found in a folder or an archive. A found file that is no
    # evidence at all is passed over with a warning; a named one is refused.
    named: bool = True
    # Takes a large file's telemetry or plain test cases in Arrow, so that no row is made of each.
    outlet: "Callable[[Tables], None] | None" = None

    @cached_property
    def digest(self) -> str:
        with self.path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    @property
    def magic(self) -> builtins.bytes:
        """The start of the content, for telling binary formats apart."""
        with self.path.open("rb") as file:
            return file.read(_HEAD_BYTES)

    @cached_property
    def encoding(self) -> str:
        """UTF-8, UTF-16 or UTF-32, as the first bytes show."""
        return json.detect_encoding(self.magic)

    @cached_property
    def head(self) -> str:
        """The start of `text()`, for telling formats apart."""
        with self.path.open(encoding=self.encoding, errors="replace") as file:
            return file.read(_HEAD_BYTES)

    def bytes(self) -> builtins.bytes:
        """The whole content, as it is on disk."""
        self.check_size()
        return self.path.read_bytes()

    def text(self) -> str:
        """The whole content, without a BOM and with `\\n` line ends."""
        self.check_size()
        return self.path.read_text(encoding=self.encoding, errors="replace")

    def check_size(self) -> None:
        limits.FILE_BYTES.check(self.name, self.path.stat().st_size)


@dataclass
class FoundFiles:
    sources: list[Source] = field(default_factory=list)
    refused: list[InputError] = field(default_factory=list)
    # The names of links, devices and the like.
    not_followed: list[str] = field(default_factory=list)


@contextmanager
def open_sources(
    paths: Sequence[Path],
    names: Mapping[Path, str] | None = None,
    unpacked: limits.Limit | None = None,
) -> Iterator[FoundFiles]:
    """Every file under the paths. Archives stay unpacked, outside the store, until the end."""
    with Scratch() as scratch:
        search = _Search(Room(scratch, unpacked), names or {})
        for path in paths:
            search.add(path, named=True)
        yield search.found


class _Search:
    def __init__(self, room: Room, names: Mapping[Path, str]) -> None:
        self._room = room
        self._names = names
        self.found = FoundFiles()

    def add(self, path: Path, *, named: bool) -> None:
        try:
            # A link is followed only where the user names it.
            mode = path.stat(follow_symlinks=named).st_mode
            if stat.S_ISDIR(mode):
                if named or not _holds_no_evidence(path):
                    for child in sorted(path.iterdir()):
                        self.add(child, named=False)
            elif stat.S_ISREG(mode):
                self._add_file(Source(self._names.get(path, str(path)), path, named))
            elif named:
                raise InputError(path, "not a file or a folder; save it to a file first")
            else:
                self.found.not_followed.append(str(path))
        except FileNotFoundError:
            self.found.refused.append(InputError(path, "no such file or folder"))
        except OSError as error:
            self.found.refused.append(InputError(path, f"cannot be read: {error.strerror}"))
        except InputError as error:
            self.found.refused.append(error)

    def _add_file(self, source: Source) -> None:
        if not is_archive(source.magic):
            source.check_size()
            self.found.sources.append(source)
            return
        # Kept apart until the end, so that an archive over a limit adds nothing.
        inside = FoundFiles()
        unpacker = Unpacker(source.name, source.path.stat().st_size, self._room)
        _unpack(source, unpacker, inside, depth=1)
        self.found.sources += inside.sources
        self.found.refused += inside.refused
        self.found.not_followed += inside.not_followed


def _unpack(archive: Source, unpacker: Unpacker, found: FoundFiles, depth: int) -> None:
    try:
        for member, path in unpacker.members(archive.name, archive.path, depth):
            name = archive.name if member is None else f"{archive.name}!{member}"
            if path is None:
                found.not_followed.append(name)
                continue
            source = Source(name, path, named=archive.named and member is None)
            if is_archive(source.magic):
                _unpack(source, unpacker, found, depth + 1)
            else:
                found.sources.append(source)
    except OverLimitError:
        raise
    except InputError as error:
        found.refused.append(error)


def _holds_no_evidence(folder: Path) -> bool:
    """A repository's own data, and installed packages, which bring sample reports with them."""
    is_environment = (folder / "pyvenv.cfg").exists() or (folder / "conda-meta").exists()
    return is_environment or folder.name in (".git", "node_modules")
