"""The files behind the paths that a user gives."""

import builtins
import hashlib
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from faultlens.errors import InputError
from faultlens.ingest import limits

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

    @cached_property
    def digest(self) -> str:
        with self.path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    @cached_property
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


@contextmanager
def open_sources(paths: Sequence[Path]) -> Iterator[tuple[list[Source], list[InputError]]]:
    """Every file under the paths, and what could not be opened."""
    sources, refused = [], []
    for path in paths:
        if path.is_dir():
            files = sorted(filter(Path.is_file, path.rglob("*")))
            sources += [Source(str(file), file, named=False) for file in files]
        elif path.is_file():
            sources.append(Source(str(path), path))
        else:
            refused.append(InputError(path, "no such file or folder"))
    yield sources, refused
