import tempfile
from pathlib import Path


def spool(attendee):
    """Writes a badge for the printer, and returns its size in bytes."""
    with tempfile.TemporaryDirectory() as folder:
        badge = Path(folder, "badge.txt")
        badge.write_text(f"{attendee['name']}\n{attendee.get('team', '')}\n")
        return badge.stat().st_size
