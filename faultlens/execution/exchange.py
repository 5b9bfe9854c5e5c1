"""Files through which code in the sandbox tells us what it saw."""

import json
import uuid
from pathlib import Path

from faultlens.execution.workspace import Workspace


def new_file(workspace: Workspace) -> Path:
    return workspace.files.exchange / f"seen-{uuid.uuid4().hex}"


def take(file: Path, most_bytes: int) -> bytes:
    """Reads and removes it. The tested code can write there too, so a link is not followed."""
    if file.resolve() != file or not file.is_file():
        return b""
    with file.open("rb") as stream:
        written = stream.read(most_bytes)
    file.unlink()
    return written


def write_plan(workspace: Workspace, plan: object) -> Path:
    """A collector's instructions. Each working copy has its own."""
    file = workspace.files.exchange / f"plan-{workspace.scratch.name}.json"
    # The tested code may have left a link there.
    file.unlink(missing_ok=True)
    file.write_text(json.dumps(plan))
    return file
