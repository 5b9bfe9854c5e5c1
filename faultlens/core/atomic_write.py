"""Writes that a crash leaves either whole or absent, and checksums that show later damage."""

import os
import uuid
import zlib
from collections.abc import Mapping
from pathlib import Path


def sync(path: Path) -> None:
    """Flush a file, or a folder's list of entries, to disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def write_file(path: Path, content: bytes, *, keep_existing: bool = False) -> None:
    """Write, flush, rename. With `keep_existing`, the first of several racing writers wins."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
    try:
        draft.touch(mode=0o600)
        draft.write_bytes(content)
        sync(draft)
        if keep_existing:
            os.link(draft, path)
        else:
            draft.replace(path)
    except FileExistsError:
        pass
    finally:
        draft.unlink(missing_ok=True)
    sync(path.parent)


def checksums_of(folder: Path) -> dict[str, int]:
    """The checksum of each file in a folder, by its relative path.

    Hidden files are locks and the like, and are left out.
    """
    files = filter(Path.is_file, folder.rglob("[!.]*"))
    return {file.relative_to(folder).as_posix(): _checksum(file) for file in files}


def check_files(folder: Path, checksums: Mapping[str, int]) -> None:
    """Raises `ValueError` unless the folder's files match their checksums."""
    for name, expected in checksums.items():
        if not (folder / name).is_file() or _checksum(folder / name) != expected:
            raise ValueError(f"{name} is missing, or not as it was written")


def _checksum(file: Path) -> int:
    total = 0
    with file.open("rb") as source:
        while chunk := source.read(1 << 20):
            total = zlib.crc32(chunk, total)
    return total
