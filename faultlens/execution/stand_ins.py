"""Copies of variables and files in which each secret is replaced by a value of the same form."""

import hashlib
import itertools
import os
import re
import shutil
import string
import tempfile
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from faultlens.execution.grants import Grant
from faultlens.execution.sensitive import is_sensitive
from faultlens.execution.workspace import Workspace
from faultlens.store.redaction.redactor import Redactor
from faultlens.store.redaction.values import looks_secret

_ALPHABETS = ("0123456789", "abcdef", "ABCDEF", string.ascii_lowercase, string.ascii_uppercase)
_KEY = re.compile(r"""\s*(?:export )?["']?([A-Za-z_][\w.-]*)["']?\s*[:=]""")
# What says the kind of secret, and what code checks or parses: a prefix such as `sk_test_`,
# a URL's scheme, the first and last line of a key, and an escaped line break.
_FORM = re.compile(
    r"^[a-z]{2,6}[_-]((test|live)_)?(?=[A-Za-z\d]{16})|^[a-z]+://|^base64:"
    r"|-----(BEGIN|END) [A-Z ]+-----|\\[nr]"
)
_CODE = (".py", ".js", ".cjs", ".mjs", ".ts")
SCANNED_BYTES, _COPIED_BYTES, _COPIED_FILES = 1 << 18, 1 << 26, 200


class StandIns:
    """The user's variables and paths, as grants in which no secret is real."""

    def __init__(self, workspace: Workspace, redactor: Redactor) -> None:
        self._workspace, self._redactor = workspace, redactor
        self._paths: dict[Path, Grant] = {}
        # The variables and the files in which a secret was replaced, the files with their keys.
        self.secret_variables: set[str] = set()
        self.secret_files: dict[Path, list[str]] = {}

    def variable(self, name: str) -> Grant:
        value = self._workspace.relocated(os.environ[name])
        other = variable_stand_in(name, value, self._redactor)
        self.secret_variables |= {name} if other != value else set()
        return Grant("variable", name, other)

    def path(self, path: Path) -> Grant | None:
        if path not in self._paths:
            copy, checkout = self._new_copy(path), self._workspace.files.checkout
            # What cannot be read cannot be read from the user's shell either.
            with suppress(OSError):
                is_tool = is_installation(path) and not path.is_relative_to(checkout)
                secret = None if is_tool else self._copy(path, copy)
                # Without a sandbox nothing would keep the tests from writing to the original.
                if secret is None and not self._workspace.sandbox.isolates:
                    return None
                self.secret_files |= secret or {}
                self._paths[path] = Grant("path", str(path), str(path if secret is None else copy))
        return self._paths.get(path)

    def other(self, grant: Grant) -> Grant:
        """The same with other stand-ins, which shows whether a result depends on their values."""
        if grant.kind == "variable":
            value = variable_stand_in(grant.name, grant.value, self._redactor)
            return Grant("variable", grant.name, value)
        if not any(file.is_relative_to(grant.name) for file in self.secret_files):
            return grant
        self._copy(Path(grant.value), copy := self._new_copy(Path(grant.name)))
        return Grant("path", grant.name, str(copy))

    def _copy(self, source: Path, copy: Path) -> dict[Path, list[str]] | None:
        return copy_stand_in(source, copy, self._redactor, self._examples, self._is_committed)

    def _is_committed(self, file: Path) -> bool:
        """Whether it is a copy of a committed file, such as a build makes of the tests' data."""
        tree = self._workspace.clone.tree(self._workspace.project.commit)
        namesakes = (path for path in tree.entries if f"/{path}".endswith(f"/{file.name}"))
        return any(tree.read(path) == file.read_bytes() for path in namesakes)

    @cached_property
    def _examples(self) -> set[str]:
        """The lines of files such as `.env.example`, which the tests can read in any case."""
        tree = self._workspace.clone.tree(self._workspace.project.commit)
        paths = (path for path in tree.entries if is_dotenv(Path(path)))
        return {line.strip() for path in paths for line in tree.lines(path)}

    def _new_copy(self, path: Path) -> Path:
        return Path(tempfile.mkdtemp(dir=self._workspace.scratch), path.name)


def is_installation(path: Path) -> bool:
    """Whether it is a program, or a folder that programs were installed to."""
    return os.access(path / "bin" if path.is_dir() else path, os.X_OK)


def variable_stand_in(name: str, value: str, redactor: Redactor) -> str:
    return text_stand_in(f"{name}={value}", redactor, is_dotenv=True)[len(name) + 1 :]


def text_stand_in(text: str, redactor: Redactor, *, is_dotenv: bool) -> str:
    spans = redactor.credential_spans(text, is_dotenv=is_dotenv)
    secrets = {span: text[slice(*span)] for span in spans}
    for (start, end), secret in secrets.items():
        text = text[:start] + _stand_in(secret, redactor) + text[end:]
    # A password such as `postgres` is also the name of a user, a scheme or a database.
    for secret in sorted(filter(looks_secret, secrets.values()), key=len, reverse=True):
        text = text.replace(secret, _stand_in(secret, redactor))
    return text


def copy_stand_in(
    source: Path,
    copy: Path,
    redactor: Redactor,
    committed: Collection[str] = (),
    is_committed: Callable[[Path], bool] = lambda _: False,
) -> dict[Path, list[str]] | None:
    """Copies a file or folder with stand-ins for its secrets.

    Committed lines and files stay as they are. Returns the files that held secrets, with their
    keys. None for what is too large to copy.
    """
    walk = (Path(top, name) for top, _, names in os.walk(source) for name in names)
    files = [source] if source.is_file() else list(itertools.islice(walk, _COPIED_FILES + 1))
    files = list(filter(Path.is_file, files))
    if len(files) > _COPIED_FILES or sum(file.stat().st_size for file in files) > _COPIED_BYTES:
        return None
    (copy if source.is_dir() else copy.parent).mkdir(parents=True, exist_ok=True)
    secret = {}
    for file in files:
        target = copy / file.relative_to(source)
        target.parent.mkdir(parents=True, exist_ok=True)
        if is_committed(file):
            shutil.copy(file, target)
        elif (keys := _copy(file, target, redactor, committed)) is not None:
            secret[file] = keys
    return secret


def is_dotenv(path: Path) -> bool:
    return "env" in path.name.split(".") or path.name == ".envrc"


def _copy(
    file: Path, copy: Path, redactor: Redactor, committed: Collection[str]
) -> list[str] | None:
    # Nothing of the form of a key or a credentials file would do in its place.
    if is_sensitive(file.name) and not is_dotenv(file):
        copy.touch()
        return []
    shutil.copy(file, copy)
    copy.chmod(copy.stat().st_mode | 0o600)
    if file.stat().st_size > SCANNED_BYTES or b"\0" in (content := file.read_bytes()):
        return None
    text = os.fsdecode(content)
    other = text_stand_in(text, redactor, is_dotenv=is_dotenv(file) and file.suffix not in _CODE)
    lines = zip(text.split("\n"), other.split("\n"), strict=True)
    other = "\n".join(old if old.strip() in committed else new for old, new in lines)
    copy.write_bytes(os.fsencode(other))
    changed = set(other.split("\n")) - set(text.split("\n"))
    return sorted({key[1] for key in map(_KEY.match, changed) if key}) if changed else None


def _stand_in(secret: str, redactor: Redactor) -> str:
    # Seeded by the keyed placeholder, so that it is the same each time and tells nothing.
    noise = hashlib.shake_128(redactor.placeholder(secret).encode()).digest(len(secret))
    other = "".join(map(_like, secret, noise))
    for kept in _FORM.finditer(secret):
        other = other[: kept.start()] + kept[0] + other[kept.end() :]
    return other


def _like(character: str, noise: int) -> str:
    """Another character of the same class, so that hexadecimal stays hexadecimal."""
    alphabet = next((letters for letters in _ALPHABETS if character in letters), None)
    others = alphabet and alphabet.replace(character, "")
    return others[noise % len(others)] if others else character
