"""The user that stands in for root, for jobs that must not run as root."""

import os
import pwd
from pathlib import Path

from faultlens.core.errors import CannotRunError
from faultlens.execution.sandboxes.job import Job, JobFiles


def stand_in(job: Job) -> tuple[int, int] | None:
    """The user and group ids to run a job under, or None where our own will do."""
    if not job.unprivileged or os.geteuid() != 0:
        return None
    try:
        entry = pwd.getpwnam("nobody")
    except KeyError:
        raise CannotRunError(
            "this command must not run as root, and there is no user `nobody`; "
            "run Faultlens as an ordinary user"
        ) from None
    return entry.pw_uid, entry.pw_gid


def hand_over(files: JobFiles, uid: int, gid: int) -> None:
    """Lets that user write where a command may. Git insists that the clone itself stay ours."""
    for folder, mode in ((files.clone.parent, 0o710), (files.clone, 0o1770)):
        os.chown(folder, -1, gid)
        folder.chmod(mode)
    for top in (files.clone, files.exchange):
        for parent, folders, names in os.walk(top):
            folders[:] = (name for name in folders if name != ".git")
            for name in (*folders, *names):
                os.lchown(Path(parent, name), uid, gid)
    os.chown(files.exchange, uid, gid)
