"""No sandbox: the scratch clone and a clean environment, with the user's own rights."""

import shutil
from pathlib import Path

from faultlens.execution.sandboxes.job import Files, Job, Launch


class Unisolated:
    name = "none"
    isolates = False

    def obstacle(self) -> str | None:
        return None

    def root(self, files: Files) -> Path:
        return files.clone

    def prepare(self, job: Job, files: Files) -> Launch:
        for lent in files.lent:
            (files.clone / lent).parent.mkdir(parents=True, exist_ok=True)
            (files.clone / lent).symlink_to(files.checkout / lent)
        # Emptied for each run, so that one run leaves nothing for the next to find.
        fresh = {"HOME": files.exchange / "home", "TMPDIR": files.exchange / "tmp"}
        for folder in fresh.values():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(exist_ok=True)
        env = {**job.env, **{name: str(folder) for name, folder in fresh.items()}}
        return Launch(["/bin/sh", "-c", job.command], env, files.clone / job.folder)
