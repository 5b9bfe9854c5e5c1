"""The files behind the paths that a user gives."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from faultlens.errors import InputError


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
    def head(self) -> str:
        """The start of the content as text, for telling formats apart."""
        with self.path.open("rb") as file:
            return file.read(1 << 16).decode("utf-8-sig", errors="replace")

    def bytes(self) -> bytes:
        return self.path.read_bytes()

    def text(self) -> str:
        """The whole content, decoded by its BOM or else as UTF-8, with `\\n` line ends."""
        return self.path.read_text(encoding="utf-8-sig", errors="replace")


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
