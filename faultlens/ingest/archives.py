"""Unpacks zip and tar archives and compressed files.

A member is written under a number and its name is only ever shown, so none can land elsewhere.
"""

import bz2
import gzip
import lzma
import re
import stat
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from faultlens.core.errors import InputError
from faultlens.ingest import limits

_CHUNK = 1 << 20
# What a file takes of a disk, however small it is.
_BLOCK = 4096
_COMPRESSORS: dict[bytes, Callable[[Path], Any]] = {
    rb"\x1f\x8b\x08": gzip.open,
    rb"BZh[1-9]1AY&SY": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
}
# RuntimeError is zipfile's word for a password, or for a method it lacks.
_DAMAGE = (
    OSError,
    EOFError,
    ValueError,
    OverflowError,
    RuntimeError,
    zlib.error,
    lzma.LZMAError,
    tarfile.TarError,
    zipfile.BadZipFile,
)

# A name and its content. The one content of a compressed file has no name; a link has no content.
_Member = tuple[str | None, IO[bytes] | None]


class OverLimitError(InputError):
    """The whole of the outermost archive is refused."""


@dataclass
class Room:
    """Where the archives of one delivery are unpacked."""

    folder: Path
    limit: limits.Limit | None = None
    used: int = 0


class Unpacker:
    """Unpacks one archive and those inside it, under one set of limits."""

    def __init__(self, name: str, size: int, room: Room) -> None:
        self._name = name
        self._size = size
        self._room = room
        self._members = self._bytes = 0

    def members(
        self, name: str, path: Path, depth: int
    ) -> Iterator[tuple[str | None, Path | None]]:
        """Each member's name and where it was put. A link or a device is put nowhere."""
        self._check(limits.ARCHIVE_DEPTH, depth)
        try:
            for member, content in _members(path):
                self._members += 1
                self._check(limits.ARCHIVE_MEMBERS, self._members)
                yield member, None if content is None else self._write(content)
        except _DAMAGE as error:
            raise InputError(name, f"cannot be unpacked: {error}") from None

    def _write(self, content: IO[bytes]) -> Path:
        # What is written is counted: the sizes in an archive's index are only claims.
        folder = self._room.folder
        with content, tempfile.NamedTemporaryFile(dir=folder, delete=False) as target:
            self._use(_BLOCK)
            while chunk := content.read(_CHUNK):
                self._use(len(chunk))
                self._bytes += len(chunk)
                self._check(limits.FILE_BYTES, target.tell() + len(chunk))
                self._check(limits.ARCHIVE_BYTES, self._bytes)
                if self._bytes > limits.ARCHIVE_ALLOWANCE:
                    self._check(limits.ARCHIVE_RATIO, self._bytes // self._size)
                target.write(chunk)
        return Path(target.name)

    def _use(self, size: int) -> None:
        self._room.used += size
        if self._room.limit:
            self._check(self._room.limit, self._room.used)

    def _check(self, limit: limits.Limit, count: int) -> None:
        if count > limit.most:
            raise OverLimitError(self._name, limit.refusal(self._name).cause)


def is_archive(magic: bytes) -> bool:
    return _is_zip(magic) or _is_tar(magic) or any(re.match(m, magic) for m in _COMPRESSORS)


def _is_zip(magic: bytes) -> bool:
    return magic.startswith((b"PK\x03\x04", b"PK\x05\x06"))


def _is_tar(magic: bytes) -> bool:
    return magic[257:263] in (b"ustar\0", b"ustar ") and b"\0" in magic[:257]


def _members(path: Path) -> Iterator[_Member]:
    with path.open("rb") as file:
        magic = file.read(tarfile.BLOCKSIZE)
    if _is_tar(magic):
        yield from _tar_members(path)
    elif _is_zip(magic):
        yield from _zip_members(path)
    else:
        yield None, next(read for m, read in _COMPRESSORS.items() if re.match(m, magic))(path)


def _zip_members(path: Path) -> Iterator[_Member]:
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            if member.filename.endswith("/"):
                continue
            if member.flag_bits & 1:
                raise ValueError(f"{member.filename} is encrypted")
            is_link = stat.S_ISLNK(member.external_attr >> 16)
            yield member.filename, None if is_link else archive.open(member)


def _tar_members(path: Path) -> Iterator[_Member]:
    with path.open("rb") as file, tarfile.open(fileobj=file, mode="r:") as archive:
        for member in archive:
            if not member.isdir():
                yield member.name, archive.extractfile(member) if member.isfile() else None
        # tarfile takes a missing or damaged header for the end of the archive.
        file.seek(archive.offset)
        if file.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
            raise EOFError("it is cut off or damaged after the members that were read")
