"""The audit log: one line of JSON for each thing that was read, run or sent.

Each line holds the SHA-256 of the entry before it, so a change to one shows in the next. Content
is named only by a keyed hash: a plain hash of a short query could be undone by guessing.
"""

import fcntl
import hashlib
import hmac
import json
import os
import secrets
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, BinaryIO, Literal

from faultlens.core.atomic_write import write_file
from faultlens.core.errors import StoreError
from faultlens.core.home import Home

AuditEvent = Literal[
    "retrieval", "read", "sandbox_run", "model_call", "publication", "token", "decision", "prune"
]
Fact = str | int | float | bool | None

# What the first entry names as the one before it.
ORIGIN = "0" * 64
# These come by the hundred, and nothing leaves the machine through a run. They outlive a killed
# process, but are not flushed against a power cut.
_UNFLUSHED = ("sandbox_run", "retrieval", "read")
_KEY_BYTES = 32
_TAIL_BYTES = 4096


@dataclass(frozen=True)
class AuditEntry:
    fields: dict[str, Any]
    # Of its line, without the line break.
    hash: str

    @classmethod
    def parse(cls, line: bytes) -> "AuditEntry | None":
        """None for what a killed writer left of a line."""
        try:
            fields = json.loads(line)
        except (ValueError, RecursionError):
            return None
        shape = {"number": int, "time": str, "event": str, "facts": dict, "hashes": dict}
        if isinstance(fields, dict) and all(type(fields.get(k)) is t for k, t in shape.items()):
            return cls(fields, hashlib.sha256(line).hexdigest())
        return None

    @property
    def number(self) -> int:
        return int(self.fields["number"])


def log_file(home: Home) -> Path:
    return home.root / "audit.jsonl"


def record(
    home: Home,
    event: AuditEvent,
    /,
    content: Mapping[str, str | bytes] | None = None,
    **facts: Fact,
) -> None:
    """Call it before the deed: it raises if the log cannot be written, and then nothing is done.

    `facts` are kept as they are, so they are ids, names and counts. Of `content`, only hashes are.
    """
    try:
        hashes = {name: keyed_hash(home, value) for name, value in (content or {}).items()}
        with _opened(home) as log:
            last, ends_cleanly = _last_entry(log)
            entry = {
                "number": last.number + 1 if last else 1,
                "time": datetime.now(UTC).isoformat(timespec="milliseconds"),
                "event": event,
                "facts": {name: fact for name, fact in facts.items() if fact is not None},
                "hashes": hashes,
                "previous": last.hash if last else ORIGIN,
            }
            # What a killed writer left stays, on a line of its own: nothing is ever taken back.
            start = b"" if ends_cleanly else b"\n"
            log.write(start + json.dumps(entry, separators=(",", ":")).encode() + b"\n")
            log.flush()
            if event not in _UNFLUSHED:
                os.fsync(log.fileno())
    except OSError as error:
        cause = error.strerror or error
        raise StoreError(f"{log_file(home)}: cannot write the audit log: {cause}") from None


def keyed_hash(home: Home, content: str | bytes) -> str:
    path = home.root / "audit.key"
    if not path.exists():
        home.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_file(path, secrets.token_bytes(_KEY_BYTES), keep_existing=True)
    if len(key := path.read_bytes()) != _KEY_BYTES:
        raise StoreError(f"{path}: this key is damaged; restore it, or delete it for a new one")
    data = content if isinstance(content, bytes) else content.encode(errors="backslashreplace")
    return hmac.digest(key, data, "sha256")[:16].hex()


def lines(home: Home) -> Iterator[AuditEntry | None]:
    """Every line that was there at the call, oldest first. Writers are not kept waiting."""
    try:
        with log_file(home).open("rb") as log:
            fcntl.flock(log, fcntl.LOCK_SH)
            left = os.fstat(log.fileno()).st_size
            fcntl.flock(log, fcntl.LOCK_UN)
            while line := log.readline(left):
                left -= len(line)
                yield AuditEntry.parse(line.removesuffix(b"\n"))
    except FileNotFoundError:
        return
    except OSError as error:
        raise StoreError(f"{log_file(home)}: cannot read the audit log: {error.strerror}") from None


def _opened(home: Home) -> BinaryIO:
    """Locked until it is closed, or its holder dies."""
    home.root.mkdir(mode=0o700, parents=True, exist_ok=True)
    log = os.fdopen(os.open(log_file(home), os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o600), "a+b")
    fcntl.flock(log, fcntl.LOCK_EX)
    return log


def _last_entry(log: BinaryIO) -> tuple[AuditEntry | None, bool]:
    """And whether the log ends with a line break. Reads only as far back as it must."""
    size, reach = log.seek(0, os.SEEK_END), _TAIL_BYTES
    while True:
        start = log.seek(max(0, size - reach))
        tail = log.read()
        whole = tail.split(b"\n")[1 if start else 0 :]
        last = next(filter(None, map(AuditEntry.parse, reversed(whole))), None)
        if last or not start:
            return last, tail[-1:] in (b"", b"\n")
        reach *= 4
