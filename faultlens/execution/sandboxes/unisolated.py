"""No sandbox: the scratch clone and a clean environment, with the user's own rights."""

import shutil
from pathlib import Path

from faultlens.core.settings import Isolation
from faultlens.execution.sandboxes.job import Job, JobFiles, Launch
from faultlens.execution.sandboxes.nobody import hand_over, stand_in


class Unisolated:
    name = "none"
    isolates = False

    def obstacle(self) -> str | None:
        return None

    def root(self, files: JobFiles) -> Path:
        return files.clone

    def prepare(self, job: Job, files: JobFiles, settings: Isolation) -> Launch:
        for mounted in files.mounted:
            (files.clone / mounted).parent.mkdir(parents=True, exist_ok=True)
            (files.clone / mounted).symlink_to(files.mount_source / mounted)
        # Emptied for each run, so that one run leaves nothing for the next to find.
        fresh = {"HOME": files.exchange / "home", "TMPDIR": files.exchange / "tmp"}
        for folder in fresh.values():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(exist_ok=True)
        for target, source in files.granted.items():
            for here, there in ((files.checkout, files.clone), (Path.home(), fresh["HOME"])):
                if target.is_relative_to(here):
                    link = there / target.relative_to(here)
                    link.parent.mkdir(parents=True, exist_ok=True)
                    if not link.exists():
                        link.symlink_to(source)
                    break
        env = {**job.env, **{name: str(folder) for name, folder in fresh.items()}}
        if job.is_setup and files.setup_home:
            env["HOME"] = str(files.setup_home)
            for given in (Path(path).expanduser() for path in settings.setup_files):
                if given.is_relative_to(Path.home()):
                    link = files.setup_home / given.relative_to(Path.home())
                    link.parent.mkdir(parents=True, exist_ok=True)
                    link.symlink_to(given)
        if ids := stand_in(job):
            hand_over(files, *ids)
        return Launch(["/bin/sh", "-c", job.command], env, files.clone / job.folder, ids)
