"""Runs the set-up command, the one step that has the network, and keeps what it installed."""

import hashlib
import json
import os
import re
import shutil
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path, PurePosixPath

from faultlens.core.errors import CannotRunError
from faultlens.core.git.repository import Repository
from faultlens.core.home import Home
from faultlens.core.scratch import remove
from faultlens.core.settings import Settings
from faultlens.execution import untracked
from faultlens.execution.clone import ScratchClone
from faultlens.execution.launching import record_job, run_job
from faultlens.execution.sandboxes.job import Job, JobFiles, Sandbox
from faultlens.execution.supervise import Exit
from faultlens.store.locks import locked
from faultlens.store.redaction.redactor import Redactor
from faultlens.store.store import Store

# The files that say what is to be installed.
_MANIFESTS = (
    "*.lock", "*.lockfile", "*requirements*.txt", "*requirements*.in", "*constraints*.txt",
    "pylock*.toml", "pyproject.toml", "setup.py", "setup.cfg", "Pipfile", "environment.y*ml",
    "uv.toml", ".python-version",
    "package.json", "package-lock.json", "npm-shrinkwrap.json", "pnpm-*.yaml", "bun.lockb",
    ".npmrc", ".yarnrc*",
    "pom.xml", "*.gradle", "*.gradle.kts", "gradle.properties", "*.versions.toml",
    "*-wrapper.properties",
    "go.mod", "go.sum", "go.work", "go.work.sum", "Cargo.toml", "Gemfile",
)  # fmt: skip
# A script may start any of these without the command naming it.
_INSTALLERS = ("python", "python3", "uv", "node", "npm", "java", "mvn", "gradle", "go")
# Programs that installers put in the home folder, and that no runner would know to ask for.
_DOWNLOADED = (
    ".local/share/uv/python", ".cache/node/corepack", ".cache/ms-playwright", ".cache/puppeteer",
)  # fmt: skip
_SHOWN_LINES = 20
# In each entry of the cache. It is written last, and touched at each use.
LISTING = "lent.json"


@dataclass(frozen=True)
class Installed:
    """One entry of the cache. It is made in place, since what is installed records its path."""

    folder: Path
    # The programs of this machine that it was made with. A virtual environment links to one.
    made_with: list[Path]

    @property
    def clone(self) -> Path:
        return self.folder / "clone"

    @property
    def home(self) -> Path:
        return self.folder / "home"

    @property
    def listing(self) -> Path:
        """The untracked paths to mount. Written last: an entry without it is unfinished."""
        return self.folder / LISTING

    @property
    def mounted(self) -> list[str]:
        return list(json.loads(self.listing.read_text()))

    @property
    def toolchain(self) -> list[Path]:
        """What every run must see for the installed files to work."""
        return [*self.made_with, *(self.home / relative for relative in _DOWNLOADED)]


@dataclass(frozen=True)
class Setup:
    command: str
    repository: Repository
    commit: str
    folder: str
    sandbox: Sandbox
    settings: Settings

    def installed(self, home: Home) -> Installed:
        """What the set-up command installed, from the cache or made now.

        A second process waits for the first.
        """
        key = self._key()
        entry = Installed(home.environments / key, self._toolchain(home))
        with locked(home.locks, f"environment-{key}"):
            if not entry.listing.exists():
                remove(entry.folder)
                try:
                    self._install(entry, home)
                except BaseException:
                    remove(entry.folder)
                    raise
            # Retention counts from the last use.
            entry.listing.touch()
        return entry

    def _key(self) -> str:
        named = {os.path.normpath(f"{self.folder}/{word}") for word in _words(self.command)}
        manifests = {
            path: entry.object_id
            for path, entry in self.repository.tree(self.commit).entries.items()
            if path in named or _is_manifest(PurePosixPath(path))
        }
        isolation = self.settings.sandbox
        place = (self.repository.root, self.folder, Path.home(), self.sandbox.name, isolation.image)
        inputs = json.dumps([self.command, manifests, place, isolation.visible], default=str)
        return hashlib.sha256(inputs.encode()).hexdigest()[:32]

    def _toolchain(self, home: Home) -> list[Path]:
        """The installations of the programs that the command may start."""
        # Here, because the runners' package imports the workspace, which imports this module.
        from faultlens.execution.runners.programs import toolchain_of

        # An environment that is active in the checkout is not there in the clone.
        folders = (Path(folder).absolute() for folder in os.get_exec_path())
        search = os.pathsep.join(
            str(folder) for folder in folders if not folder.is_relative_to(self.repository.root)
        )
        names = [word for word in _words(self.command) if "/" not in word or word[0] == "/"]
        programs = filter(None, (shutil.which(n, path=search) for n in (*names, *_INSTALLERS)))
        found = {path for program in programs for path in toolchain_of(program)}
        return sorted(path for path in found if not home.root.is_relative_to(path))

    def _install(self, entry: Installed, home: Home) -> None:
        entry.folder.mkdir(mode=0o700, parents=True)
        clone = ScratchClone(self.repository, self.commit, entry.folder)
        version = clone.version(self.commit)
        clone.check_out(version)
        exchange = entry.folder / "exchange"
        exchange.mkdir()
        entry.home.mkdir()
        files = JobFiles(clone.root, self.repository.root, [], exchange, setup_home=entry.home)
        job = Job(self.command, self.folder, {}, entry.made_with, is_setup=True)
        record_job(home, self.sandbox, job, self.repository.name, version)
        exit_ = run_job(self.sandbox, job, files, self.settings, give_up=lambda: False)
        if exit_.status != 0:
            raise CannotRunError(self._error(exit_, Store(home, self.settings.redaction).redactor))
        made = Repository(clone.root, self.repository.name)
        mounted = [
            path
            for path in untracked.environment(made, self.settings.sandbox.visible)
            if (clone.root / path).resolve().is_relative_to(clone.root)
        ]
        for spent in (clone.root / ".git", exchange):
            remove(spent)
        # A container's script holds the values of `setup_env`.
        exchange.with_name("job.sh").unlink(missing_ok=True)
        draft = entry.listing.with_suffix(".draft")
        draft.write_text(json.dumps(mounted))
        draft.rename(entry.listing)

    def _error(self, exit_: Exit, redactor: Redactor) -> str:
        output = exit_.output
        for name in filter(os.environ.get, self.settings.sandbox.setup_env):
            output = output.replace(os.environ[name], f"${name}")
        # Redacted before it is cut, which could take away what marks a secret as one.
        last = "\n".join(redactor.text(output).strip().splitlines()[-_SHOWN_LINES:])
        what = exit_.limit or f"ended with status {exit_.status}"
        printed = f" It printed:\n{last}" if last else ""
        return f"the set-up command `{redactor.text(self.command)}` {what}.{printed}"


def _is_manifest(path: PurePosixPath) -> bool:
    return path.parent.name == "requirements" or any(fnmatch(path.name, m) for m in _MANIFESTS)


def _words(command: str) -> list[str]:
    return re.findall(r"""[^\s;&|()<>='"]+""", command)
