"""Copies of variables and files in which each secret is replaced by a value of the same form."""

import hashlib
import itertools
import os
import re
import shutil
import string
from pathlib import Path

from faultlens.execution.sensitive import is_sensitive
from faultlens.store.redaction.redactor import Redactor

_ALPHABETS = ("0123456789", "abcdef", "ABCDEF", string.ascii_lowercase, string.ascii_uppercase)
_KEY = re.compile(r"""\s*(?:export )?["']?([A-Za-z_][\w.-]*)["']?\s*[:=]""")
_SCANNED_BYTES, _COPIED_BYTES, _COPIED_FILES = 1 << 18, 1 << 26, 200


def variable_stand_in(name: str, value: str, redactor: Redactor) -> str:
    return text_stand_in(f"{name}={value}", redactor)[len(name) + 1 :]


def text_stand_in(text: str, redactor: Redactor) -> str:
    for secret in sorted(redactor.credentials_in(text), key=len, reverse=True):
        # Seeded by the keyed placeholder, so that it is the same each time and tells nothing.
        noise = hashlib.shake_128(redactor.placeholder(secret).encode()).digest(len(secret))
        text = text.replace(secret, "".join(map(_like, secret, noise)))
    return text


def copy_stand_in(source: Path, copy: Path, redactor: Redactor) -> dict[Path, list[str]] | None:
    """Copies a file or folder with stand-ins for its secrets.

    Returns the files that held secrets, with their keys. None for what is too large to copy.
    """
    walk = (Path(top, name) for top, _, names in os.walk(source) for name in names)
    files = [source] if source.is_file() else list(itertools.islice(walk, _COPIED_FILES + 1))
    files = list(filter(Path.is_file, files))
    if len(files) > _COPIED_FILES or sum(file.stat().st_size for file in files) > _COPIED_BYTES:
        return None
    (copy if source.is_dir() else copy.parent).mkdir(parents=True, exist_ok=True)
    copied = {file: _copy(file, copy / file.relative_to(source), redactor) for file in files}
    return {file: keys for file, keys in copied.items() if keys is not None}


def _is_dotenv(path: Path) -> bool:
    return "env" in path.name.split(".") or path.name == ".envrc"


def _copy(file: Path, copy: Path, redactor: Redactor) -> list[str] | None:
    copy.parent.mkdir(parents=True, exist_ok=True)
    # Nothing of the form of a key or a credentials file would do in its place.
    if is_sensitive(file.name) and not _is_dotenv(file):
        copy.touch()
        return []
    shutil.copy(file, copy)
    copy.chmod(copy.stat().st_mode | 0o600)
    if file.stat().st_size > _SCANNED_BYTES or b"\0" in (content := file.read_bytes()):
        return None
    text = os.fsdecode(content)
    other = text_stand_in(text, redactor)
    copy.write_bytes(os.fsencode(other))
    changed = set(other.split("\n")) - set(text.split("\n"))
    return sorted({key[1] for key in map(_KEY.match, changed) if key}) if changed else None


def _like(character: str, noise: int) -> str:
    """Another character of the same class, so that hexadecimal stays hexadecimal."""
    alphabet = next((letters for letters in _ALPHABETS if character in letters), None)
    others = alphabet and alphabet.replace(character, "")
    return others[noise % len(others)] if others else character
