"""Tells the user's new work from the private and large files that lie untracked beside it."""

import os
import re
import stat
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path, PurePosixPath

from faultlens.core.decoding import decode
from faultlens.core.git.repository import Repository
from faultlens.core.settings import Redaction
from faultlens.core.source.roles import is_test_path
from faultlens.core.source.symbols import is_source
from faultlens.execution.sensitive import is_sensitive
from faultlens.execution.untracked import is_virtualenv
from faultlens.store.redaction.redactor import Finding, Redactor

# Left by tools, in checkouts that lack a .gitignore.
_LITTER = (
    "__pycache__", "*.pyc", ".*_cache", ".hypothesis", ".coverage", ".coverage.*", ".tox", ".nox",
    "node_modules", "*.egg-info", "nohup.out",
)  # fmt: skip
# Languages that Faultlens can test without reading them.
_OTHER_CODE = re.compile(
    r"\.(?:rs|c|cc|cpp|cxx|h|hpp|cs|kt|scala|rb|php|swift|exs?|vue|svelte|pyi)$"
)
_LOCAL_SETTINGS = re.compile(r"(?i)secret|credential|password|private|local|keys")
_KEY_FILES = (".pem", ".key", ".p12", ".pfx", ".jks", ".keystore")
_RECORDS = (".csv", ".tsv", ".jsonl", ".ndjson", ".log", ".har", ".eml", ".mbox")
# Archives, databases and their dumps, whose contents cannot be checked or are real data.
_BULK = re.compile(
    rb"\x1f\x8b|PK\x03\x04|BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|.{257}ustar|PAR1"
    rb"|SQLite format 3|.{8}DUCK|PGDMP|REDIS\d"
    rb"|.{0,200}-- (?:PostgreSQL database|MySQL|MariaDB) dump",
    re.DOTALL,
)
_FILE_MB, _TOTAL_MB = 10, 100
_SAMPLED_FILES = 20
_CHECKED_CHARACTERS = 1 << 17


@dataclass
class NewFiles:
    work: list[str] = field(default_factory=list)
    # With the reason for each.
    left_out: dict[str, str] = field(default_factory=dict)


def new_files(repository: Repository, apart: Sequence[Path]) -> NewFiles:
    """The files that git neither tracks nor ignores, but for litter and what is under `apart`."""
    root, result = repository.root, NewFiles()
    found = _untracked(repository, apart)
    # Where everything is made private, a file's mode says nothing about it.
    heeds_modes = any(map(_is_private, found.values())) and not _is_all_private(repository, found)
    total = 0
    for path in sorted(
        found, key=lambda p: (not _is_code(p), not is_test_path(p), found[p].st_size, p)
    ):
        status, reason = found[path], None
        if status.st_size > _FILE_MB << 20:
            reason = f"over {_FILE_MB} MB"
        elif total + status.st_size > _TOTAL_MB << 20:
            reason = f"over {_TOTAL_MB} MB in all"
        elif stat.S_ISREG(status.st_mode):
            is_private = heeds_modes and _is_private(status)
            try:
                reason = why_private(path, (root / path).read_bytes(), is_private=is_private)
            except OSError:
                reason = "unreadable"
        if reason:
            result.left_out[path] = reason
        else:
            result.work.append(path)
            total += status.st_size
    return result


def why_private(path: str, content: bytes, *, is_private: bool = False) -> str | None:
    """Why a new file must not be stored, if so. `is_private` is what its mode says."""
    if _is_code(path):
        # Without it the tests would fail for another reason, so one sign is not enough.
        is_local = not is_test_path(path) and _LOCAL_SETTINGS.search(PurePosixPath(path).name)
        is_secret = (is_private or is_local) and _redactor().is_secret_added(
            path, _suspect_lines(content), ""
        )
        return "holds a secret" if is_secret else None
    if is_private:
        return "only its owner may read it"
    return _of_test_data(path, content) if is_test_path(path) else _of_data(path, content)


def _of_test_data(path: str, content: bytes) -> str | None:
    """Tests have made-up passwords, people and keys of their own."""
    if path.endswith(_KEY_FILES):
        return None
    text, redactor = _suspect_lines(content), _redactor()
    is_secret = (
        redactor.holds_secret(text)
        if is_sensitive(path)
        else redactor.is_secret_added(path, text, "")
    )
    return "holds a secret" if is_secret else None


def _of_data(path: str, content: bytes) -> str | None:
    if is_sensitive(path):
        return "a credentials file"
    if _BULK.match(content) and not path.endswith(".jar"):
        return "an archive or a database"
    text = _suspect_lines(content)
    if _redactor().holds_secret(text):
        return "holds a secret"
    found: list[Finding] = []
    if path.endswith(_RECORDS):
        _redactor().text(text, found)
    return "holds personal data" if found else None


def _untracked(repository: Repository, apart: Sequence[Path]) -> dict[str, os.stat_result]:
    root = repository.root
    excludes = [f"--exclude={pattern}" for pattern in _LITTER]
    paths = repository.git.names("ls-files", "-z", "--others", "--exclude-standard", *excludes)
    folders = {
        parent for path in paths for parent in (root / path).parents if root in parent.parents
    }
    unwanted = [*apart, *filter(is_virtualenv, folders)]
    return {
        path: status
        for path in paths
        # Git lists a nested repository as a folder.
        if not path.endswith("/")
        and not any((root / path).is_relative_to(other) for other in unwanted)
        and (status := _status(root / path))
    }


def _is_all_private(repository: Repository, new: dict[str, os.stat_result]) -> bool:
    """Whether the user's umask is such as 077, judged by it and by the files that are no secret."""
    tracked = repository.git.names("ls-files", "-z")[:_SAMPLED_FILES]
    samples = (
        list(filter(None, (_status(repository.root / path) for path in tracked))),
        [
            status
            for path, status in new.items()
            if _is_code(path) and not _LOCAL_SETTINGS.search(path)
        ],
    )
    umask = os.umask(0o077)
    os.umask(umask)
    return umask & 0o044 == 0o044 or any(
        2 * sum(map(_is_private, sample)) > len(sample) for sample in samples
    )


def _status(file: Path) -> os.stat_result | None:
    try:
        return file.lstat()
    except OSError:
        return None


def _is_private(status: os.stat_result) -> bool:
    return not status.st_mode & (stat.S_IRGRP | stat.S_IROTH)


def _is_code(path: str) -> bool:
    return is_source(path) or bool(_OTHER_CODE.search(path))


def _suspect_lines(content: bytes) -> str:
    """Arrow picks out the few lines that the slower rules need to see."""
    # Imported late: most checkouts have no new data files.
    import pyarrow as pa

    from faultlens.store.redact_tables import hinted

    if b"\0" in content[:8000]:
        return ""
    lines = pa.array(decode(content).split("\n"), pa.large_string())
    return "\n".join(lines.filter(hinted(lines, _redactor())).to_pylist())[:_CHECKED_CHARACTERS]


@cache
def _redactor() -> Redactor:
    """With the built-in rules only, so that every command makes the same snapshot."""
    return Redactor(b"", Redaction())
