"""Finds the folder that a project's tests are run from."""

import posixpath
from pathlib import PurePosixPath

from faultlens.core.errors import CannotRunError
from faultlens.core.source.roles import is_test_path
from faultlens.core.text import some
from faultlens.execution.workspace import Workspace


def folder_with(workspace: Workspace, *markers: str) -> str:
    """The project's own folder, unless the only file of these names nearby lies below it."""
    project = workspace.project
    files = workspace.clone.tree(project.commit).entries
    start = PurePosixPath(project.folder)
    above = (str(folder / name) for folder in (start, *start.parents) for name in markers)
    if project.command or any(path in files for path in above):
        return project.folder
    below = {
        PurePosixPath(path).parent
        for path in files
        if posixpath.basename(path) in markers and not is_test_path(path)
        if PurePosixPath(path).is_relative_to(start)
    }
    outermost = sorted(str(folder) for folder in below if below.isdisjoint(folder.parents))
    if len(outermost) > 1:
        raise CannotRunError(
            f"there is a {markers[0]} in each of {some(outermost)}; name one folder with --repo"
        )
    return outermost[0] if outermost else project.folder
