"""Lays out a patch with the project's own formatters, which the gates will hold it to."""

import posixpath
from contextlib import suppress
from dataclasses import replace

from faultlens.core.errors import CannotRunError
from faultlens.execution.clone import Version
from faultlens.execution.executor import TestExecutor
from faultlens.repair.patch.written import written_by
from faultlens.repair.verify.checkers import checkers_of

# For each checker, the command that mends the layout and the order of imports, and nothing else.
_FIXERS = {
    "ruff": "python -m ruff check --no-cache --fix-only --fixable=I --force-exclude {files}",
    "isort": "python -m isort --filter-files {files}",
    "ruff format": "python -m ruff format --no-cache --force-exclude {files}",
    "black": "python -m black {files}",
    "prettier": "prettier --write {files}",
    "gofmt": "gofmt -w {files}",
}


def formatted(executor: TestExecutor, version: Version) -> Version:
    """A file that a formatter would have changed before the patch too is left as it is."""
    clone, head, folder = executor.clone, executor.head, executor.workspace.project.folder
    changed = clone.changed_paths(head, version)
    used = {it.name: it for it in checkers_of(clone.tree(head.tree), folder, changed)}
    for name in filter(used.__contains__, _FIXERS):
        paths = [path for path in changed if path.endswith(used[name].suffixes)]
        files = [posixpath.relpath(path, folder) for path in paths]
        command = replace(used[name], command=_FIXERS[name]).line(files)
        with suppress(CannotRunError):
            after = written_by(executor, version, command)
            before = after and after != version and written_by(executor, head, command)
            if after and before:
                entries, untidy = clone.tree(after.tree).entries, clone.changed_paths(head, before)
                tidy = {path: entries.get(path) for path in paths if path not in untidy}
                version = clone.with_files(version, tidy)
    return version
