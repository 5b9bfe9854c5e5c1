"""The files that a command of the project's writes, as a version."""

from pathlib import Path

from faultlens.execution.clone import Version
from faultlens.execution.executor import TestExecutor
from faultlens.repair.verify.commands import run_command

_LONGEST_S = 120
_LARGEST_FILE = 1 << 22
_LITTER = {"__pycache__", "node_modules", ".pytest_cache", ".ruff_cache"}


def written_by(
    executor: TestExecutor, version: Version, command: str, *, may_fail: bool = False
) -> Version | None:
    """The version as the command leaves it in the sandbox, less the files that git ignores.

    None if the command fails. Raises `CannotRunError` if it cannot be started, or takes too long.
    """
    if run_command(executor, version, command, limit_s=_LONGEST_S).status and not may_fail:
        return None
    clone, workspace = executor.clone, executor.workspace
    checkout = workspace.files.checkout
    grants = (*workspace.inherited, *workspace.project.allowed)
    given = {checkout / path for path in workspace.files.mounted}
    given |= {Path(grant.name) for grant in grants if grant.kind == "path"}
    contents, gone = {}, []
    for path in clone.git.names("ls-files", "-z", "--others", "--modified", "--exclude-standard"):
        file, users = clone.root / path, checkout / path
        if _LITTER.intersection(path.split("/")) or not given.isdisjoint([users, *users.parents]):
            continue
        # The command wrote here, so no link is followed.
        if file.resolve() == file and file.is_file() and file.stat().st_size <= _LARGEST_FILE:
            contents[path] = file.read_bytes()
        elif file.resolve() == file and not file.exists():
            gone.append(path)
    return clone.with_files(clone.with_contents(version, contents), dict.fromkeys(gone))
