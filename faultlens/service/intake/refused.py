"""What is kept of a run in the inbox that could not be read: why, and redacted copies."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path

from faultlens.core import scratch
from faultlens.core.atomic_write import write_file
from faultlens.ingest.intake import format_of
from faultlens.ingest.sources import Source, open_sources
from faultlens.store.redaction.redactor import Redactor

REASONS = "why.txt"
_LARGEST_COPY = 16 << 20


def set_aside(
    folder: Path,
    target: Path,
    reasons: Sequence[str],
    redactor: Redactor,
    read: Collection[str] = (),
) -> None:
    """Replaces `folder` with `target`, which may be the same. `read` names what needs no copy."""
    draft, notes = target.with_name(f".{target.name}"), list(reasons)
    scratch.remove(draft)
    with open_sources([folder]) as found:
        for source in found.sources:
            name = source.name.removeprefix(f"{folder}/")
            if redactor.text(source.name) in read or not format_of(source):
                continue
            if (text := _text(source)) is None:
                notes.append(f"{name}: deleted, since it is binary or too large to be redacted")
            else:
                write_file(draft / _safe(redactor.text(name)), redactor.text(text).encode())
    write_file(draft / REASONS, redactor.text("\n".join(notes) + "\n").encode(errors="replace"))
    scratch.remove(target)
    draft.rename(target)
    if folder != target:
        scratch.remove(folder)


def redact_again(refused: Path, redactor: Redactor) -> None:
    folders = [folder for folder in refused.glob("*") if folder.is_dir()]
    for folder in folders:
        if folder.name.startswith("."):
            scratch.remove(folder)
        elif folder.exists():
            why = folder / REASONS
            reasons = why.read_text(errors="replace").splitlines() if why.exists() else []
            why.unlink(missing_ok=True)
            set_aside(folder, folder, reasons, redactor)


def _text(source: Source) -> str | None:
    if source.path.stat().st_size > _LARGEST_COPY:
        return None
    content = source.bytes()
    return None if b"\0" in content else content.decode(errors="replace")


def _safe(name: str) -> Path:
    """An archive's member may be called anything."""
    parts = [part[-60:] for part in re.split(r"[/\0]", name) if part.strip(".")]
    return Path(*(part.encode(errors="replace").decode() for part in parts[-8:] or ["file"]))
