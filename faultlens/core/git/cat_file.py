"""Reads git objects through GitPython. Import it late: GitPython takes 0.15 s to load.

Only GitPython's `cat-file` client is used. Its `Tree`, `Commit`, references and blame are built on
ids of 20 bytes, as of 3.2, and so fail in a SHA-256 repository.
"""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager

import git as gitpython

from faultlens.core.git.command import Git


class CatFile(gitpython.Git):
    def blob(self, object_id: str) -> bytes | None:
        """The content of a blob. None if the clone lacks the object, or it is no file."""
        try:
            _, kind, _, content = self.get_object_data(object_id)
        except KeyError:
            return None
        return content if kind == "blob" else None

    def _parse_object_header(self, header_line: str | bytes) -> tuple[str, str, int]:
        # GitPython's own refuses a SHA-256 id, with the same error as for a missing object.
        match os.fsdecode(header_line).split():
            case [object_id, kind, size]:
                return object_id, kind, int(size)
        raise KeyError(header_line)


@contextmanager
def cat_file(git: Git) -> Iterator[CatFile]:
    """A client for one thread, whose process ends with the block."""
    # GitPython would hand its own process every variable of ours, `GIT_DIR` among them.
    with git.start("cat-file", "--batch", stdin=subprocess.PIPE) as process:
        client = CatFile()
        client.cat_file_all = process
        yield client
