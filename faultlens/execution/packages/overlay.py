"""Packages that a run sees in place of the installed ones."""

import dataclasses
import os
from dataclasses import dataclass
from pathlib import Path

from faultlens.execution.sandboxes.job import Job, JobFiles


@dataclass(frozen=True)
class Overlay:
    """Read-only mounts over what is installed. Unlike a search path, no command can drop them."""

    # Each path in the sandbox, with the file or folder that is shown there.
    mounts: frozenset[tuple[Path, Path]] = frozenset()
    # For Python modules that are not installed at all, and so have nothing to be mounted on.
    python_path: tuple[Path, ...] = ()

    def __or__(self, other: "Overlay") -> "Overlay":
        return Overlay(self.mounts | other.mounts, self.python_path + other.python_path)

    def applied(self, job: Job, files: JobFiles) -> tuple[Job, JobFiles]:
        env = dict(job.env)
        for name in ("PYTHONPATH", "FAULTLENS_PYTHONPATH") if self.python_path else ():
            env[name] = os.pathsep.join(filter(None, [env.get(name), *map(str, self.python_path)]))
        mounts = {**dict(self.mounts), **{folder: folder for folder in self.python_path}}
        return dataclasses.replace(job, env=env), dataclasses.replace(files, overlaid=mounts)
